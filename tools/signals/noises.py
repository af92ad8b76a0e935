"""Noises that recordings are thin on: fans, hum, traffic, rain, motors, keyboards and clatter."""

from collections.abc import Callable

import numpy as np
from scipy import signal

from .basics import (
    RATE,
    Random,
    Signal,
    add_at,
    amplitude,
    convolved,
    decay,
    filtered,
    log_uniform,
    normalized,
    random_response,
    wander,
    white,
)
from .tones import harmonics, oscillator


def steady(random: Random, length: int) -> Signal:
    """Anything from hiss to rumble."""
    response = random_response(random, random.uniform(1, 8), random.uniform(-9, 1.5))
    return normalized(filtered(white(random, length), response))


def traffic(random: Random, length: int) -> Signal:
    """Several colours of noise that swell and fade on their own."""
    track = np.zeros(length, np.float32)
    for _ in range(random.integers(2, 4)):
        swell = wander(random, length, log_uniform(random, 0.3, 8)) * random.uniform(0.2, 0.9)
        track += steady(random, length) * np.exp(swell)
    return track


def rumble(random: Random, length: int) -> Signal:
    """Wind on a microphone, a desk or a car: far stronger under some 100 Hz than above."""
    corner_hz, order = log_uniform(random, 25, 200), random.uniform(1, 3)
    track = filtered(white(random, length), lambda hertz: (1 + (hertz / corner_hz) ** 2) ** (-order / 2))
    return normalized(track * np.exp(wander(random, length, log_uniform(random, 0.5, 8)) * random.uniform(0, 0.8)))


def hum(random: Random, length: int) -> Signal:
    """Mains hum, a buzz or a whine, with nothing else: one partial or hundreds, in any phase or as pulses."""
    is_mains = random.random() < 0.5
    pitch = random.choice([50, 60, 100, 120]) if is_mains else log_uniform(random, 30, random.choice([500, 1500, 7800]))
    partials = harmonics(random, random.choice([2, 4, 12, 200, 200]), random.choice([0, 1]), random.uniform(0, 2))
    partials[1::2] *= random.choice([1, 1, 0.03])
    drift = wander(random, length, 0.3) * log_uniform(random, 1e-5, 2e-3) + random.choice([0, random.normal(0, 1e-3)])
    swell = np.exp(wander(random, length, log_uniform(random, 0.3, 3)) * max(random.uniform(-1.5, 0.6), 0))
    return normalized(oscillator(random, pitch * (1 + drift), partials, scatter=random.choice([0, 1])) * swell)


def siren(random: Random, length: int) -> Signal:
    """A wail, a yelp or two tones in turn, or a rotor that winds up."""
    cycle = np.arange(length, dtype=np.float32) * (log_uniform(random, 0.15, 5) / RATE) + random.random()
    shape = [np.sin(2 * np.pi * cycle), 4 * abs(cycle % 1 - 0.5) - 1, np.sign(cycle % 1 - 0.5) * 0.5]
    hertz = log_uniform(random, 500, 1300) * np.exp(shape[random.integers(3)] * random.uniform(0.15, 0.5))
    if random.random() < 0.25:
        hertz = hertz[0] * (1 - 0.8 * decay(length, log_uniform(random, 3, 25)))
    return oscillator(random, hertz, harmonics(random, random.choice([2, 4, 10, 20]), 0.7, random.uniform(0.5, 2)))


def machine(random: Random, length: int) -> Signal:
    """A fan, an engine or mains hum: steady partials over noise that may throb."""
    pitch = random.choice([50, 60, 100, 120]) if random.random() < 0.4 else log_uniform(random, 20, 400)
    partials = harmonics(random, 41, 1.2, random.uniform(0.3, 2))
    drift = np.exp(wander(random, length, 0.5) * log_uniform(random, 1e-4, 6e-3))
    track = normalized(oscillator(random, pitch * drift, partials))
    if random.random() < 0.3:
        whine = normalized(oscillator(random, log_uniform(random, 500, 7000) * drift, np.ones(1)))
        track += whine * amplitude(random.uniform(-25, 0))
    throb = 1 + random.uniform(0, 0.7) ** 2 * oscillator(random, log_uniform(random, 2, 40) * drift, np.ones(1))
    return track + steady(random, length) * throb * amplitude(random.uniform(-20, 12))


def throbbing(random: Random, samples: Signal) -> Signal:
    """As a train or a helicopter does."""
    hertz = log_uniform(random, 3, 25) * np.exp(wander(random, len(samples), 0.5) * log_uniform(random, 1e-3, 0.1))
    beat = 0.5 + 0.5 * np.sin(2 * np.pi * (np.cumsum(hertz) / RATE + random.random()))
    return np.asarray(samples * (beat ** random.uniform(0.7, 3) + log_uniform(random, 0.03, 0.5)), np.float32)


def _strike(random: Random, ring_s: float) -> Signal:
    """One impact: a burst of noise and some ringing modes."""
    length = 1 << int(np.ceil(np.log2(RATE * max(ring_s, 0.03))))
    burst = filtered(white(random, length), random_response(random, 6, random.uniform(-4, 3)))
    sound = normalized(burst * decay(length, log_uniform(random, 0.008, min(ring_s, 0.15))))
    for _ in range(random.integers(6)):
        mode = np.sin(np.arange(length, dtype=np.float32) * (2 * np.pi * log_uniform(random, 150, 7500) / RATE))
        sound += normalized(mode * decay(length, ring_s * random.uniform(0.3, 1))) * random.uniform(0, 0.8)
    return sound


def _rattle(random: Random, ring_s: float) -> Signal:
    """Plates or cutlery that knock together: quick bounces and scrapes, which ring in many modes."""
    size, count = RATE // 2, random.integers(6, 50)
    seconds = np.arange(size, dtype=np.float32) / RATE
    hertz = np.exp(random.uniform(np.log(log_uniform(random, 150, 2000)), np.log(7900), count))
    modes = (
        np.sin(seconds * np.float32(2 * np.pi * own)) * decay(size, ring_s * random.lognormal(-0.3, 0.5))
        for own in hertz
    )
    body = normalized(np.sum([mode * np.float32(random.lognormal(0, 0.8)) for mode in modes], 0))
    body += normalized(white(random, size) * decay(size, log_uniform(random, 0.01, 0.3))) * log_uniform(random, 0.2, 2)
    knocks, at, gap = np.zeros(RATE, np.float32), 0.0, log_uniform(random, 0.015, 0.12)
    for number in range(random.integers(1, 14)):
        knock = white(random, int(log_uniform(random, 4, 200)))
        add_at(knocks, int(at * RATE), normalized(knock) / len(knock) ** 0.5 * amplitude(random.normal(-number, 6)))
        at += gap * random.lognormal(0, 0.6)
    return normalized(filtered(convolved(knocks, body), random_response(random, 4, random.uniform(-3, 2))))


def _impacts(
    random: Random, length: int, make: Callable[[Random, float], Signal], ring_s: float, gap_s: float, spread_db: float
) -> Signal:
    strikes = [make(random, ring_s) for _ in range(random.integers(2, 8))]
    track = np.zeros(length, np.float32)
    start = 0
    while start < length:
        strike = strikes[random.integers(len(strikes))]
        add_at(track, start, strike * amplitude(random.normal(0, spread_db)))
        start += int(RATE * gap_s * random.lognormal(0, 0.7))
    return track


def keyboard(random: Random, length: int) -> Signal:
    return _impacts(random, length, _strike, log_uniform(random, 0.02, 0.1), log_uniform(random, 0.05, 0.25), 4)


def clatter(random: Random, length: int) -> Signal:
    """Dishes, doors and footsteps."""
    ring_s, make = log_uniform(random, 0.08, 0.6), _rattle if random.random() < 0.6 else _strike
    return _impacts(random, length, make, ring_s, log_uniform(random, 0.15, 1.2), 7)


def rain(random: Random, length: int) -> Signal:
    """From single drops to a patter, over a hiss."""
    track, share = np.zeros(length, np.float32), log_uniform(random, 2, 150) / RATE
    for _ in range(4):
        places = random.integers(length, size=1 + int(share * length))
        drops = np.bincount(places, random.lognormal(0, random.uniform(0.4, 1.2), len(places)), length)
        track += convolved(drops.astype(np.float32), _strike(random, log_uniform(random, 0.01, 0.05)))
    return normalized(track) + steady(random, length) * amplitude(random.uniform(-25, 3))


def motor(random: Random, length: int) -> Signal:
    """A drill or a vibrating phone, in bursts that it may take a while to get up to speed in."""
    gate = switched(random, np.ones(length, np.float32))
    follow = 1 / (log_uniform(random, 0.005, 0.15) * RATE)
    speed = signal.lfilter([follow], [1, follow - 1], gate).astype(np.float32)
    hertz = log_uniform(random, 70, 450) * (1 + random.uniform(0, 0.6) * (speed - 1))
    partials = harmonics(random, random.choice([6, 20, 60]), random.uniform(0.3, 1.3), random.uniform(0, 1.5))
    track = normalized(oscillator(random, hertz, partials, scatter=random.choice([0, 1])))
    return np.asarray((track + steady(random, length) * amplitude(random.uniform(-30, 3))) * speed, np.float32)


def switched(random: Random, samples: Signal) -> Signal:
    """`samples`, turned on and off abruptly."""
    gate = np.full(len(samples), amplitude(random.uniform(-60, -12)), np.float32)
    period_s = log_uniform(random, 0.15, 4)
    start = int(random.uniform(0, period_s) * RATE)
    while start < len(samples):
        on, off = (period_s * RATE * random.lognormal(0, 0.4, 2)).astype(int)
        gate[start : start + on] = 1
        start += on + off
    return samples * gate


def beeps(random: Random, length: int) -> Signal:
    """Alarms, dial tones and sweeps."""
    track = np.zeros(length, np.float32)
    for _ in range(random.integers(1, 3)):
        sweep = wander(random, length, log_uniform(random, 0.3, 4)) * (0.3 if random.random() < 0.25 else 0)
        partials = 1 / np.arange(1, random.choice([2, 2, 4, 20]))
        track += oscillator(random, log_uniform(random, 150, 3500) * np.exp(sweep), partials)
    return switched(random, track)
