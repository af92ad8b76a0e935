"""Render pairs for `denoise` that measure dereverberation: 8 s of speech in each of 40 measured rooms.

The clean side keeps the direct sound, and behind it the room fades by a further 60 dB in 0.15 s.
"""

import argparse
import csv
from pathlib import Path

import numpy as np

from tools.signals import basics
from tools.signals.basics import RATE, load

from .conditions import write_pair

PAIRS = 40
T60_RANGE_S = (0.35, 1.3)
SNRS_DB = (15, 25)


def rooms(corpus: Path) -> list[Path]:
    rows = csv.DictReader((corpus / "rooms/rooms.csv").read_text().splitlines())
    paths = [corpus / "rooms/rir" / row["rir"] for row in rows if T60_RANGE_S[0] <= float(row["t60"]) <= T60_RANGE_S[1]]
    return paths[:: len(paths) // PAIRS or 1][:PAIRS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    folder, random = options.corpus / "rooms", np.random.default_rng(1)
    talks, noises = ([load(path) for path in sorted(folder.glob(f"{kind}/*"))] for kind in ["speech", "noise"])
    for number, path in enumerate(rooms(options.corpus)):
        whole = load(path)
        peak = int(np.argmax(np.abs(whole)))
        faded = whole * np.r_[np.ones(peak + RATE // 400), basics.decay(len(whole), 0.15)][: len(whole)]
        talk = np.pad(talks[number % len(talks)][: 8 * RATE], (RATE // 2, RATE // 4))
        clean, wet = (basics.convolved(talk, response[max(peak - RATE // 1000, 0) :]) for response in (faded, whole))
        noise = basics.normalized(np.resize(np.roll(noises[number % len(noises)], random.integers(100_000)), len(wet)))
        noisy = wet + noise * np.sqrt(np.mean(wet**2)) * basics.amplitude(-SNRS_DB[number % 2])
        write_pair(options.out, path.stem, np.stack([clean, noisy]), RATE)


if __name__ == "__main__":
    main()
