"""What a call is made of: who is heard, when, in what room, and over what noise.

Whatever is added as noise takes its look-alikes with it, unless they are here as wanted sound too.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from tools.signals import acoustics, basics, microphone, noises, processing, talkers, tones
from tools.signals.basics import RATE, Random, Signal, amplitude, log_uniform, normalized

from .sources import Sources, first_word

# With `dereverb=1` the direct sound stays, and behind it the room fades by a further 60 dB in this time.
DIRECT_SAMPLES = 40
FADE_S = 0.15
# What is left is raised by this share of the decibels that it has lost, so that a far talker stays loud.
MAKE_UP = 0.2
LONGEST_RESPONSE = 3 * RATE // 2
# So many scenes have been through a gate, a gain control or another suppressor.
PROCESSED_SHARE = 0.25


@dataclass
class Scene:
    noisy: Signal
    wanted: Signal
    wet: Signal
    """All that is not noise."""
    lift: Signal
    """For each sample, the gain in power that makes a far talker as loud as a near one."""
    dereverb: float
    kind: str
    is_processed: bool = False

    @property
    def is_voice(self) -> bool:
        return self.kind not in ("music", "digits")


def _ramp(length: int, at: float, direction: int, seconds: float = 0.05) -> Signal:
    """A gain of 0 at sample `at`, which reaches 1 within `seconds` after it, or before it if `direction` is -1."""
    return np.asarray(np.clip((np.arange(length, dtype=np.float32) - at) * (direction / seconds / RATE), 0, 1))


def _at_level(sound: Signal, decibels: float = 0) -> Signal:
    return np.asarray(sound * np.float32(amplitude(decibels) / basics.active_power(sound) ** 0.5))


def _in_room(dry: Signal, response: Signal, dereverb: float) -> Signal:
    """Two rows: the sound in the room, and what `dereverb` should leave of it."""
    response = response[: min(LONGEST_RESPONSE, len(dry))]
    direct = acoustics.arrival(response) + DIRECT_SAMPLES
    fade = np.r_[np.ones(direct, np.float32), basics.decay(len(response), FADE_S)][: len(response)]
    left = response * (1 - dereverb * (1 - fade))
    left *= (np.sum(response**2) / np.sum(left**2)) ** (MAKE_UP / 2)
    size = fft.next_fast_len(len(dry) + len(response), real=True)
    both = fft.irfft(fft.rfft(np.stack([response, left]).astype(np.float32), size) * fft.rfft(dry, size), size)
    return np.asarray(
        both[:, : len(dry)] * np.float32((basics.active_power(dry) / basics.active_power(both[0])) ** 0.5)
    )


def _talk(sources: Sources, length: int) -> list[Signal]:
    random = sources.random
    speech = _at_level(sources.speech(length, random.choice([0, 0.1, 0.25])))
    return [speech * np.exp(0.4 * basics.wander(random, length, 0.7)) if random.random() < 0.2 else speech]


def _murmur(sources: Sources) -> Signal:
    """A listener's "mmm": a voice through closed lips."""
    random, length = sources.random, int(sources.random.uniform(0.4, 1.2) * RATE)
    voice = sources.speech(length, 0) if random.random() < 0.5 else sources.singing(length)
    corner_hz = random.uniform(250, 450)
    closed = basics.filtered(voice, lambda hertz: 1 / (1 + (hertz / corner_hz) ** 3) + 0.01)
    return closed * tones.swell(length, 0.06, 0.1)


def _turns(sources: Sources, length: int) -> list[Signal]:
    """A near and a far talker, or one alone, with silences of any length around their turns."""
    random = sources.random
    tracks = np.zeros((random.integers(1, 3), length), np.float32)
    levels_db, gap_s = [0, random.triangular(-30, -5, 3)], log_uniform(random, 0.3, 8)
    start = min(int(random.exponential(gap_s) * RATE), length // 2) * int(random.integers(2))
    while start < length:
        talker, speech = random.integers(len(tracks)), sources.utterance(int(random.uniform(1, 4.5) * RATE))
        if (choice := random.random()) < 0.25:
            speech = first_word(speech) if choice < 0.15 else _murmur(sources)
        basics.add_at(tracks[talker], start, _at_level(speech, levels_db[talker]))
        start += len(speech) + int(random.exponential(gap_s) * RATE)
    return [track for track in tracks if track.any()]


def _overlap(sources: Sources, length: int) -> list[Signal]:
    return [
        _at_level(sources.speech(length, 0), sources.random.uniform(-7, 0))
        for _ in range(sources.random.integers(2, 4))
    ]


def _music(sources: Sources, length: int) -> Signal:
    """Records are denser than one generated piece: they have more layers, a singer, and a hall."""
    random = sources.random
    is_recorded = random.random() < 0.7
    track = normalized(sources.recorded("music", length) if is_recorded else sources.music(length))
    for _ in range(random.choice([0, 0, 0, 0, 1] if is_recorded else [0, 0, 1, 2])):
        track += normalized(sources.music(length)) * amplitude(random.uniform(-10, 0))
    if random.random() < 0.2:
        track += normalized(sources.singing(length)) * amplitude(random.uniform(-6, 6))
    if not is_recorded and random.random() < 0.5:
        hall = basics.white(random, 2 * RATE) * basics.decay(2 * RATE, log_uniform(random, 0.5, 4))
        track += normalized(basics.convolved(track, hall)) * amplitude(random.uniform(-10, 10))
    return track


Maker = Callable[[Sources, int], list[Signal]]


def _perhaps_after_speech(make: Callable[[Sources, int], Signal], share: float = 0.45) -> Maker:
    """A talker may break into the sound. Without this, a change of voice would be taken for noise."""

    def tracks(sources: Sources, length: int) -> list[Signal]:
        random, sound = sources.random, _at_level(make(sources, length))
        if random.random() > share:
            return [sound]
        at = length * random.uniform(0.15, 0.5)
        before = _at_level(sources.speech(length, 0.15), random.uniform(-6, 6)) * _ramp(length, at, -1)
        return [before + sound * _ramp(length, at, 1)]

    return tracks


def _high_voice(sources: Sources, length: int) -> list[Signal]:
    return [_at_level(sources.high_voice(length))]


def _low_voice(sources: Sources, length: int) -> list[Signal]:
    return [_at_level(sources.low_voice(length))]


def _relayed(sources: Sources, length: int) -> list[Signal]:
    return [_at_level(microphone.relayed(sources.random, sources.speech(length, 0.1)))]


def _far_caller(sources: Sources, length: int) -> list[Signal]:
    """The voice that is most like an animal's: high, dull, and in a room."""
    return [_at_level(microphone.muffled(sources.random, sources.high_voice(length)))]


def _first_words(sources: Sources, length: int) -> list[Signal]:
    """Any voice, from the middle of a word, before the trackers can tell it from a noise."""
    random = sources.random
    talk = sources.high_voice(3 * length) if random.random() < 0.5 else sources.speech(3 * length, 0)
    powers = basics.frame_powers(talk[: 2 * length], 160)
    talk = talk[160 * random.choice(np.flatnonzero(powers >= 0.15 * powers.max())) :][:length]
    talk = microphone.band_limited(talk, log_uniform(random, 50, 600), RATE / 2)
    return [_at_level(microphone.muffled(random, talk) if random.random() < 0.6 else talk)]


def _whisper(sources: Sources, length: int) -> Signal:
    return talkers.whispered(sources.random, sources.speech(length, 0.1))


class Kind(NamedTuple):
    odds: float
    tracks: Maker
    room_share: float
    care: float = 0.4
    """How much worse it is to lose its wanted sound than to leave noise."""
    is_brief: bool = False
    """Only its opening teaches anything."""


KINDS = {
    "talk": Kind(0.6, _talk, 0.46),
    "turns": Kind(0.055, _turns, 0.35),
    "interrupted": Kind(0.2, _turns, 0.25),
    "overlap": Kind(0.018, _overlap, 0.3, 1),
    "nobody": Kind(0.18, lambda sources, length: [], 0),
    "high voice": Kind(0.015, _high_voice, 0.5, 1.5),
    "low voice": Kind(0.04, _low_voice, 0.3, 1.5),
    "relayed": Kind(0.055, _relayed, 0.3, 1.5),
    "far caller": Kind(0.028, _far_caller, 0.8, 2.5),
    "first words": Kind(0.16, _first_words, 0.75, 2, is_brief=True),
    "whisper": Kind(0.018, _perhaps_after_speech(_whisper), 0.3, 1),
    "laughter": Kind(0.125, _perhaps_after_speech(Sources.laughter), 0.35, 2.5),
    "singing": Kind(0.055, _perhaps_after_speech(Sources.singing, 0.3), 0.5, 2.5),
    "digits": Kind(0.006, _perhaps_after_speech(lambda s, length: tones.digits(s.random, length)), 0.2, 1.5),
    "music": Kind(0.053, lambda sources, length: [_at_level(_music(sources, length))], 0, 1.5),
}


def _snr_db(random: Random, kind: str) -> float:
    clean_share = {"talk": 0.17, "turns": 0.15, "overlap": 0.5, "music": 0.8}.get(kind, 0.55)
    if random.random() < clean_share:
        return random.uniform(25, 65)
    return random.triangular(-7, 8, 29) if kind in ("talk", "turns") else random.uniform(10, 25)


def events(sources: Sources, length: int) -> Signal:
    """Breaths, animals, motors, sirens and crockery, which stand out of a quiet background."""
    random = sources.random
    choice = random.random()
    if choice < 0.68:
        track = sources.now_and_then("event" if choice < 0.48 else "noise", length, log_uniform(random, 0.1, 2))
    elif choice < 0.78:
        track = tones.breathing(random, length)
    elif choice < 0.84:
        track = noises.motor(random, length)
    elif choice < 0.88:
        track = noises.siren(random, length) * np.exp(0.5 * basics.wander(random, length, 0.7))
    else:
        track = noises.clatter(random, length) if choice < 0.96 else noises.keyboard(random, length)
    return basics.convolved(track, sources.response()[:LONGEST_RESPONSE]) if random.random() < 0.3 else track


def _late(random: Random, events: Signal) -> Signal:
    """What a stream opens on is more often a word than a bark, and matters more."""
    delay = int(random.uniform(0.4, 1.2) * RATE) * (random.random() < 0.8)
    return np.pad(events * _ramp(len(events), 0, 1, 0.01), (delay, 0))[: len(events)]


def _noise(sources: Sources, length: int, kind: str, has_room: bool) -> Signal:
    """At its level against wanted sound of power 1."""
    random = sources.random
    level_db = -random.uniform(0, 15) if kind == "nobody" else -_snr_db(random, kind) - 4 * has_room
    track = normalized(sources.noise(length))
    if random.random() < (0.18 if kind == "nobody" else 0.02):
        track = normalized(noises.throbbing(random, track if random.random() < 0.35 else noises.rumble(random, length)))
    shares = {"nobody": (0.16, 0.32), "talk": (0.03, 0.08), "turns": (0.06, 0.5)}
    (hum_share, event_share), choice = shares.get(kind, (0.03, 0)), random.random()
    if choice < hum_share:
        track = track * amplitude(random.uniform(-70, -5)) + noises.hum(random, length)
    elif choice < hum_share + event_share:
        level_db = random.uniform(-20, 6)
        track = track * amplitude(random.uniform(-50, -8)) + _at_level(_late(random, events(sources, length)))
    if random.random() < (0.08 if kind in ("nobody", "turns") else 0.02):
        # Another noise takes over, louder or quieter.
        turn = _ramp(length, random.uniform(0, length), 1, log_uniform(random, 0.01, 2))
        track = track * (1 - turn) + normalized(sources.noise(length)) * turn * amplitude(random.uniform(-25, 8))
    track = np.asarray(track * amplitude(level_db), np.float32)
    has_rumble = random.random() < {"far caller": 0.4, "first words": 0.65}.get(kind, 0.06)
    return track + _rumble(random, length) if has_rumble else track


def _rumble(random: Random, length: int) -> Signal:
    """A laptop's can be far stronger than the voice, and most of all where it is too low to hear."""
    top_hz, most_db = (random.uniform(80, 250), 15) if random.random() < 0.5 else (random.uniform(28, 60), 22)
    rumble = microphone.band_limited(noises.rumble(random, length), random.uniform(5, 22), top_hz, 70)
    return np.asarray(normalized(rumble) * amplitude(random.uniform(-10, most_db)), np.float32)


def _between(sources: Sources, talk: Signal) -> Signal:
    """Events that keep to the silences in `talk`, where nothing hides what is left of them."""
    random, length = sources.random, len(talk)
    if random.random() < 0.67:
        track = _at_level(events(sources, length), random.uniform(-18, 8))
    else:
        clatter = noises.clatter(random, length)
        if random.random() < 0.6:
            clatter = basics.convolved(clatter, sources.response()[:LONGEST_RESPONSE])
        track = _at_level(clatter, random.uniform(-15, 8))
    is_silent = ndimage.minimum_filter1d(1.0 * (basics.frame_powers(talk, 160) < 1e-4), 25)
    return np.asarray(track * np.interp(np.arange(length), np.arange(len(is_silent)) * 160, is_silent), np.float32)


def _opened(random: Random, tracks: Signal, noise: Signal, share: float) -> tuple[Signal, Signal]:
    """A stream may start with silence or dither, and the noise or everything may then fade in."""
    if random.random() > share:
        return tracks, noise
    length = len(noise)
    lead = random.choice([0, log_uniform(random, 0.02, 1)]) * RATE
    fade = _ramp(length, lead, 1, log_uniform(random, 0.002, 1.5)) ** random.choice([1, 2])
    dither = basics.white(random, length) * np.std(noise) * amplitude(random.uniform(-70, -30)) * random.integers(2)
    return tracks * fade if random.random() < 0.4 else tracks, np.asarray(noise * fade + dither, np.float32)


def _processed(random: Random, tracks: Signal, noise: Signal, lift: Signal) -> tuple[Signal, Signal, Signal]:
    """As a voice chain leaves them. Whatever it turns down must not pass for noise, nor its noise for a voice."""
    choice = random.random()
    if choice < 0.15:
        return tracks, processing.twittering(random, noise), lift
    if choice < 0.55:
        gains = processing.turned(random, len(noise))
        return tracks * gains, noise * gains, lift / gains**2
    if choice < 0.75 and tracks.any():
        return tracks, processing.keyed(random, noise, tracks[0]), lift
    effect = [processing.gated, processing.gated, processing.expanded, processing.compressed][random.integers(4)]
    rows = effect(random, np.stack([tracks[0] + noise, noise, *tracks]))
    return rows[2:], rows[1], lift


def random_kind(random: Random) -> str:
    odds = np.array([kind.odds for kind in KINDS.values()])
    return str(random.choice(list(KINDS), p=odds / odds.sum()))


def scene(sources: Sources, length: int, kind: str) -> Scene:
    random, make = sources.random, KINDS[kind].tracks
    has_room = random.random() < KINDS[kind].room_share
    dereverb = float(random.random() < 0.85)
    tracks, lift = np.zeros((2, length), np.float32), np.ones(length, np.float32)
    for dry in make(sources, length):
        dry = _at_level(microphone.muffled(random, dry)) if make is not _turns and random.random() < 0.1 else dry
        tracks += _in_room(dry, sources.response(), dereverb) if has_room else dry
        if make is _turns:
            lift[dry != 0] = 1 / basics.active_power(dry)
    noise = _noise(sources, length, kind, has_room)
    if kind == "interrupted":
        noise += _between(sources, tracks[1])
    if is_processed := random.random() < PROCESSED_SHARE:
        tracks, noise, lift = _processed(random, tracks, noise, lift)
    tracks, noise = _opened(random, tracks, noise, 0.45 if kind == "nobody" else 0.1)
    (noisy, wet, wanted), _ = microphone.degraded(random, np.stack([tracks[0] + noise, *tracks]), 0.15)
    return Scene(noisy, wanted, wet, lift, dereverb, kind, is_processed)
