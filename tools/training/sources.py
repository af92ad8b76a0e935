"""An endless supply of speech, noise and rooms, from the training recordings and the generators."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
from scipy import fft, signal

from tools.signals import basics, noises, rooms, tones
from tools.signals.basics import RATE, Random, Signal, amplitude, excerpt, filtered, normalized, random_response
from tools.signals.music import music
from tools.signals.talkers import synthetic_talker

T = TypeVar("T")

CLIP_LENGTH = 12 * RATE
# These were recorded in studios or anechoic rooms.
DRY_SETS = ("arctic", "vctk", "emodb")
SYNTHETIC_TALKERS = 20
SYNTHETIC_SHARE = 0.03
# Of a list of talkers, every so many are kept for validation; of a noise, this last share.
VALIDATION_STRIDE = 10
VALIDATION_SHARE = 0.12
# Voices are wanted sound, so recordings that resemble singing or laughter are no noise to learn from.
NOT_NOISE = ("baby-cry", "dog-bark", "rooster")
# These stand for more of daily life than their length says.
COMMON_NOISE = ("city", "coffee-shop", "train", "Babble_4", "AirConditioner_6", "doing_the_dishes")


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


@cache
def _recordings(folder: Path) -> dict[Path, Signal]:
    paths = sorted(folder.glob("*/*.opus"))
    if not paths:
        raise SystemExit(f"{folder} holds no SET/NAME.opus recordings")
    return {path: normalized(basics.load(path)) for path in paths}


def _purity(samples: Signal) -> tuple[float, float]:
    """The range from pauses to peaks, and the fastest falls within 60 ms, both in dB."""
    band = signal.sosfilt(signal.butter(2, [300, 3000], "bandpass", fs=RATE, output="sos"), samples)
    levels = 10 * np.log10(basics.frame_powers(band, RATE // 50) + 1e-9)
    quiet, loud = np.percentile(levels, [4, 95])
    return float(loud - quiet), float(np.percentile(levels[:-3] - levels[3:], 97))


class Sources:
    """Draws from the training or the validation split of `corpus`."""

    def __init__(self, corpus: Path, random: Random, validation: bool, dry_share: float) -> None:
        self.random = random
        talkers = [
            (path.parent.name in DRY_SETS, samples)
            for index, (path, samples) in enumerate(_recordings(corpus / "speech").items())
            if (index % VALIDATION_STRIDE == 5) == validation
        ]
        self._talkers = [samples for _, samples in talkers]
        is_dry = np.array([dry for dry, _ in talkers])
        spans, falls = np.array([_purity(samples) for samples in self._talkers]).T
        # Home recordings bring their own noise and room, so the purest are heard the most.
        purity = np.clip((spans - 30) / 20, 0.05, 1) * np.clip((falls - 16) / 10, 0.05, 1) ** 2
        weights = np.array([len(samples) for samples in self._talkers]) ** 0.5 * np.where(is_dry, 1, purity)
        shares = np.where(is_dry, dry_share / weights[is_dry].sum(), (1 - dry_share) / weights[~is_dry].sum())
        odds = weights * shares / np.sum(weights * shares)
        self._talker_odds = np.r_[
            odds * (1 - SYNTHETIC_SHARE), [SYNTHETIC_SHARE / SYNTHETIC_TALKERS] * SYNTHETIC_TALKERS
        ]
        self._talkers += [normalized(synthetic_talker(random, 80)) for _ in range(SYNTHETIC_TALKERS)]

        self._noises, counts = [], []
        for path, samples in _recordings(corpus / "noise").items():
            if path.stem not in NOT_NOISE:
                cut = int(len(samples) * (1 - VALIDATION_SHARE))
                self._noises.append(samples[cut:] if validation else samples[:cut])
                counts.append(4 if path.stem in COMMON_NOISE else 1)
        self._noise_odds = np.array(counts) / sum(counts)

        self.rooms = Pool(random, lambda: rooms.random_room(random), 2000, 0.12)
        self._noise_clips = Pool(random, self._noise_clip, 800, 0.05)
        self._music = Pool(random, lambda: music(random, CLIP_LENGTH), 300, 0.1)

    def _varied(self, samples: Signal, length: int, speed: float, ripple_db: float, tilt_db: float) -> Signal:
        """An excerpt at another speed, through a random equaliser."""
        size = fft.next_fast_len(length, real=True)
        taken = excerpt(self.random, samples, fft.next_fast_len(int(size * speed), real=True))
        return filtered(taken, random_response(self.random, ripple_db, tilt_db), size)[:length]

    def _talker(self) -> Signal:
        return self._talkers[self.random.choice(len(self._talkers), p=self._talker_odds)]

    def speech(self, length: int, pause_share: float) -> Signal:
        """One talker, with a silence put in at about `pause_share` of the seconds."""
        random = self.random
        speed = float(np.exp(np.clip(random.normal(0, 0.1), -0.25, 0.25)))
        samples = self._varied(self._talker(), length, speed, random.uniform(0, 4), random.normal(0, 1))
        powers = basics.frame_powers(samples, 320)
        # Cutting anywhere but in a lull would make an ending that no talker makes.
        lulls = np.flatnonzero(powers < basics.active_power(samples) * 2e-3) * 320 + 160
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

    def high_voice(self, length: int) -> Signal:
        """A talker sped up to the pitch of a child, or of a squeal."""
        return self._varied(self._talker(), length, basics.log_uniform(self.random, 1.2, 3.2), 4, 0)

    def laughter(self, length: int) -> Signal:
        """Generated calls, or else a real voice cut into calls, which has a real voice's roughness."""
        random = self.random
        if random.random() < 0.5:
            return tones.laughter(random, length)
        calls = np.sin(np.arange(length, dtype=np.float32) * (np.pi * random.uniform(3.5, 7) / RATE))
        return np.asarray(self.high_voice(length) * (np.abs(calls) ** random.uniform(1, 6) + 0.03))

    def music(self, length: int) -> Signal:
        return self._varied(self._music.draw(), length, self.random.uniform(0.8, 1.25), 3, 0)

    def babble(self, length: int) -> Signal:
        voices = int(basics.log_uniform(self.random, 5, 40))
        track = np.zeros(length, np.float32)
        for index in self.random.integers(len(self._talkers), size=voices):
            track += excerpt(self.random, self._talkers[index], length) * amplitude(self.random.normal(0, 2.5))
        return track

    def _speech_shaped(self, length: int) -> Signal:
        magnitudes = np.abs(fft.rfft(self.babble(length)))
        smooth = np.sqrt(np.convolve(magnitudes**2, np.ones(64, np.float32), "same"))
        return np.asarray(fft.irfft(fft.rfft(basics.white(self.random, length)) * smooth))

    def _recorded(self, length: int) -> Signal:
        random = self.random
        samples = self._noises[random.choice(len(self._noises), p=self._noise_odds)]
        return self._varied(samples[:: random.choice([1, 1, 1, -1])], length, random.lognormal(-0.05, 0.22), 0, 0)

    def _noise_clip(self) -> Signal:
        random = self.random
        # Each maker, with its share and how often it is put in a room of its own.
        makers: list[tuple[Callable[[int], Signal], float, float]] = [
            (self._recorded, 0.38, 0.25),
            (self.babble, 0.17, 0.7),
            (self._speech_shaped, 0.08, 0),
            (lambda length: noises.steady(random, length), 0.09, 0),
            (lambda length: noises.traffic(random, length), 0.09, 0),
            (lambda length: noises.machine(random, length), 0.07, 0),
            (lambda length: noises.keyboard(random, length), 0.06, 0.6),
            (lambda length: noises.clatter(random, length), 0.06, 0.7),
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
