"""Render the two test sets of `t60analyzer`, as the ACE challenge did: dry speech in measured rooms, plus noise.

OUT gets `first/` and `second/`, each with 16 kHz files and a truth.csv. They are the same on every run.
"""

import argparse
import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from tools.corpus.index import recordings
from tools.signals import acoustics
from tools.signals.basics import RATE, Random, Signal, amplitude, at_snr, convolved, load

SNRS_DB = (-1, 12, 18)
# The second set's rooms end where the first set's do. Those over 1 s are few, so they get twice the takes.
LONGEST_T60_S = 2
TAKES = 3
TALK_S = 12


@dataclass
class Take:
    name: str
    samples: Signal
    truth: dict[str, object]


def mixture(random: Random, talk: Signal, response: Signal, noise: Signal, snr_db: float) -> Signal:
    """With half a second of noise at each end, and at a random level."""
    wet = convolved(np.pad(talk, RATE // 2), response)
    sound = wet + at_snr(np.resize(np.roll(noise, random.integers(len(noise))), len(wet)), wet, snr_db)
    return np.asarray(sound * (amplitude(-random.uniform(3, 25)) / np.abs(sound).max()))


def folder_of(folder: Path) -> dict[str, Signal]:
    return {path.stem: load(path) for path in sorted(folder.iterdir())}


def _first(corpus: Path) -> Iterator[Take]:
    random, folder = np.random.default_rng(60), corpus / "rooms"
    talks, noises = list(folder_of(folder / "speech").values()), list(folder_of(folder / "noise").items())
    for number, row in enumerate(csv.DictReader((folder / "rooms.csv").read_text().splitlines())):
        room, response = Path(row["rir"]).stem, load(folder / "rir" / row["rir"])
        # The set comes with its own times, which stand.
        truth = acoustics.figures(response) | {name: float(row[name] or "nan") for name in row if "t60" in name}
        truth["t60_mid"] = (truth["t60_500"] + truth["t60_1000"]) / 2
        for step, snr_db in enumerate(SNRS_DB):
            kind, noise = noises[(number + step) % len(noises)]
            samples = mixture(random, talks[random.integers(len(talks))], response, noise, snr_db)
            yield Take(f"{room}_{kind}_{snr_db}dB", samples, {"noise": kind, "snr_db": snr_db, **truth})


def _talk(random: Random, sentences: list[Signal]) -> Signal:
    return np.concatenate([sentences[index] for index in random.permutation(len(sentences))[:12]])[: TALK_S * RATE]


def _second(corpus: Path) -> Iterator[Take]:
    random, clean = np.random.default_rng(61), folder_of(corpus / "voicebank/clean")
    names = sorted({name.split("_")[0] for name in clean})
    talkers = [[sentence for name, sentence in clean.items() if name.startswith(talker)] for talker in names]
    noises = recordings(corpus, "test", "noise")
    # Each origin is heard equally often.
    odds = 1 / np.array([sum(other.origin == noise.origin for other in noises) for noise in noises])
    for room in recordings(corpus, "test", "room"):
        response = load(room.path)
        truth = acoustics.figures(response)
        if not truth["t60"] <= LONGEST_T60_S:
            continue
        for take, snr_db in enumerate(SNRS_DB * TAKES * (2 if truth["t60"] > 1 else 1)):
            noise = noises[random.choice(len(noises), p=odds / odds.sum())].path
            samples = mixture(random, _talk(random, talkers[take % len(talkers)]), response, load(noise), snr_db)
            yield Take(f"{room.path.stem}_{take}_{snr_db}dB", samples, {"noise": noise.stem, "snr_db": snr_db, **truth})


def _recorded(folder: Path) -> Iterator[Take]:
    for response in sorted(folder.glob("*.response.wav")):
        name = response.name.removesuffix(".response.wav")
        yield Take(name, load(folder / f"{name}.flac"), {**acoustics.figures(load(response))})


def _write(takes: Iterable[Take], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for take in takes:
        soundfile.write(folder / f"{take.name}.wav", take.samples, RATE)
        cells = {name: f"{cell:.3f}" if isinstance(cell, float) else cell for name, cell in take.truth.items()}
        rows.append({"file": f"{take.name}.wav"} | {name: cell for name, cell in cells.items() if cell != "nan"})
    with (folder / "truth.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, ["file", "noise", "snr_db", *acoustics.FIGURES])
        table.writeheader()
        table.writerows(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="as `tools.corpus.build` makes it")
    parser.add_argument("out", type=Path)
    parser.add_argument(
        "--recorded", type=Path, help="also make `recorded/`, from each NAME.flac here that has a NAME.response.wav"
    )
    options = parser.parse_args()
    _write(_first(options.corpus), options.out / "first")
    _write(_second(options.corpus), options.out / "second")
    if options.recorded:
        _write(_recorded(options.recorded), options.out / "recorded")


if __name__ == "__main__":
    main()
