"""Score what `lsfdenoise` says of its input: the voice flag, the probability of voice, and the noise's level."""

import argparse
from pathlib import Path

import numpy as np

from tools.signals import basics, microphone
from tools.signals.basics import RATE, Signal, load

from . import elements
from .elements import print_header, print_row
from .levels import decibels, voice_levels
from .scenes import faded_in, held_out, held_out_talkers, looped

NOISE_S = 30
PROMPT_S = 0.06
SNRS_DB = [0, 10, 20, 30, 40]
# Most talkers' recordings rumble under this, about 33 dB down. That is noise, but not the noise that is added.
RUMBLE_HZ = 100


def _flag_times(messages: list[elements.Message], has_voice: bool) -> list[float]:
    return [message["stream-time"] / 1e9 for message in messages if message.get("stream-has-voice") == has_voice]


def _noise_alone(chain: str, path: Path) -> tuple[float, int]:
    """The share of messages that claim a voice, and how often the flag comes on."""
    messages = elements.run(f"{chain} post-messages=true voice-detection=true", faded_in(looped(path, NOISE_S)), RATE)[
        1
    ]
    claims = [message["voice-probability"] > 0.5 for message in messages if "voice-probability" in message]
    return float(np.mean(claims)), len(_flag_times(messages, True))


def _delay_s(chain: str, path: Path) -> float:
    """From the first 10 ms within 25 dB of the clean utterance's loudest, until the flag is on."""
    loudness = voice_levels(load(path.parents[1] / "clean" / path.name), 0.01)
    onset = np.argmax(loudness > loudness.max() - 25) / 100
    messages = elements.run(f"{chain} voice-detection=true", load(path), RATE)[1]
    spans = zip(_flag_times(messages, True), [*_flag_times(messages, False), np.inf], strict=False)
    return float(next((max(start - onset, 0) for start, end in spans if end > onset), np.inf))


def _level_error_db(chain: str, speech: Signal, room: Path, noise_path: Path, snr_db: float) -> float:
    wet = basics.convolved(np.pad(speech, (RATE // 2, 0)), load(room))
    noise = basics.at_snr(looped(noise_path, len(wet) / RATE + 1)[: len(wet)], wet, snr_db)
    noisy = wet + noise
    scale = 0.5 / np.abs(noisy).max()
    message = elements.run(f"{chain} post-messages=true interval=0", noisy * scale, RATE)[1][-1]
    return float(message["noise-level"] - decibels(np.var(noise * scale)))


def _print_levels(chain: str, corpus: Path) -> None:
    noises = [*sorted(corpus.glob("rooms/noise/*")) * 6, *held_out(corpus, "noise", 5)]
    recorded, rooms = held_out_talkers(corpus), sorted(corpus.glob("rooms/rir/*"))
    filtered = [microphone.band_limited(talker, RUMBLE_HZ, RATE / 2) for talker in recorded]
    print_header("`noise-level`: median error; within 3 dB", "Talkers as recorded", "Without their rumble")
    for snr_db in SNRS_DB:
        cells = []
        for talkers in (recorded, filtered):
            jobs = ((chain, talkers[n % len(talkers)], rooms[2 * n], noise, snr_db) for n, noise in enumerate(noises))
            errors = np.array(elements.in_parallel(_level_error_db, jobs))
            cells.append(f"{np.median(errors):+.1f} dB; {100 * np.mean(abs(errors) <= 3):.0f} %")
        print_row(f"At {snr_db} dB SNR", *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--element", default="lsfdenoise")
    options = parser.parse_args()
    chain, corpus = options.element, options.corpus
    noises = held_out(corpus, "noise")
    print_header("Check", f"`{chain}`")
    claims, onsets = np.array(elements.in_parallel(_noise_alone, ((chain, path) for path in noises))).T
    print_row("Noise alone: messages that claim a voice", f"{100 * claims.mean():.1f} %")
    print_row("Noise alone: times a minute that the flag comes on", f"{onsets.mean() * 60 / NOISE_S:.2f}")
    print_row("Noises for which it never does", f"{100 * np.mean(onsets == 0):.0f} %")
    delays = np.array(elements.in_parallel(_delay_s, ((chain, path) for path in corpus.glob("voicebank/noisy/*"))))
    print_row(
        "Noisy utterances that it catches / within 60 ms",
        f"{100 * np.mean(np.isfinite(delays)):.1f} / {100 * np.mean(delays <= PROMPT_S + 1e-6):.1f} %",
    )
    print()
    _print_levels(chain, corpus)


if __name__ == "__main__":
    main()
