"""Made talkers: eSpeak NG's, the only speech that has no room in it at all, and whisperers."""

import io
import subprocess

import numpy as np
import soundfile
from scipy import fft, ndimage

from .basics import RATE, Random, Signal, resample, white

_LANGUAGES = ["en", "en-us", "de", "es", "fr", "it", "pl"]
_VARIANTS = ["", "", "+m1", "+m3", "+m7", "+f1", "+f2", "+f3", "+f4"]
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
