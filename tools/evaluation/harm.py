"""Check that `lsfdenoise` does no harm: clean speech, music, the band above 8 kHz, and its voice flag."""

import argparse
from pathlib import Path

import numpy as np
from scipy import signal

from tools.signals import basics, tones
from tools.signals.basics import RATE, Signal, load
from tools.signals.music import music

from . import elements
from .elements import print_header, print_row
from .scores import quality

FULL_RATE = 48_000


def _decibels(ratio: Signal) -> Signal:
    return np.asarray(10 * np.log10(ratio + 1e-20))


def _levels(samples: Signal, rate: int = RATE) -> Signal:
    """For each 20 ms, in dB."""
    return _decibels(basics.frame_powers(samples, rate // 50))


def _voice_levels(samples: Signal) -> Signal:
    """Leaves out what lies under 100 Hz, since studio recordings rumble there even in pauses."""
    return _levels(signal.sosfilt(signal.butter(4, 100, "highpass", fs=RATE, output="sos"), samples))


def _changes(chain: str, clean: Signal, within_db: float) -> tuple[Signal, Signal]:
    """The output, and the change of level in each frame that is within `within_db` of the loudest."""
    output, levels = elements.denoised(chain, clean, RATE), _voice_levels(clean)
    return output, (_voice_levels(output) - levels)[levels > levels.max() - within_db]


def _clean_speech(chain: str, path: Path) -> tuple[float, float, float]:
    """PESQ, and the change of level in the first 100 ms of speech: after its pause, and cut to start at once."""
    clean = load(path)
    output, changes = _changes(chain, clean, 25)
    levels = _voice_levels(clean)
    start = int(np.argmax(levels > levels.max() - 25)) * (RATE // 50)
    return quality(clean, output)["PESQ"], changes[:5].mean(), _changes(chain, clean[start:], 25)[1][:5].mean()


def _wanted(chain: str, sound: Signal) -> tuple[float, float]:
    """The median change of level, and the share of frames that lose more than 6 dB."""
    hiss = 1e-4 * basics.white(np.random.default_rng(0), len(sound))
    changes = _changes(chain, 0.05 * basics.normalized(sound) + hiss, 25)[1]
    return float(np.median(changes)), float(np.mean(changes < -6))


def _wanted_sounds(folders: list[Path]) -> dict[str, list[Signal]]:
    random = np.random.default_rng(10_000)
    makers = (music, tones.singing, tones.laughter)
    generated = {f"Generated {make.__name__}": [make(random, 10 * RATE) for _ in range(20)] for make in makers}
    return generated | {
        f"Recorded {folder.name}": [load(path)[: 60 * RATE] for path in sorted(folder.iterdir())] for folder in folders
    }


def _high_band(chain: str, path: Path) -> Signal:
    """Above 8 kHz, with hiss added: the energy of the speech before and after, then the noise's."""
    clean = load(path, FULL_RATE)
    noisy = clean + basics.at_snr(basics.white(np.random.default_rng(0), len(clean)), clean, 25, FULL_RATE)
    high_pass = signal.butter(10, 8400, "highpass", fs=FULL_RATE, output="sos")
    wanted, before, after = (
        signal.sosfilt(high_pass, samples) for samples in (clean, noisy, elements.denoised(chain, noisy, FULL_RATE))
    )
    levels = _levels(clean, FULL_RATE)
    is_pause = levels < levels.max() - 35
    noise = [basics.frame_powers(samples, FULL_RATE // 50)[is_pause].sum() for samples in (before, after)]
    # Speech counts as kept only as far as it is still in phase with the original.
    return np.array([np.dot(wanted, wanted), np.dot(wanted, after) ** 2 / np.dot(wanted, wanted), *noise])


def _voice(chain: str, path: Path) -> Signal:
    """For each 20 ms: the clean level under its peak and the probability of voice; then the noise level's error."""
    clean, noisy = load(path), load(path.parents[1] / "noisy" / path.name)
    levels = _voice_levels(clean)
    messages = elements.run(f"{chain} post-messages=true interval=20000000", noisy, RATE)[1][: len(levels)]
    noise = np.mean([10 ** (message["noise-level"] / 10) for message in messages])
    error = _decibels(noise / np.var(noisy - clean))
    return np.array(
        [
            [level - levels.max(), message["voice-probability"], error]
            for level, message in zip(levels, messages, strict=True)
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="clean/NAME and noisy/NAME, at 48 kHz")
    parser.add_argument("--element", default="lsfdenoise")
    parser.add_argument("--wanted", type=Path, nargs="+", default=[], help="folders of sounds that should be kept")
    options = parser.parse_args()
    jobs = [(options.element, path) for path in sorted(options.folder.glob("clean/*"))]
    print_header("Check", options.element)
    score, onset, at_once = np.mean(elements.in_parallel(_clean_speech, jobs), 0)
    print_row("Clean speech: PESQ", score)
    print_row("Clean speech: first 100 ms, after a pause / from sample 0", f"{onset:+.1f} / {at_once:+.1f} dB")
    for kind, sounds in _wanted_sounds(options.wanted).items():
        change, chopped = np.mean(elements.in_parallel(_wanted, ((options.element, sound) for sound in sounds)), 0)
        print_row(f"{kind}: median change; frames that lose over 6 dB", f"{change:+.1f} dB; {100 * chopped:.1f} %")
    speech, kept, noise, left = np.sum(elements.in_parallel(_high_band, jobs), 0)
    print_row(
        "Above 8 kHz: change of the speech / of hiss in pauses",
        f"{_decibels(kept / speech):+.1f} / {_decibels(left / noise):+.1f} dB",
    )
    levels, voice, errors = np.concatenate(elements.in_parallel(_voice, jobs)).T
    flagged = f"{100 * np.mean(voice[levels > -25] > 0.5):.1f} / {100 * np.mean(voice[levels < -40] > 0.5):.1f} %"
    print_row("Voice flagged in speech / in pauses", flagged)
    print_row("`noise-level`: median error", f"{np.median(errors):+.1f} dB")


if __name__ == "__main__":
    main()
