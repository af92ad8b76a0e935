"""The decay network's rooms: statistical, simulated from geometry, and measured."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tools.corpus.index import recordings
from tools.signals import geometry, rooms
from tools.signals.basics import Random, Signal
from tools.signals.rooms import Room

# The shares of statistical, simulated and measured rooms. Validation leans on the measured, as the world does.
TRAINING_SHARES = (0.57, 0.21, 0.22)
VALIDATION_SHARES = (0.3, 0.2, 0.5)
TRANSDUCER_SHARE = 0.45
# Every so many sites of this origin are kept for validation. The other origin has only two buildings.
VALIDATION_ORIGIN = "ir-library"
VALIDATION_STRIDE = 3


def _sites(corpus: Path, validation: bool) -> list[list[Signal]]:
    """The measured responses of each site, which the first word of a name stands for."""
    sites = defaultdict(list)
    for recording in recordings(corpus, "train", "room"):
        response = rooms.trimmed(np.asarray(recording.samples, np.float32))
        sites[recording.origin, recording.path.stem.split("-")[0]].append(response)
    held_out = sorted(site for site in sites if site[0] == VALIDATION_ORIGIN)[1::VALIDATION_STRIDE]
    return [responses for site, responses in sites.items() if (site in held_out) == validation]


def _statistical(random: Random) -> Iterator[Room]:
    while True:
        yield rooms.random_room(random)


def _simulated(random: Random) -> Iterator[Room]:
    while True:
        for response in map(rooms.trimmed, geometry.simulated_responses(random, 3)):
            yield Room(response)
            yield rooms.varied(random, response)


def _measured(random: Random, sites: list[list[Signal]]) -> Iterator[Room]:
    odds = np.sqrt([len(site) for site in sites])
    while True:
        site = sites[random.choice(len(sites), p=odds / odds.sum())]
        yield rooms.varied(random, site[random.integers(len(site))])


def measurable(corpus: Path, random: Random, validation: bool) -> Iterator[Room]:
    """Rooms without end, whose T60 can be measured."""
    makers = [_statistical(random), _simulated(random), _measured(random, _sites(corpus, validation))]
    while True:
        room = next(makers[random.choice(len(makers), p=VALIDATION_SHARES if validation else TRAINING_SHARES)])
        if random.random() < TRANSDUCER_SHARE:
            room = rooms.through_transducers(random, room)
        if np.isfinite(room.figures["t60"]):
            yield room
