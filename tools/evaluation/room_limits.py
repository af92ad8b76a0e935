"""Score `t60analyzer` on sound that cannot show a room: with no voice, with no room, or with the room hidden."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tools.corpus.index import recordings
from tools.signals import acoustics, processing, rooms
from tools.signals.basics import RATE, Signal, load

from . import elements
from .elements import Message, print_header, print_row
from .room_sets import folder_of, mixture
from .t60 import field, holds, percent

# Shorter recordings are looped, so that each has time to add up to an estimate.
VOICELESS_S = 20
ROOMS = 40
CLOSE_DRR_DB = 25
DRY_SNRS_DB = (0, 10, 20, 40)


def _ever_valid(path: Path) -> bool:
    samples = load(path)
    looped = np.resize(samples, max(len(samples), VOICELESS_S * RATE))
    messages = elements.run("t60analyzer subbands=false interval=200000000", looped, RATE)[1]
    return any(message["valid"] for message in messages)


def _print_voiceless(corpus: Path) -> None:
    print_header("No talker", "Recordings", "With an estimate at any moment")
    for kind in ["event", "noise", "music"]:
        paths = [recording.path for recording in recordings(corpus, "test", kind)]
        results = elements.in_parallel(_ever_valid, ((path,) for path in paths))
        fooled = [path.stem for path, is_valid in zip(paths, results, strict=True) if is_valid]
        print_row(kind, len(paths), f"{len(fooled)} {' '.join(fooled)}")


def _final(chain: str, samples: Signal) -> Message:
    return elements.run(f"{chain} ! audioconvert ! t60analyzer interval=0", samples, RATE)[1][-1]


def _at_the_mouth(response: Signal) -> Signal:
    return rooms.nearer(response, CLOSE_DRR_DB - acoustics.figures(response)["drr"])


def _print_hidden(talks: list[Signal], noises: list[Signal], responses: list[Signal]) -> None:
    random = np.random.default_rng(62)

    def sounds(place: Callable[[Signal], Signal], snr_db: float) -> list[Signal]:
        return [
            mixture(random, talks[n % len(talks)], place(response), noises[n % len(noises)], snr_db)
            for n, response in enumerate(responses)
        ]

    plain, truth = sounds(np.asarray, 18), np.array([acoustics.t20(response) for response in responses])
    cases = {
        "As recorded": ("identity", plain),
        "Gated": ("identity", [processing.gated(random, sound) for sound in plain]),
        "Compressed": ("identity", [processing.compressed(random, sound) for sound in plain]),
        **{f"After `{name}`": (elements.DENOISERS[name], plain) for name in ["webrtcdsp", "lsfdenoise"]},
        "A microphone at the mouth": ("identity", sounds(_at_the_mouth, 30)),
        "Gently expanded": ("identity", [processing.expanded(random, sound) for sound in plain]),
        "With a late echo": ("identity", [processing.echoed(random, sound) for sound in plain]),
    }
    print_header("Sound", "Withheld", "Withheld, or the interval holds", "Median ratio")
    for name, (chain, inputs) in cases.items():
        messages = elements.in_parallel(_final, ((chain, sound) for sound in inputs))
        is_withheld, ratios = field(messages, "valid") == 0, field(messages, "t60-high") / field(messages, "t60-low")
        is_honest = is_withheld | (holds(messages, "t60", truth) == 1)
        print_row(name, percent(is_withheld), percent(is_honest), f"{np.nanmedian(ratios):.2f}")

    print()
    print_header("Dry speech", "Valid", "Median T60, s", "Longest, s", "Median high end, s")
    for snr_db in DRY_SNRS_DB:
        inputs = sounds(lambda _: np.ones(1), snr_db)[: len(talks)]
        messages = elements.in_parallel(_final, (("identity", sound) for sound in inputs))
        times = [*np.nanpercentile(field(messages, "t60"), [50, 100]), np.nanmedian(field(messages, "t60-high"))]
        print_row(f"At {snr_db} dB", percent(field(messages, "valid")), *(f"{time:.2f}" for time in times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="as `tools.corpus.build` makes it")
    corpus = parser.parse_args().corpus
    _print_voiceless(corpus)
    print()
    talks, noises, responses = (
        list(folder_of(corpus / "rooms" / name).values()) for name in ["speech", "noise", "rir"]
    )
    _print_hidden(talks, noises, responses[:: len(responses) // ROOMS][:ROOMS])


if __name__ == "__main__":
    main()
