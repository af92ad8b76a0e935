"""Word accuracy of PocketSphinx on noisy GRID sentences: Tables 1 and 2 of the LSF paper."""

import argparse
from pathlib import Path

import numpy as np
import pocketsphinx
from scipy import fft, signal

from tools.signals import basics
from tools.signals.basics import RATE, Signal, load

from . import elements

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
# Each letter of a file's name stands for one word.
SLOTS = [
    {word[0]: word for word in ["bin", "lay", "place", "set"]},
    {word[0]: word for word in ["blue", "green", "red", "white"]},
    {word[0]: word for word in ["at", "by", "in", "with"]},
    {letter: letter for letter in "abcdefghijklmnopqrstuvxyz"},
    dict(zip("z123456789", DIGITS, strict=True)),
    {word[0]: word for word in ["again", "now", "please", "soon"]},
]


def _recognizer() -> pocketsphinx.Decoder:
    decoder = pocketsphinx.Decoder(lm=None, samprate=RATE, loglevel="FATAL")
    rule = " ".join(f"({' | '.join(slot.values())})" for slot in SLOTS)
    decoder.add_jsgf_string("grid", f"#JSGF V1.0; grammar grid; public <sentence> = {rule};")
    decoder.activate_search("grid")
    return decoder


def _words_right(decoder: pocketsphinx.Decoder, chain: str, path: Path, noise: Signal, snr_db: float | None) -> int:
    """Plays one second of the noise alone, then the sentence in it. The recogniser hears the sentence."""
    speech = 0.03 * basics.normalized(load(path))
    samples = np.pad(speech, (RATE, 0))
    if snr_db is not None:
        random = np.random.default_rng(list(path.name.encode()))
        samples = samples + basics.normalized(basics.excerpt(random, noise, len(samples))) * 0.03 * basics.amplitude(
            -snr_db
        )
    heard = elements.denoised(chain, samples, RATE)[RATE:]
    decoder.start_utt()
    decoder.process_raw(np.clip(np.round(heard * 32768), -32768, 32767).astype(np.int16).tobytes(), full_utt=True)
    decoder.end_utt()
    words = decoder.hyp().hypstr.split() if decoder.hyp() else []
    return sum(word == slot[letter] for word, slot, letter in zip(words, SLOTS, path.stem[-6:], strict=False))


def _accuracy(chain: str, paths: list[Path], noise: Signal, snr_db: float | None) -> str:
    """One recogniser hears all the sentences in order, so it adapts to the noise as it would in use."""
    decoder = _recognizer()
    return f"{100 * np.mean([_words_right(decoder, chain, path, noise, snr_db) for path in paths]) / len(SLOTS):.1f}"


def _speech_shaped(paths: list[Path]) -> Signal:
    hertz, power = signal.welch(np.concatenate([basics.normalized(load(path)) for path in paths]), RATE, nperseg=512)
    white = basics.white(np.random.default_rng(0), 20 * RATE)
    return np.asarray(
        fft.irfft(fft.rfft(white) * np.interp(fft.rfftfreq(len(white), 1 / RATE), hertz, power) ** 0.5), np.float32
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="sentences whose names end in the six letters of their words")
    parser.add_argument("--noises", type=Path, help="a folder of recordings, in place of speech-shaped noise")
    parser.add_argument("--snr", type=float, nargs="+", help="in dB, over the whole sentence")
    parser.add_argument("--element", action="append", help="a chain to score in place of the usual ones; may repeat")
    parser.add_argument("--stride", type=int, default=1, help="use every so many sentences")
    options = parser.parse_args()
    paths = sorted(options.folder.iterdir())[:: options.stride]
    if options.noises:
        noises, snrs = {path.stem: load(path) for path in sorted(options.noises.iterdir())}, options.snr or [12, 6, 0]
    else:
        noises, snrs = {"speech-shaped": _speech_shaped(paths)}, options.snr or [None, 6, 0, -6, -12]
    elements.print_header("Noise", "Element", *("Clean" if snr is None else f"{snr:g} dB" for snr in snrs))
    for kind, noise in noises.items():
        for name, chain in elements.denoisers(options.element).items():
            elements.print_row(
                kind, name, *elements.in_parallel(_accuracy, ((chain, paths, noise, snr) for snr in snrs))
            )


if __name__ == "__main__":
    main()
