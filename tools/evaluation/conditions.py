"""Render hard conditions for `denoise`, from test speech and from noise that training never heard."""

import argparse
from pathlib import Path

import numpy as np
import soundfile

from tools.corpus.index import recordings
from tools.signals import basics, microphone
from tools.signals.basics import RATE, Random, Signal, load

from .scores import FULL_RATE, TELEPHONE_RATE

PAIRS = 30
KEYS_PER_SECOND = 10
# Kitchen20's classes for washing up, cutlery and plates.
CLATTER = ("-12", "-15", "-18")


def real_noises(corpus: Path) -> dict[str, Signal]:
    """The test rooms' noises, and DEMAND's, recovered from the VoiceBank pairs."""
    pairs = sorted(corpus.glob("voicebank/noisy/*"))
    demand = [basics.normalized(load(path) - load(path.parents[1] / "clean" / path.name)) for path in pairs]
    return {path.stem: load(path) for path in sorted(corpus.glob("rooms/noise/*"))} | {"demand": np.concatenate(demand)}


def _typing(random: Random, keys: list[Signal], length: int) -> Signal:
    track = np.zeros(length, np.float32)
    for start in random.integers(length, size=KEYS_PER_SECOND * length // RATE):
        basics.add_at(track, int(start), keys[random.integers(len(keys))])
    return track


def write_pair(folder: Path, name: str, pair: Signal, rate: int, own_rate: int = RATE) -> None:
    """Writes the clean and the noisy row of `pair` where `denoise` looks for them."""
    for kind, samples in zip(["clean", "noisy"], pair * (0.5 / np.abs(pair).max()), strict=True):
        (folder / kind).mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / kind / f"{name}.wav", basics.resample(samples, own_rate, rate), rate)


def _everyday(corpus: Path, random: Random, out: Path) -> None:
    """Other talkers and noises than VoiceBank's, at 48 kHz."""
    talkers = sorted(corpus.glob("rooms/speech/*"))
    for index, noise in enumerate(recordings(corpus, "test", "noise")[::3]):
        talk = load(talkers[index % len(talkers)], FULL_RATE)
        clean = np.pad(talk[: 6 * FULL_RATE], (FULL_RATE // 2, 0))
        added = basics.excerpt(random, load(noise.path, FULL_RATE), len(clean))
        noisy = clean + basics.at_snr(added, clean, random.uniform(0, 20), FULL_RATE)
        write_pair(out, noise.path.stem, np.stack([clean, noisy]), FULL_RATE, FULL_RATE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    corpus, random = options.corpus, np.random.default_rng(2027)
    talkers = [load(path) for path in sorted(corpus.glob("voicebank/clean/*"))[::6]]
    talkers += [np.pad(load(path), (RATE // 2, 0))[: 6 * RATE] for path in sorted(corpus.glob("rooms/speech/*"))[::2]]
    real = real_noises(corpus)
    keys = [load(key.path) for key in recordings(corpus, "test", "key")]
    responses = sorted(corpus.glob("rooms/rir/*"))
    clatter = [load(noise.path) for noise in recordings(corpus, "test", "noise") if noise.path.stem.endswith(CLATTER)]

    for condition in ["telephone", "babble", "keyboard", "clatter", "reverberant", "0dB"]:
        for index, clean in enumerate(talkers[:PAIRS]):
            noise, rate = list(real.values())[index % len(real)], RATE
            if condition == "babble":
                noise = real["babble"]
            elif condition == "keyboard":
                noise = _typing(random, keys, len(clean))
            elif condition == "clatter":
                noise = clatter[index % len(clatter)]
            elif condition == "reverberant":
                clean = basics.convolved(clean, load(responses[random.integers(len(responses))]))
            snr_db = 0 if condition == "0dB" else (5, 10, 15)[index % 3]
            pair = np.stack([clean, clean + basics.at_snr(basics.excerpt(random, noise, len(clean)), clean, snr_db)])
            if condition == "telephone":
                pair, rate = microphone.band_limited(pair, 300, 3600), TELEPHONE_RATE
            write_pair(options.out / condition, f"{index:02}", pair, rate)
    _everyday(corpus, random, options.out / "everyday")


if __name__ == "__main__":
    main()
