"""Random music: a few instruments in one key and tempo, with or without drums."""

from collections.abc import Callable

import numpy as np

from .basics import (
    RATE,
    Random,
    Signal,
    add_at,
    amplitude,
    decay,
    filtered,
    log_uniform,
    normalized,
    random_response,
    wander,
    white,
)
from .tones import harmonics, oscillator, swell, vibrato

_SCALE = np.array([0, 2, 4, 5, 7, 9, 11])
_HIT = 8192


def _instrument(random: Random) -> Callable[[float, int], Signal]:
    """Plays a note of a pitch and a length: plucked, struck or sustained, alone or as an ensemble."""
    partials = harmonics(random, int(random.integers(3, 61)), 0.6, random.uniform(0.4, 2.2))
    partials[1::2] *= random.choice([1, 1, 1, 0.1])
    ring_s = log_uniform(random, 0.2, 5) if random.random() < 0.55 else 100
    attack_s = 0.003 if ring_s < 100 else log_uniform(random, 0.005, 0.25)
    release_s, depth = log_uniform(random, 0.01, 0.15), random.choice([0, 0, 0.003, 0.01])
    glide, breath = random.choice([0, 0, 0, 0.05]), random.choice([0, 0, 0.02, 0.1])
    # A second layer: detuned for an ensemble, out of tune for a bell, or bright and short for a pluck.
    ratio, layer_ring_s = [(0, 0), (random.uniform(1.003, 1.02), 100), (random.uniform(2.2, 5.5), 0.8), (2, 0.3)][
        random.choice(4, p=[0.35, 0.3, 0.1, 0.25])
    ]

    def play(pitch: float, length: int) -> Signal:
        hertz = pitch * (1 + vibrato(random, length, depth) - glide * decay(length, 0.4))
        note = oscillator(random, hertz, partials) + white(random, length) * (breath * partials[0])
        if ratio:
            drift = 1 + 0.004 * wander(random, length, 8)
            note += oscillator(random, np.minimum(hertz * ratio * drift, 7500), partials) * decay(length, layer_ring_s)
        return np.asarray(note * swell(length, attack_s, release_s) * decay(length, ring_s))

    return play


def _part(random: Random, length: int, key_hz: float, beat: int) -> Signal:
    """One instrument, playing single notes or chords, from staccato to legato."""
    play, legato = _instrument(random), random.choice([0.4, 0.7, 1.1, 1.1, 1.5])
    voices, beats = random.choice([1, 1, 2, 3, 4]), random.choice([0.25, 0.5, 0.5, 1, 1, 2, 4])
    rests = random.choice([0, 0, 0.1, 0.3])
    track = np.zeros(length, np.float32)
    start, degree = 0, 0
    while start < length:
        step = int(beat * beats * random.choice([0.5, 1, 1, 2]))
        held = int(step * legato * random.uniform(0.8, 1.2))
        degree = int(np.clip(degree + random.integers(-3, 4), -4, 8))
        if start == 0 or random.random() >= rests:
            for note in degree + 2 * np.arange(voices):
                pitch = key_hz * 2 ** (note // 7 + _SCALE[note % 7] / 12)
                add_at(track, start, play(pitch, held) * amplitude(random.normal(0, 2)))
        start += step
    return normalized(np.tanh(4 * normalized(track)) if random.random() < 0.15 else track)


def _drums(random: Random, length: int, beat: int) -> Signal:
    """Bass drum, tom, snare and cymbal, each with a bar of sixteenths that repeats."""
    track = np.zeros(length, np.float32)
    for pitch, skin, tilt_db, every in [(55, 3, -12, 8), (130, 2, -6, 16), (200, 0.5, -1, 8), (400, 0, 5, 2)]:
        hit = normalized(filtered(white(random, _HIT), random_response(random, 3, tilt_db)))
        hit += skin * oscillator(random, pitch * random.uniform(0.8, 1.3) * (1 + decay(_HIT, 0.2)), np.ones(1))
        hit = normalized(hit * decay(_HIT, log_uniform(random, 0.08, 0.7))) * amplitude(random.uniform(-14, 0))
        bar = (np.arange(16) % every == (4 if pitch == 200 else 0)) | (random.random(16) < random.uniform(0, 0.3))
        for start in np.flatnonzero(np.resize(bar, 4 * length // beat)) * beat // 4:
            add_at(track, int(start), hit * amplitude(random.normal(0, 2)))
    return normalized(track)


def music(random: Random, length: int) -> Signal:
    key_hz, beat = log_uniform(random, 180, 360), int(RATE * 60 / random.uniform(60, 170))
    track = np.zeros(length, np.float32)
    for octave in random.choice([-2, -2, -1, 0, 0, 1], random.integers(1, 5)):
        track += _part(random, length, key_hz * 2.0**octave, beat) * amplitude(random.uniform(-8, 0))
    if random.random() < 0.5:
        track += _drums(random, length, beat) * amplitude(random.uniform(-12, 2))
    return track
