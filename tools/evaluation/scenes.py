"""Score denoisers in the scenes that fill a call, on talkers and noises that were never trained on."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import cycle
from pathlib import Path

import numpy as np
from scipy import signal

from tools.corpus.index import recordings
from tools.signals import basics, processing, tones
from tools.signals.basics import RATE, Signal, amplitude, load, normalized

from . import elements
from .levels import changes, reduction

SPEECH_DBFS, NOISE_DBFS, FLOOR_DBFS = -26, -38, -75
NOISE_S = 15
LOST_DB = -6
Row = tuple[str, str, dict[str, float]]
"""A measure, its result, and a figure for each case, of which the lowest is the worst."""


@cache
def held_out_talkers(corpus: Path) -> list[Signal]:
    paths = sorted(corpus.glob("rooms/speech/*"))[::2]
    return [(samples := load(path)) * (amplitude(SPEECH_DBFS) / basics.active_power(samples) ** 0.5) for path in paths]


def _floor(length: int) -> Signal:
    return basics.white(np.random.default_rng(0), length) * amplitude(FLOOR_DBFS)


def looped(path: Path, seconds: float) -> Signal:
    return np.resize(normalized(load(path)), int(seconds * RATE)) * amplitude(NOISE_DBFS)


def faded_in(noise: Signal) -> Signal:
    return np.asarray(noise * np.minimum(np.arange(len(noise), dtype=np.float32) / (0.2 * RATE), 1))


def _after_fade(chain: str, corpus: Path, path: Path) -> float:
    noise = faded_in(looped(path, NOISE_S))
    return reduction(noise[2 * RATE :], elements.denoised(chain, noise, RATE)[2 * RATE :])


def _after_talk(chain: str, corpus: Path, path: Path) -> float:
    noisy, talkers = looped(path, 76), held_out_talkers(corpus)
    basics.add_at(noisy, 0, talkers[len(path.name) % len(talkers)][: 6 * RATE])
    return reduction(noisy[-10 * RATE :], elements.denoised(chain, noisy, RATE)[-10 * RATE :])


def _between_sentences(chain: str, corpus: Path, path: Path) -> float:
    talkers = held_out_talkers(corpus)
    talk, event = talkers[len(path.name) % len(talkers)][: 4 * RATE], looped(path, 5) * amplitude(4)
    noisy = np.concatenate([np.pad(talk * tones.swell(len(talk), 0.01, 0.1), (0, RATE // 2)), event, talk])
    noisy, during = noisy + _floor(len(noisy)), slice(len(noisy) - len(talk) - len(event), -len(talk) - RATE // 20)
    return reduction(noisy[during], elements.denoised(chain, noisy, RATE)[during])


def _each(work: Callable[[str, Path, Path], float], chain: str, corpus: Path, paths: list[Path]) -> dict[str, float]:
    figures = elements.in_parallel(work, ((chain, corpus, path) for path in paths))
    return {path.stem: figure for path, figure in zip(paths, figures, strict=True)}


def held_out(corpus: Path, kind: str, stride: int = 1) -> list[Path]:
    return [recording.path for recording in recordings(corpus, "test", kind)][::stride]


def _share(figures: dict[str, float], least: float) -> str:
    return f"{100 * np.mean([figure >= least for figure in figures.values()]):.1f} %"


def noises(chain: str, corpus: Path, stride: int) -> Iterator[Row]:
    for when, work in [("after a fade-in", _after_fade), ("a minute after talk", _after_talk)]:
        figures = _each(work, chain, corpus, held_out(corpus, "noise", stride))
        yield f"Everyday noises that are 15 dB down, {when}", _share(figures, 15), figures


def events(chain: str, corpus: Path, stride: int) -> Iterator[Row]:
    """ESC-50 and Kitchen20 end their names in a class."""
    kinds = {"Breaths": "23", "Barks": "0", "Birds": "14", "Sirens": "42", "Crockery": "18"}
    for name, number in kinds.items():
        paths = held_out(corpus, "noise" if name == "Crockery" else "event")
        figures = _each(_between_sentences, chain, corpus, [path for path in paths if path.stem.endswith(f"-{number}")])
        values = list(figures.values())
        yield f"{name} between sentences: median / least, dB", f"{np.median(values):.1f} / {min(values):.1f}", figures


def hums(chain: str, corpus: Path, stride: int) -> Iterator[Row]:
    phase, figures = 2 * np.pi * np.arange(40 * RATE) / RATE, {}
    for hertz in [50, 60, 100, 120, 440, 1000]:
        for name, wave in [("sine", np.sin), ("sawtooth", signal.sawtooth), ("square", signal.square)]:
            hum = (0.02 * wave(hertz * phase) + _floor(len(phase))).astype(np.float32)
            seconds = zip(np.split(hum, 40), np.split(elements.denoised(chain, hum, RATE), 40), strict=True)
            figures[f"{hertz} Hz {name}"] = min(reduction(*pair) for pair in list(seconds)[1:])
    yield "Hums and buzzes: the worst second after the first, dB", f"{min(figures.values()):.1f}", figures


def _kept(
    chain: str, sounds: dict[str, Signal], measure: str, within_db: float, seconds: float, rests: Sequence[Signal] = ()
) -> Row:
    """Each of `sounds` is heard with the one of `rests` in its place, if any, which does not count."""
    heard = map(np.add, sounds.values(), rests) if rests else sounds.values()
    jobs = ((chain, sound + _floor(len(sound)), RATE) for sound in heard)
    outputs = zip(sounds.items(), elements.in_parallel(elements.denoised, jobs), strict=True)
    kept = {name: float(np.mean(changes(sound, out, within_db, seconds) >= LOST_DB)) for (name, sound), out in outputs}
    return f"{measure} that lose over 6 dB", f"{100 - 100 * np.mean(list(kept.values())):.1f} %", kept


def talkers(chain: str, corpus: Path, stride: int) -> Iterator[Row]:
    voices, random = [np.resize(talker, 30 * RATE) for talker in held_out_talkers(corpus)], np.random.default_rng(1)
    groups = [random.choice(len(voices), 2 + number % 2, replace=False) for number in range(0, 24)][:: stride | 1]
    mixes = {str(group): np.sum([voices[index] for index in group], 0) for group in groups}
    yield _kept(chain, mixes, "Two or three talkers at once: loud 250 ms blocks", 15, 0.25)
    far = np.where(np.arange(30 * RATE) // (5 * RATE) % 2, amplitude(-15), 0).astype(np.float32)
    turns = {str(n): voices[n] * (far == 0) + voices[n - 1] * far for n in range(0, len(voices), stride)}
    yield _kept(chain, turns, "Turns with a talker 15 dB quieter: 250 ms blocks", 28, 0.25)
    pupils = {path.stem: 0.05 * normalized(load(path)[: 20 * RATE]) for path in held_out(corpus, "speech", 4 * stride)}
    yield _kept(chain, pupils, "Children and learners at home: loud 250 ms blocks", 15, 0.25)


def wanted(chain: str, corpus: Path, stride: int) -> Iterator[Row]:
    for kind in ["laughter", "singing", "music"]:
        paths = held_out(corpus, kind, stride if kind == "music" else 1)
        sounds = {path.stem: 0.05 * normalized(load(path)[: 60 * RATE]) for path in paths}
        yield _kept(chain, sounds, f"Recorded {kind}: frames", 25, 0.02)
    digits = {str(seed): 0.1 * tones.digits(np.random.default_rng(seed), 20 * RATE) for seed in range(8)}
    yield _kept(chain, digits, "DTMF digits for 20 s: frames", 10, 0.02)


def _pushed_to_talk(talk: Signal, noise: Signal) -> tuple[Signal, Signal]:
    """The key is down for 1.2 s in every 3, and only dither is left between."""
    is_down = np.arange(len(talk)) % (3 * RATE) > 1.8 * RATE
    return talk * is_down, noise * is_down


def _gated(talk: Signal, noise: Signal) -> tuple[Signal, Signal]:
    """The gate opens 4 dB over the noise, holds for 50 ms, and closes by 40 dB."""
    is_loud = basics.frame_powers(talk + noise, RATE // 100) > 2.5 * np.mean(noise**2)
    is_open = np.convolve(is_loud, np.ones(6))[: len(is_loud)] > 0
    gains = np.interp(np.arange(len(talk)), np.arange(len(is_open)) * (RATE // 100), np.maximum(is_open, 0.01))
    return talk * gains, noise * gains


def _turned_down(talk: Signal, noise: Signal) -> tuple[Signal, Signal]:
    """By 15 dB, for 2 s in every 6. Only those count."""
    is_down = np.arange(len(talk)) % (6 * RATE) > 4 * RATE
    gains = np.where(is_down, amplitude(-15), 1)
    return talk * gains * is_down, noise * gains + talk * ~is_down


def _after_subtraction(chain: str, corpus: Path, path: Path) -> float:
    noise = processing.twittering(np.random.default_rng(len(path.name)), looped(path, NOISE_S))
    return reduction(noise[2 * RATE :], elements.denoised(chain, noise, RATE)[2 * RATE :])


def processed(chain: str, corpus: Path, stride: int) -> Iterator[Row]:
    paths, voices = held_out(corpus, "noise", 4 * stride), cycle(held_out_talkers(corpus))
    pairs = [(np.resize(next(voices), 18 * RATE), looped(path, 18) * amplitude(-3)) for path in paths]
    for name, process in [("A gate", _gated), ("Push-to-talk", _pushed_to_talk), ("A drop in gain", _turned_down)]:
        talks, rests = zip(*(process(*pair) for pair in pairs), strict=True)
        sounds = {path.stem: talk for path, talk in zip(paths, talks, strict=True)}
        yield _kept(chain, sounds, f"{name}, at 15 dB SNR: loud 50 ms blocks", 20, 0.05, rests)
    falls = _each(_after_subtraction, chain, corpus, paths)
    yield "Everyday noises that are 15 dB down, after spectral subtraction", _share(falls, 15), falls


SCENES = {scene.__name__: scene for scene in [noises, events, hums, talkers, wanted, processed]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--element", action="append", help="a chain to score in place of the usual ones; may repeat")
    parser.add_argument("--scene", action="append", choices=SCENES, help="may repeat; all of them otherwise")
    parser.add_argument("--stride", type=int, default=1, help="use every so many cases of the larger sets")
    parser.add_argument("--worst", type=int, default=0, help="name this many of the worst cases")
    options = parser.parse_args()
    chains = elements.denoisers(options.element)
    chains.pop("Unprocessed", None)
    elements.print_header("Scene", *(f"`{name}`" for name in chains))
    for name in options.scene or SCENES:
        for rows in zip(
            *(SCENES[name](chain, options.corpus, options.stride) for chain in chains.values()), strict=True
        ):
            elements.print_row(rows[0][0], *(result for _, result, _ in rows))
            for _, _, figures in rows if options.worst else []:
                worst = sorted(figures, key=figures.__getitem__)[: options.worst]
                print("    " + ", ".join(f"{case}: {figures[case]:.2f}" for case in worst))


if __name__ == "__main__":
    main()
