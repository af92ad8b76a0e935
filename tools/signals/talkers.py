"""Made talkers: eSpeak NG's, which have no room in them at all, and real voices that whisper, sing and laugh."""

import io
import subprocess

import numpy as np
import pyworld
import soundfile
from scipy import fft, ndimage

from .basics import RATE, Random, Signal, log_uniform, resample, white

_LANGUAGES = ["en", "en-us", "de", "es", "fr", "it", "pl"]
_VARIANTS = ["", "", "+m1", "+m3", "+m7", "+f1", "+f2", "+f3", "+f4"]
_FRAMES_PER_SECOND = 100
_ONSETS = "b ch d f g h k l m n p r s sh st t th tr v w z"
_RHYMES = "a ack an ash e ed ee en er es i ick ing is it o off on oo or u up"


def synthetic_talker(random: Random, words: int) -> Signal:
    """Sentences of nonsense words, in a random voice."""

    def word() -> str:
        count = random.choice([1, 1, 2, 3])
        syllables = (random.choice(_ONSETS.split()) + random.choice(_RHYMES.split()) for _ in range(count))
        return "".join(syllables) + str(random.choice(["", ",", "."], p=[0.8, 0.1, 0.1]))

    voice = random.choice(_LANGUAGES) + random.choice(_VARIANTS)
    command = ["espeak-ng", "--stdout", f"-v{voice}", f"-s{random.integers(130, 200)}", f"-p{random.integers(30, 70)}"]
    wave = subprocess.run([*command, " ".join(word() for _ in range(words))], capture_output=True, check=True).stdout
    samples, rate = soundfile.read(io.BytesIO(wave), dtype="float32")
    return resample(samples, rate, RATE)


def whispered(random: Random, speech: Signal) -> Signal:
    """Breath through the spectral envelope of `speech`, without its lowest frequencies."""
    hop = RATE // 125
    window, hertz = np.sin(np.linspace(0, np.pi, 2 * hop, dtype=np.float32)), fft.rfftfreq(2 * hop, 1 / RATE)

    def spectra(samples: Signal) -> Signal:
        frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, (hop, 2 * hop)), 2 * hop)[::hop]
        return np.asarray(fft.rfft(frames * window))

    envelope = np.abs(ndimage.gaussian_filter1d(np.abs(spectra(speech)) ** 2, 1.5)) ** random.uniform(0.38, 0.5)
    tilt = (1 + (random.uniform(500, 1500) / (hertz + 1)) ** 2) ** -random.uniform(0.7, 1.5)
    frames = fft.irfft(spectra(white(random, len(speech))) * envelope * tilt.astype(np.float32)) * window
    return np.asarray((frames[:-1, hop:] + frames[1:, :hop]).ravel()[: len(speech)])


class Voice:
    """Speech taken apart by the WORLD vocoder (Morise et al., 2016), to call, creak, sing or laugh."""

    def __init__(self, speech: Signal) -> None:
        samples = np.asarray(speech, float)
        pitch, times = pyworld.dio(samples, RATE, frame_period=1000 / _FRAMES_PER_SECOND, speed=4)
        self._envelope = pyworld.cheaptrick(samples, pitch, times, RATE)
        self._breath = pyworld.d4c(samples, pitch, times, RATE)
        self._pitch, self._is_voiced = pitch, pitch > 0

    def _spoken(self, place: Signal, hertz: Signal, gain: Signal | float, breath: Signal | float) -> Signal:
        """Moves through the frames at `place`. A `breath` of 1 is the talker's own, and one of 0 a whisper."""
        frame, share = place.astype(int), (place % 1)[:, None]
        following = np.minimum(frame + 1, len(self._envelope) - 1)
        envelope = self._envelope[frame] ** (1 - share) * self._envelope[following] ** share * np.square(gain)
        hertz, aperiodicity = hertz * self._is_voiced[frame], self._breath[frame] ** breath
        return np.asarray(
            pyworld.synthesize(hertz, envelope, aperiodicity, RATE, 1000 / _FRAMES_PER_SECOND), np.float32
        )

    def calling(self, random: Random) -> Signal:
        """High, slow and sing-song, as to a child or across a room."""
        place = np.arange(0, len(self._pitch) - 1, random.uniform(0.4, 1))
        tune = np.log(np.maximum(self._pitch, 60) / np.median(np.r_[self._pitch[self._is_voiced], 150]))
        tune = np.clip(tune[place.astype(int)] * random.uniform(0.5, 1.5), -0.6, 0.6)
        return self._spoken(place, log_uniform(random, 200, 420) * np.exp(tune), 1, random.uniform(1, 2))

    def creaking(self, random: Random) -> Signal:
        """In vocal fry, whose pulses are slow and uneven."""
        unevenness = random.normal(0, random.uniform(0.03, 0.3), len(self._pitch) - 1)
        hertz = log_uniform(random, 35, 75) * np.exp(ndimage.gaussian_filter1d(unevenness, 1))
        return self._spoken(np.arange(len(hertz), dtype=float), hertz, 1, random.uniform(1, 2))

    def sung(self, random: Random) -> Signal:
        """With the vowels drawn out into the notes of a tune."""
        is_voiced = self._is_voiced
        syllable = np.cumsum(np.diff(is_voiced, prepend=False) & is_voiced | (random.random(len(is_voiced)) < 0.03))
        notes = random.integers(-5, 6, syllable[-1] + 1) / 12 + np.log2(log_uniform(random, 110, 760))
        stretch = np.where(is_voiced, np.minimum(random.lognormal(1.4, 0.9, len(notes)), 22)[syllable], 1)
        place = np.interp(np.arange(int(stretch.sum())), np.cumsum(stretch), np.arange(len(stretch)))
        seconds = np.arange(len(place)) / _FRAMES_PER_SECOND
        tune = ndimage.gaussian_filter1d(notes[syllable][place.astype(int)], random.uniform(1.5, 6))
        tune += random.choice([0, 0.01, 0.025, 0.045, 0.07]) * np.sin(2 * np.pi * random.uniform(4.5, 6.5) * seconds)
        tune += ndimage.gaussian_filter1d(random.normal(0, log_uniform(random, 0.004, 0.03), len(place)), 2)
        return self._spoken(place, 2**tune, 1, random.uniform(0.8, 2))

    def laughing(self, random: Random) -> Signal:
        """Bouts of calls on the talker's loudest vowels, which sink in pitch and level, with breath between them."""
        vowels, pitch, bouts = (
            np.argsort(self._envelope.sum(1) * self._is_voiced)[-60:],
            log_uniform(random, 120, 600),
            [],
        )
        for vowel in random.choice(vowels, 4):
            phase = np.arange(0, random.integers(3, 10), random.uniform(3.5, 7) / _FRAMES_PER_SECOND)
            phase += ndimage.gaussian_filter1d(random.normal(0, 0.3, len(phase)), 12)
            arch = np.sin(np.pi * (phase % 1) ** random.uniform(0.5, 1))[:, None]
            contour = random.normal(-0.04, 0.04) * phase + random.uniform(0, 0.3) * arch[:, 0]
            hertz = pitch * np.exp(random.normal(0, 0.15) + contour + random.normal(0, 0.02, len(phase)))
            gain = arch ** random.uniform(2, 8) + log_uniform(random, 0.03, 0.3)
            gain *= np.exp(-random.uniform(0, 0.3) * phase)[:, None]
            place = np.clip(vowel + random.uniform(-3, 3) * arch[:, 0], 0, len(self._envelope) - 1)
            bout = self._spoken(place, np.minimum(hertz, 900), gain, arch**2 * log_uniform(random, 0.1, 1))
            bouts.append(np.pad(bout, (0, int(random.uniform(0.1, 0.7) * RATE))))
        return np.concatenate(bouts)
