"""Other processes make the training data, and the newest is kept where the network learns: on a GPU if there is one."""

import argparse
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from tools.signals.basics import Random, Signal

Maker = Callable[[], Signal]
"""Gives a run of items that belong together, along the first axis."""

PARCEL_ITEMS = 64
# For each worker, so that it has work while the network is validated.
PARCELS_AHEAD = 6
# The rest is soon written over, which would cut long runs short.
DRAWN_SHARE = 0.75

_maker: Maker
_parcels: Signal


def _shared(memory: Any, shape: tuple[int, int]) -> Signal:
    return np.frombuffer(memory, np.float16).reshape(-1, PARCEL_ITEMS, *shape)


def _start_worker(new_maker: Callable[[Random], Maker], seeds: Any, memory: Any, shape: tuple[int, int]) -> None:
    global _maker, _parcels
    os.nice(5)
    _maker, _parcels = new_maker(seeds.get()), _shared(memory, shape)


def _fill(parcel: int) -> tuple[int, NDArray[np.intp]]:
    """Returns `parcel`, and for each of its items the length of the run that starts there."""
    lengths, at = np.zeros(PARCEL_ITEMS, np.intp), 0
    while at < PARCEL_ITEMS:
        run = _maker()[: PARCEL_ITEMS - at]
        _parcels[parcel, at : at + len(run)], lengths[at] = run, len(run)
        at += len(run)
    return parcel, lengths


@partial(jax.jit, donate_argnums=0)
def _put(ring: Array, parcel: Array, at: int) -> Array:
    return jax.lax.dynamic_update_slice_in_dim(ring, parcel, at, 0)


@jax.jit
def _take(ring: Array, places: Array) -> Array:
    return ring[places].swapaxes(0, 1).astype(jnp.float32)


class Supply:
    """A ring of items of one `shape`, frames by values, from the makers that `new_maker` gives each worker."""

    def __init__(
        self,
        new_maker: Callable[[Random], Maker],
        shape: tuple[int, int],
        random: Random,
        options: argparse.Namespace,
    ) -> None:
        context, parcel_bytes = multiprocessing.get_context("spawn"), 2 * PARCEL_ITEMS * shape[0] * shape[1]
        memory, seeds = context.RawArray("b", PARCELS_AHEAD * options.workers * parcel_bytes), context.Queue()
        for seed in random.spawn(options.workers):
            seeds.put(seed)
        self._workers = ProcessPoolExecutor(options.workers, context, _start_worker, (new_maker, seeds, memory, shape))
        self._parcels = _shared(memory, shape)
        self._coming: set[Future[tuple[int, NDArray[np.intp]]]] = {
            self._workers.submit(_fill, parcel) for parcel in range(len(self._parcels))
        }
        self._lengths = np.zeros(int(options.memory * 1e9 / parcel_bytes) * PARCEL_ITEMS, np.intp)
        self._last_draws, self._draws = np.zeros_like(self._lengths), 0
        self._ring = jnp.zeros((len(self._lengths), *shape), jnp.float16)
        self._starts, self._most_hearings = np.arange(0), options.hearings
        self._made, self._heard = 0, 0
        self._renew()

    def _renew(self) -> None:
        """Takes new data once all has been heard, and waits for it once that is as often as `--hearings`."""
        while self._heard >= self._made:
            must_wait = self._heard >= self._most_hearings * self._made
            ready = wait(self._coming, None if must_wait else 0, FIRST_COMPLETED).done
            if not ready:
                return
            self._coming.remove(first := ready.pop())
            at, (parcel, lengths) = self._made % len(self._lengths), first.result()
            self._ring = _put(self._ring, self._parcels[parcel], at).block_until_ready()
            self._coming.add(self._workers.submit(_fill, parcel))
            self._lengths[at : at + PARCEL_ITEMS], self._last_draws[at : at + PARCEL_ITEMS] = lengths, 0
            self._made += PARCEL_ITEMS
            newest = np.arange(self._made - int(DRAWN_SHARE * len(self._lengths)), self._made)
            self._starts = newest[self._lengths.take(newest, mode="wrap") > 0]

    def draw(self, count: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The first places of so many runs, and their lengths. Places count on as the ring turns.

        New runs come first, and then those unheard for longest, since a network soon learns a run by heart.
        """
        order = np.argsort(self._last_draws.take(self._starts, mode="wrap"), kind="stable")
        starts, self._draws = np.resize(self._starts[order], count), self._draws + 1
        self._last_draws.put(starts, self._draws, mode="wrap")
        return starts, self._lengths.take(starts, mode="wrap")

    def has_lost(self, places: NDArray[np.intp]) -> NDArray[np.bool]:
        """Whether each has been written over."""
        return np.asarray(places < self._made - len(self._lengths))

    def take(self, places: NDArray[np.intp]) -> Array:
        """The items, shaped (frame, item, value)."""
        items = _take(self._ring, places % len(self._lengths))
        self._heard += len(places)
        self._renew()
        return jnp.asarray(items)

    @property
    def hearings(self) -> float:
        """How often an item has been heard, on average."""
        return self._heard / self._made
