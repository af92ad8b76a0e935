"""Clips for the T60 estimator: speech in a known room, and sounds that must give no estimate."""

import numpy as np

from tools.signals import basics, microphone, noises, rooms, tones
from tools.signals.basics import RATE, Signal

from . import bridge
from .sources import Sources

# Speech counts as going on for this many frames after its last sound, so that its decay is kept.
HANGOVER_FRAMES = 40
NO_SPEECH_SHARE = 0.15


def _no_speech(sources: Sources, length: int) -> Signal:
    random = sources.random
    kinds = ["noise", "babble", "switched", "beeps", "singing", "music"]
    kind = random.choice(kinds, p=[0.27, 0.18, 0.13, 0.12, 0.05, 0.25])
    if kind == "babble":
        return sources.babble(length)
    if kind == "noise":
        return sources.noise(length)
    if kind == "switched":
        return noises.switched(random, sources.noise(length))
    if kind == "singing":
        return tones.singing(random, length)
    return noises.beeps(random, length) if kind == "beeps" else sources.music(length)


def clip(sources: Sources, frames: int) -> tuple[Signal, Signal, Signal]:
    """Features and a speech label for each frame, and the T60s, which are 0 where there is no evidence."""
    random = sources.random
    length = (frames + 1) * bridge.t60.HOP
    has_speech = random.random() > NO_SPEECH_SHARE
    room = rooms.no_room() if random.random() < (0.02 if has_speech else 0.5) else sources.rooms.draw()
    dry = sources.speech(length, 0.08) if has_speech else _no_speech(sources, length)
    if has_speech and random.random() < 0.03:
        dry = dry + np.roll(basics.at_snr(sources.speech(length, 0.5), dry, random.uniform(0, 15)), length // 2)
    wet = basics.convolved(dry, room.response)
    is_quiet = random.random() < (0.17 if has_speech else 0.7)
    snr_db = random.uniform(22, 60) if is_quiet else random.uniform(-6, 22)
    noisy = wet + basics.at_snr(sources.noise(length), wet, snr_db)
    (noisy,), high_hz = microphone.degraded(random, noisy[None], 0.14)

    rows = bridge.rows(bridge.t60, noisy)
    powers = basics.frame_powers(dry, bridge.t60.HOP)
    is_active = has_speech & (powers > basics.active_power(dry) * 0.02)
    is_speech = np.convolve(is_active, np.ones(HANGOVER_FRAMES))[rows[:, -1].astype(int)] > 0
    missing = frames - len(rows)
    # Frames lost to mutes are made up at the end, with a label of -1.
    labels = np.pad(is_speech.astype(np.float32), (0, missing), constant_values=-1)
    has_evidence = has_speech & (np.r_[0, rooms.OCTAVES_HZ * 0.85] < min(high_hz, RATE / 2))
    return np.pad(rows[:, :-1], ((0, missing), (0, 0))), labels, room.t60 * has_evidence


def batch(sources: Sources, clips: int, frames: int) -> tuple[Signal, Signal, Signal]:
    features, labels, t60 = zip(*(clip(sources, frames) for _ in range(clips)), strict=True)
    return np.stack(features, 1), np.stack(labels, 1), np.stack(t60)
