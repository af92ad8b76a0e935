"""Check that `lsfdenoise` does no harm: clean speech and the band above 8 kHz."""

import argparse
from pathlib import Path

import numpy as np
from scipy import signal

from tools.signals import basics
from tools.signals.basics import RATE, Signal, load

from . import elements
from .elements import print_header, print_row
from .levels import changes, decibels, levels, voice_levels
from .scores import FULL_RATE, quality


def _clean_speech(chain: str, path: Path) -> tuple[float, float, float]:
    """PESQ, and the change of level in the first 100 ms of speech: after its pause, and cut to start at once."""
    clean = load(path)
    output, loudness = elements.denoised(chain, clean, RATE), voice_levels(clean)
    cut = clean[int(np.argmax(loudness > loudness.max() - 25)) * (RATE // 50) :]
    at_once = changes(cut, elements.denoised(chain, cut, RATE), 25)
    return quality(clean, output)["PESQ"], changes(clean, output, 25)[:5].mean(), at_once[:5].mean()


def _high_band(chain: str, path: Path, noise: str) -> Signal:
    """Above 8 kHz: the energy of the speech before and after, then the noise's in pauses and in speech."""
    clean = load(path, FULL_RATE)
    whine = np.sin(np.arange(len(clean)) * (2 * np.pi * (10_000, 15_020)[len(clean) // 7 % 2] / FULL_RATE))
    added = basics.white(np.random.default_rng(0), len(clean)) if noise == "hiss" else whine
    added = basics.at_snr(added, clean, 20, FULL_RATE)
    high_pass = signal.butter(10, 8400, "highpass", fs=FULL_RATE, output="sos")
    output = elements.denoised(chain, clean + added, FULL_RATE)
    wanted, added, output = (signal.sosfilt(high_pass, samples) for samples in (clean, added, output))
    loudness = levels(clean, FULL_RATE)

    def kept(part: Signal, frames: Signal) -> list[float]:
        """A part counts as kept only as far as it is still in phase with the original."""
        chosen = np.flatnonzero(np.repeat(frames, FULL_RATE // 50))
        energy = np.dot(part[chosen], part[chosen]) + 1e-20
        return [energy, np.dot(part[chosen], output[chosen]) ** 2 / energy]

    is_speech, is_pause = loudness > loudness.max() - 25, loudness < loudness.max() - 35
    return np.array([kept(wanted, ~is_pause), kept(added, is_pause), kept(added, is_speech)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="clean/NAME and noisy/NAME, at 48 kHz")
    parser.add_argument("--element", default="lsfdenoise")
    options = parser.parse_args()
    jobs = [(options.element, path) for path in sorted(options.folder.glob("clean/*"))]
    print_header("Check", options.element)
    score, onset, at_once = np.mean(elements.in_parallel(_clean_speech, jobs), 0)
    print_row("Clean speech: PESQ", score)
    print_row("Clean speech: first 100 ms, after a pause / from sample 0", f"{onset:+.1f} / {at_once:+.1f} dB")
    for noise in ["hiss", "whine"]:
        before, after = np.sum(elements.in_parallel(_high_band, ((*job, noise) for job in jobs)), 0).T
        print_row(
            f"Above 8 kHz, with {noise} 20 dB down: change of the speech / of the {noise} in pauses / in speech",
            "{:+.1f} / {:+.1f} / {:+.1f} dB".format(*decibels(after / before)),
        )


if __name__ == "__main__":
    main()
