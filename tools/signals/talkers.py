"""Synthetic talkers from eSpeak NG: the only speech that has no room in it at all."""

import io
import subprocess

import soundfile

from .basics import RATE, Random, Signal, resample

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
