"""An endless supply of speech, noise and rooms, from the training recordings and the generators."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from tools.corpus.index import Recording, recordings
from tools.signals import acoustics, basics, noises, rooms, talkers, tones
from tools.signals.basics import RATE, Random, Signal, amplitude, excerpt, filtered, normalized, random_response
from tools.signals.music import music

T = TypeVar("T")

CLIP_LENGTH = 12 * RATE
SYNTHETIC_TALKERS = 12
SYNTHETIC_SHARE = 0.02
# Of each kind of recording, one in this many is kept for validation.
VALIDATION_STRIDE = 16
# These stand for more of daily life than their length says, and are never held out.
COMMON_NOISE = re.compile("city|coffee|cafe|library|train|bus_|metro|Babble|AirCond|ac_room|dishes|distant_cars")
# Classes of ESC-50. Dogs, birds, breaths and sirens are common. Farm animals and cats are rare, and too like a voice.
CLASS_WEIGHTS = {0: 6, 14: 3, 23: 3, 42: 4} | dict.fromkeys([1, 2, 3, 5, 8], 0.25)
# More talk than this from one recording adds nothing to its odds.
ENOUGH_S = 900


class Pool(Generic[T]):
    """Reuses things that are slow to make, and replaces one on a share `renewal` of the draws."""

    def __init__(self, random: Random, make: Callable[[], T], size: int, renewal: float) -> None:
        self._random, self._make, self._size, self._renewal = random, make, size, renewal
        self._items: list[T] = []

    def draw(self) -> T:
        if len(self._items) < self._size // 8 or self._random.random() < self._renewal:
            self._items = [*self._items[1 - self._size :], self._make()]
            return self._items[-1]
        return self._items[self._random.integers(len(self._items))]


class Shelf:
    """The training or validation split of one kind of recording, each drawn in proportion to its `weight`."""

    def __init__(self, corpus: Path, kind: str, validation: bool, weight: Callable[[Recording], float]) -> None:
        everything = recordings(corpus, "train", kind)
        self.recordings = [
            recording
            for index, recording in enumerate(everything)
            if (index % VALIDATION_STRIDE == 5 and not COMMON_NOISE.search(recording.path.stem)) == validation
        ] or everything
        self.weights = np.array([weight(recording) for recording in self.recordings])

    def draw(self, random: Random) -> NDArray[np.number]:
        running = np.cumsum(self.weights)
        return self.recordings[int(np.searchsorted(running, random.random() * running[-1]))].samples


def _talker_weight(talker: Recording) -> float:
    """Home recordings bring their own noise and room, so the purest are heard the most."""
    assert talker.purity
    quiet = np.clip((talker.purity.span_db - 34) / 20, 0.05, 1)
    dead = np.clip((talker.purity.fall_db - 16) / 10, 0.05, 1) ** 2
    wide = 1 if talker.purity.top_hz > 6000 else 0.3
    return float(min(talker.seconds, ENOUGH_S) ** 0.5 * (1 if talker.is_dry else quiet * dead * wide))


def _noise_weight(noise: Recording) -> float:
    is_common, found = COMMON_NOISE.search(noise.path.stem), re.search(r"-[A-Z]-(\d+)$", noise.path.stem)
    return float(noise.seconds**0.75 * (5 if is_common else CLASS_WEIGHTS.get(int(found[1]), 1) if found else 1))


def _lulls(speech: Signal) -> NDArray[np.intp]:
    """Cutting anywhere else would make an ending that no talker makes."""
    return np.flatnonzero(basics.frame_powers(speech, 320) < basics.active_power(speech) * 2e-3) * 320 + 160


def first_word(speech: Signal) -> Signal:
    """Up to the first lull after it has been loud."""
    powers = basics.frame_powers(speech, 320)
    lulls = _lulls(speech)
    return speech[: next(iter(lulls[lulls > (np.argmax(powers > 0.3 * powers.max()) + 5) * 320]), None)]


def _without_background(sound: Signal) -> Signal:
    """Gates what lies over 25 dB under the sound, which would otherwise be learnt as wanted."""
    powers = ndimage.maximum_filter1d(basics.frame_powers(sound, 160), 5)
    gains = ndimage.uniform_filter1d(np.minimum(powers / (basics.active_power(sound) * 10**-2.5), 1), 3)
    return np.asarray(sound * np.interp(np.arange(len(sound)), np.arange(len(gains)) * 160 + 80, gains), np.float32)


class Sources:
    """Draws from the training or the validation split of `corpus`."""

    def __init__(self, corpus: Path, random: Random, validation: bool, dry_share: float) -> None:
        self.random = random
        self._talkers = Shelf(corpus, "speech", validation, _talker_weight)
        is_dry = np.array([talker.is_dry for talker in self._talkers.recordings])
        for group, share in [(is_dry, dry_share), (~is_dry, 1 - dry_share)]:
            self._talkers.weights[group] *= share / self._talkers.weights[group].sum()
        self._synthetic = [talkers.synthetic_talker(random, 80) for _ in range(SYNTHETIC_TALKERS)]
        self._shelves = {
            kind: Shelf(corpus, kind, validation, lambda recording: recording.seconds**0.5)
            for kind in ["outburst", "laughter", "singing", "music", "room"]
        } | {kind: Shelf(corpus, kind, validation, _noise_weight) for kind in ["noise", "event"]}
        self.rooms = Pool(random, lambda: rooms.random_room(random), 2000, 0.08)
        self._noise_clips = Pool(random, self._noise_clip, 1500, 0.08)
        voices = Pool(random, lambda: talkers.Voice(self.utterance(3 * RATE)), 120, 0.25)
        self._calls = Pool(random, lambda: voices.draw().calling(random), 200, 0.4)
        self._creaks = Pool(random, lambda: voices.draw().creaking(random), 200, 0.4)
        self._songs = Pool(random, lambda: voices.draw().sung(random), 200, 0.15)
        self._laughs = Pool(random, lambda: voices.draw().laughing(random), 200, 0.4)
        self._music = Pool(random, lambda: music(random, CLIP_LENGTH), 300, 0.1)

    def _varied(
        self,
        samples: NDArray[np.number],
        length: int,
        speed: float,
        ripple_db: float,
        tilt_db: float,
        loud: bool = False,
    ) -> Signal:
        """An excerpt at another speed, through a random equaliser. A `loud` one is no mere pause in the sound."""
        size = fft.next_fast_len(length, real=True)
        needed = fft.next_fast_len(int(size * speed), real=True)
        taken = max((excerpt(self.random, samples, needed) for _ in range(3 if loud else 1)), key=lambda x: x @ x)
        return filtered(normalized(taken), random_response(self.random, ripple_db, tilt_db), size)[:length]

    def _talker(self) -> NDArray[np.number]:
        if self.random.random() < SYNTHETIC_SHARE:
            return self._synthetic[self.random.integers(SYNTHETIC_TALKERS)]
        return self._talkers.draw(self.random)

    def recorded(self, kind: str, length: int) -> Signal:
        """A recording of a `kind` that the corpus has, at another speed and in another colour."""
        speed = float(np.exp(np.clip(self.random.normal(0, 0.16), -0.35, 0.35)))
        samples = self._shelves[kind].draw(self.random)
        return self._varied(samples, length, speed, 4, self.random.normal(0, 1.5), loud=True)

    def now_and_then(self, kind: str, length: int, gap_s: float) -> Signal:
        """Recordings of `kind`, a few seconds at a time, with about `gap_s` between them."""
        track, start = np.zeros(length, np.float32), int(max(0, self.random.uniform(-0.5, 1) * gap_s * RATE))
        start = min(start, length // 2)
        while start < length:
            sound = normalized(self.recorded(kind, int(self.random.uniform(1.5, 5) * RATE)))
            sound *= tones.swell(len(sound), 0.02, 0.1) * amplitude(self.random.normal(0, 3))
            basics.add_at(track, start, sound)
            start += len(sound) + int(self.random.exponential(gap_s) * RATE)
        return track

    def response(self) -> Signal:
        """Of a generated or a measured room, from just before the direct sound."""
        if self.random.random() < 0.85:
            return self.rooms.draw().response
        measured = np.asarray(self._shelves["room"].draw(self.random), np.float32)
        # Most were measured from afar, so some are brought nearer.
        return rooms.nearer(measured[max(0, acoustics.arrival(measured) - 8) :], self.random.uniform(0, 15))

    def speech(self, length: int, pause_share: float) -> Signal:
        """One talker, with a silence put in at about `pause_share` of the seconds."""
        random = self.random
        speed = float(np.exp(np.clip(random.normal(0, 0.1), -0.25, 0.25)))
        samples = self._varied(self._talker(), length, speed, random.uniform(0, 4), random.normal(0, 1.3))
        lulls = _lulls(samples)
        if len(lulls) == 0:
            return samples
        cuts = np.sort(random.choice(lulls, random.poisson(pause_share * length / RATE)))
        pieces = np.split(samples, cuts)
        if random.random() < 0.75 and lulls[0] < length // 3:
            pieces = [samples[:0], *np.split(samples[lulls[0] :], cuts[cuts > lulls[0]] - lulls[0])]
        track, start = np.zeros(length, np.float32), 0
        for piece in pieces:
            basics.add_at(track, start, piece)
            start += len(piece) + int(basics.log_uniform(random, 0.2, 1.4) * RATE)
        return track if np.sum(track**2) > 0.3 * np.sum(samples**2) else samples

    def utterance(self, length: int) -> Signal:
        """Up to `length` of one talker, from lull to lull."""
        samples = self.speech(length, 0)
        lulls = _lulls(samples)
        is_whole = len(lulls) > 1 and np.sum(samples[lulls[0] : lulls[-1]] ** 2) > 0.3 * np.sum(samples**2)
        return samples[lulls[0] : lulls[-1]] if is_whole else samples * tones.swell(length, 0.02, 0.1)

    def high_voice(self, length: int) -> Signal:
        """A talker sped up to the pitch of a child, or of a squeal, or one who calls out."""
        if self.random.random() < 0.55:
            return self._varied(
                self._calls.draw(), length, self.random.uniform(0.9, 1.25), 4, self.random.normal(-1, 2)
            )
        return self._varied(self._talker(), length, basics.log_uniform(self.random, 1.15, 2.3), 4, 0)

    def low_voice(self, length: int) -> Signal:
        """A talker slowed down, as far as the pitch of a deep bass, or one whose voice creaks."""
        if self.random.random() < 0.2:
            return self._varied(self._creaks.draw(), length, self.random.uniform(0.9, 1.1), 4, 0)
        return self._varied(self._talker(), length, self.random.uniform(0.6, 0.8), 4, self.random.normal(1, 1.3))

    def laughter(self, length: int) -> Signal:
        """Recorded, with coughs and cries, or else generated, or made from a real voice."""
        random, choice = self.random, self.random.random()
        if choice < 0.7:
            return _without_background(self.now_and_then("laughter" if choice < 0.65 else "outburst", length, 0.3))
        if choice < 0.88:
            return self._varied(self._laughs.draw(), length, random.uniform(0.85, 1.3), 4, random.normal(1, 1.5))
        if choice < 0.93:
            return tones.laughter(random, length)
        calls = np.sin(np.arange(length, dtype=np.float32) * (np.pi * random.uniform(3.5, 7) / RATE))
        return np.asarray(self.high_voice(length) * (np.abs(calls) ** random.uniform(1, 6) + 0.03))

    def singing(self, length: int) -> Signal:
        """Recorded, generated, or else speech drawn out into a tune."""
        choice = self.random.random()
        if choice < 0.2:
            return self.recorded("singing", length)
        if choice < 0.8:
            return self._varied(self._songs.draw(), length, self.random.uniform(0.85, 1.2), 3, 0)
        return tones.singing(self.random, length)

    def music(self, length: int) -> Signal:
        return self._varied(self._music.draw(), length, self.random.uniform(0.8, 1.25), 3, 0)

    def babble(self, length: int) -> Signal:
        random, track = self.random, np.zeros(length, np.float32)
        spread_db = random.uniform(2, 4.5)
        for _ in range(int(basics.log_uniform(random, 6, 40))):
            track += normalized(excerpt(random, self._talker(), length)) * amplitude(random.normal(0, spread_db))
        return track

    def _speech_shaped(self, length: int) -> Signal:
        magnitudes = np.abs(fft.rfft(self.babble(length)))
        smooth = np.sqrt(np.convolve(magnitudes**2, np.ones(64, np.float32), "same"))
        return np.asarray(fft.irfft(fft.rfft(basics.white(self.random, length)) * smooth))

    def _recorded_noise(self, length: int) -> Signal:
        samples = self._shelves["noise"].draw(self.random)[:: self.random.choice([1, 1, 1, 1, 1, -1])]
        return self._varied(samples, length, self.random.lognormal(-0.03, 0.18), 0, 0)

    def _noise_clip(self) -> Signal:
        random = self.random
        # Each maker, with its share and how often it is put in a room of its own.
        makers: list[tuple[Callable[[int], Signal], float, float]] = [
            (self._recorded_noise, 0.45, 0.2),
            (self.babble, 0.17, 0.75),
            (self._speech_shaped, 0.05, 0),
            (lambda length: noises.rain(random, length), 0.03, 0.3),
            (lambda length: noises.steady(random, length), 0.05, 0),
            (lambda length: noises.traffic(random, length), 0.06, 0),
            (lambda length: noises.rumble(random, length), 0.04, 0),
            (lambda length: noises.machine(random, length), 0.05, 0),
            (lambda length: noises.keyboard(random, length), 0.05, 0.6),
            (lambda length: noises.clatter(random, length), 0.05, 0.7),
        ]
        make, _, room_share = makers[random.choice(len(makers), p=[share for _, share, _ in makers])]
        clip = make(CLIP_LENGTH)
        if random.random() < room_share:
            response = self.rooms.draw().response.copy()
            response[0] *= random.uniform(0, 1) ** 2
            clip = basics.convolved(clip, response)
        if random.random() < 0.8:
            clip = filtered(clip, random_response(random, random.uniform(1, 5), random.normal(-1.2, 2)))
        return normalized(clip)

    def noise(self, length: int) -> Signal:
        """One to three noises at once, which now and then switch on and off."""
        track = np.zeros(length, np.float32)
        for layer in range(self.random.choice([1, 2, 3], p=[0.4, 0.4, 0.2])):
            clip = excerpt(self.random, self._noise_clips.draw(), length)
            if self.random.random() < 0.07:
                clip = noises.switched(self.random, clip)
            track += clip * amplitude(self.random.uniform(-18, 0) if layer else 0)
        return track
