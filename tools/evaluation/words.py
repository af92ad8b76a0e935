"""Word error rates of OpenAI's `whisper-base`, in noise and in echoey rooms.

The talkers have no transcripts, so the reference is what the same model hears in their clean speech.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import jiwer
import numpy as np
from ctranslate2.converters import TransformersConverter
from faster_whisper import WhisperModel
from transformers import WhisperTokenizer

from tools.signals import basics
from tools.signals.basics import RATE, Random, Signal, load

from . import echoey, elements
from .conditions import real_noises

MODEL = "openai/whisper-base"
# Whisper hears 30 s at a time.
PASSAGE_S = 29
NOISY_SNRS_DB = (0, 5, 10)


def _passages(corpus: Path) -> list[Signal]:
    passages = [np.empty(0, np.float32)]
    for path in [*sorted(corpus.glob("rooms/speech/*")), *sorted(corpus.glob("voicebank/clean/*"))]:
        speech = 0.03 * basics.normalized(load(path))
        if len(passages[-1]) + len(speech) > PASSAGE_S * RATE:
            passages.append(speech)
        else:
            passages[-1] = np.concatenate([passages[-1], speech])
    return passages


def _conditions(corpus: Path, passages: list[Signal], random: Random) -> dict[str, list[Signal]]:
    noises, rooms = list(real_noises(corpus).values()), echoey.rooms(corpus)

    def noisy(number: int, speech: Signal, snrs_db: tuple[int, ...]) -> Signal:
        noise = basics.excerpt(random, noises[number % len(noises)], len(speech))
        return 0.03 * basics.normalized(speech + basics.at_snr(noise, speech, random.choice(snrs_db)))

    wet = (basics.convolved(speech, load(rooms[number % len(rooms)])) for number, speech in enumerate(passages))
    return {
        "Noise": [noisy(number, speech, NOISY_SNRS_DB) for number, speech in enumerate(passages)],
        "Echoey rooms": [noisy(number, speech, echoey.SNRS_DB) for number, speech in enumerate(wet)],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--element", action="append", help="a chain to score in place of the usual ones; may repeat")
    parser.add_argument("--takes", type=int, default=2, help="how often each passage is heard in each condition")
    parser.add_argument("--without-timestamps", action="store_true", help="in which Whisper may skip most of a passage")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        TransformersConverter(MODEL, copy_files=["tokenizer.json"]).convert(folder, force=True)
        model = WhisperModel(folder, compute_type="int8")
    normalize = WhisperTokenizer.from_pretrained(MODEL).normalize

    def heard(samples: Signal) -> str:
        decoding = {"beam_size": 1, "temperature": 0, "without_timestamps": options.without_timestamps}
        parts, _ = model.transcribe(samples, "en", **decoding)
        return str(normalize(" ".join(part.text for part in parts)))

    def errors(reference: str, samples: Signal) -> int:
        """At most all the words, since the model can fall into repeating itself."""
        found = jiwer.process_words(reference, heard(samples))
        return int(min(found.substitutions + found.deletions + found.insertions, len(reference.split())))

    passages = _passages(options.corpus)
    references = [heard(passage) for passage in passages] * options.takes
    words = sum(len(reference.split()) for reference in references)
    conditions = _conditions(options.corpus, passages * options.takes, np.random.default_rng(0))
    chains = elements.denoisers(["Unprocessed", *options.element] if options.element else None)
    elements.print_header("Condition", "Element", f"Errors in {words} words, %", "Change, and its standard error")
    for condition, sounds in conditions.items():
        counts = {}
        for name, chain in chains.items():
            outputs = (elements.denoised(chain, sound, RATE) for sound in sounds)
            counts[name] = 100 / words * np.array(list(map(errors, references, outputs)))
            change = counts[name] - counts["Unprocessed"]
            spread = change.std(ddof=1) * len(change) ** 0.5
            elements.print_row(condition, name, f"{counts[name].sum():.1f}", f"{change.sum():+.1f} ± {spread:.1f}")


if __name__ == "__main__":
    main()
