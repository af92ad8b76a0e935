from argparse import Namespace

import numpy as np

from tools.training.supply import PARCEL_ITEMS, Supply


def counting(random):
    """Each run has a name of its own, and counts its items."""

    def run():
        length = random.integers(1, 6)
        return np.stack([np.full(length, random.integers(2048)), np.arange(length)], -1)[:, None]

    return run


def test_runs_stay_whole_as_the_ring_turns_and_none_is_heard_too_often():
    options = Namespace(workers=2, memory=4 * 4.5 * PARCEL_ITEMS / 1e9, hearings=3)
    supply, names = Supply(counting, (1, 2), np.random.default_rng(1), options), set()
    oldest = supply.draw(1)[0]
    assert not supply.has_lost(oldest)
    for _ in range(200):
        starts, lengths = supply.draw(8)
        first, last = np.split(np.asarray(supply.take(np.r_[starts, starts + lengths - 1]))[0], 2)
        np.testing.assert_array_equal(first[:, 1], 0)
        np.testing.assert_array_equal(last, np.stack([first[:, 0], lengths - 1], -1))
        names |= set(first[:, 0])
    assert 0.9 < supply.hearings < 3.1
    assert len(names) > 250
    assert supply.has_lost(oldest)


def test_no_run_is_drawn_again_while_another_is_unheard():
    options = Namespace(workers=1, memory=4 * 4.5 * PARCEL_ITEMS / 1e9, hearings=3)
    supply, drawn = Supply(counting, (1, 2), np.random.default_rng(1), options), []
    while sum(length for _, length in drawn) < PARCEL_ITEMS:
        drawn += zip(*supply.draw(1), strict=True)
    assert len(set(drawn)) == len(drawn) > 10
    assert supply.draw(1)[0] == drawn[0][0]
