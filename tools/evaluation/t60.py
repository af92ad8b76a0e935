"""Score `t60analyzer` on a folder with a truth.csv.

Its columns are `file` and `t60`, and if known `snr_db`, `t60_125` to `t60_4000`, `t60_mid`, `c50`, `drr` and `sti`.
"""

import argparse
import csv
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from tools.signals.basics import Signal, load

from . import elements
from .elements import Message, print_header, print_row

METHODS = ["baseline", "dct", "octave", "learned"]
OCTAVES_HZ = [125, 250, 500, 1000, 2000, 4000]
# What a file with no estimate counts as.
MISSING_S = 0.5
RANGES_S = [0, 0.35, 0.6, 1, np.inf]
# Things that happen to sound on its way, which should change the answer little.
CHANNELS = {
    "48 kHz": "audio/x-raw,rate=48000",
    "44.1 kHz": "audio/x-raw,rate=44100",
    "22.05 kHz": "audio/x-raw,rate=22050",
    "40 dB quieter": "volume volume=0.01",
    "Telephone": "audiocheblimit mode=high-pass cutoff=300 ! audiocheblimit cutoff=3400 poles=8 ! audioresample "
    "! audio/x-raw,rate=8000 ! audioconvert ! mulawenc ! mulawdec",
    "Opus at 24 kbit/s": "opusenc bitrate=24000 audio-type=voice ! opusdec",
}


def _analyze(chain: str, path: Path) -> Message:
    """The final message, and the time of the first valid one."""
    rate = soundfile.info(path).samplerate
    messages = elements.run(f"{chain} interval=100000000", load(path, rate), rate)[1]
    ends = ((message["timestamp"] + message["duration"]) / 1e9 for message in messages if message["valid"])
    return messages[-1] | {"first": next(ends, np.nan)}


def _octave(message: Message, hertz: float, name: str = "band-t60") -> float:
    """The mean of the listed thirds of an octave."""
    bands = zip(message.get("band-frequencies", []), message.get(name, []), strict=False)
    times = [time for centre, time in bands if abs(np.log2(centre / hertz)) < 0.5]
    return float(np.mean(times)) if times else np.nan


def field(messages: list[Message], name: str, missing: float = np.nan) -> Signal:
    return np.array([message.get(name, missing) for message in messages])


def holds(messages: list[Message], name: str, truth: Signal) -> Signal:
    """For each message: 1 if the interval of `name` holds the truth, 0 if not, and NaN if either is missing."""
    low, high = field(messages, f"{name}-low"), field(messages, f"{name}-high")
    return np.where(np.isfinite(low + truth), (low <= truth) & (truth <= high), np.nan)


def percent(flags: NDArray[Any]) -> str:
    return f"{100 * np.nanmean(flags):.1f} %"


def _correlation(first: Signal, second: Signal) -> float:
    known = np.isfinite(first + second)
    return float(np.corrcoef(first[known], second[known])[0, 1])


def _fullband_row(name: str, messages: list[Message], truth: Signal, *more: object) -> None:
    estimates = field(messages, "t60", MISSING_S)
    errors, valid = estimates - truth, percent(field(messages, "valid"))
    print_row(name, valid, errors.mean(), f"{np.mean(errors**2):.4f}", _correlation(estimates, truth), *more)


def _print_bands(results: dict[str, list[Message]], truth: Signal) -> None:
    print_header("Median relative error", *(f"{hertz} Hz" for hertz in OCTAVES_HZ), "Listed", "Tilt correlation")
    for method, messages in results.items():
        bands = np.array([[_octave(message, hertz) for hertz in OCTAVES_HZ] for message in messages])
        tilt = _correlation(np.log(bands[:, 1] / bands[:, 5]), np.log(truth[:, 1] / truth[:, 5]))
        print_row(method, *np.nanmedian(abs(bands / truth - 1), 0), percent(np.isfinite(bands)), tilt)
        print_row(
            f"{method}, flat copy of fullband",
            *np.nanmedian(abs(field(messages, "t60")[:, None] / truth - 1), 0),
            "",
            "",
        )


def _print_intervals(messages: list[Message], column: Callable[[str], Signal]) -> None:
    octaves = {f"t60_{hertz}": hertz for hertz in OCTAVES_HZ}
    ends = ["", "-low", "-high"]
    messages = [
        message
        | {name + end: _octave(message, hertz, "band-t60" + end) for name, hertz in octaves.items() for end in ends}
        for message in messages
    ]
    truths = {name: column(name.replace("-", "_")) for name in ["t60", "t60-mid", "c50", "drr", "sti", *octaves]}
    if np.isnan(truths["t60-mid"]).all():
        truths["t60-mid"] = (truths["t60_500"] + truths["t60_1000"]) / 2
    print_header("Figure", "Bias", "Mean absolute error", "That of a constant", "Interval holds", "Median width")
    for name, truth in truths.items():
        if np.isfinite(errors := field(messages, name) - truth).any():
            scores = map(np.nanmean, [errors, abs(errors), abs(truth - np.nanmedian(truth))])
            width = np.nanmedian(field(messages, f"{name}-high") - field(messages, f"{name}-low"))
            print_row(name, *scores, percent(holds(messages, name, truth)), width)

    print()
    truth, snrs = truths["t60"], column("snr_db")
    groups = {"All": truth > 0} | {f"At {snr:g} dB": snrs == snr for snr in np.unique(snrs[np.isfinite(snrs)])}
    groups |= {f"{low} to {high} s": (low <= truth) & (truth < high) for low, high in pairwise(RANGES_S)}
    held, shares = holds(messages, "t60", truth), field(messages, "t60") / truth
    ratios = field(messages, "t60-high") / field(messages, "t60-low")
    print_header("T60", "Files", "Median over the truth", "Interval holds", "Median ratio of its ends")
    for name, chosen in groups.items():
        if chosen.any():
            print_row(
                name, chosen.sum(), np.nanmedian(shares[chosen]), percent(held[chosen]), np.nanmedian(ratios[chosen])
            )
    firsts = np.nanpercentile(field(messages, "first"), [50, 95])
    print("\nThe first estimate comes {:.1f} s into the median file, and by {:.1f} s in 95 %.".format(*firsts))


def _print_worst(messages: list[Message], rows: list[dict[str, str]], truth: Signal, count: int) -> None:
    print_header("File", "Noise", "Truth", "T60", "Low", "High", "Reason")
    for index in np.argsort(-abs(field(messages, "t60", MISSING_S) - truth))[:count]:
        cells = (messages[index].get(name, "") for name in ["t60", "t60-low", "t60-high", "reason"])
        print_row(rows[index]["file"], rows[index].get("noise", ""), truth[index], *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--method", action="append", choices=METHODS, help="may repeat; all of them otherwise")
    parser.add_argument(
        "--channels",
        action="store_true",
        help="also score the default method at other rates and levels, and after codecs",
    )
    parser.add_argument("--worst", type=int, default=0, metavar="COUNT", help="list the files that it misses by most")
    options = parser.parse_args()
    with (options.folder / "truth.csv").open(encoding="utf-8-sig", newline="") as file:
        lines = [[cell.strip() for cell in line] for line in csv.reader(file) if "".join(line).strip()]
    rows = [dict(zip(map(str.lower, lines[0]), line, strict=False)) for line in lines[1:]]
    if not rows or not {"file", "t60"} <= rows[0].keys():
        parser.error("truth.csv needs a first line with the comma-separated columns `file` and `t60`, and some rows")

    def column(name: str) -> Signal:
        try:
            return np.array([float(row.get(name) or "nan") for row in rows])
        except ValueError as error:
            parser.error(f"truth.csv, column {name}: {error}")

    def analyze(chain: str) -> list[Message]:
        return elements.in_parallel(_analyze, ((chain, options.folder / row["file"]) for row in rows))

    truth, snrs = column("t60"), column("snr_db")
    if np.isnan(truth).any():
        parser.error(f"truth.csv has no t60 for {rows[np.argmax(np.isnan(truth))]['file']}")
    results = {method: analyze(f"t60analyzer method={method}") for method in options.method or METHODS}
    levels = np.unique(snrs[np.isfinite(snrs)])
    print_header("Method", "Valid", "Bias, s", "MSE, s²", "Correlation", *(f"MSE at {snr:g} dB" for snr in levels))
    for method, messages in results.items():
        squares = (field(messages, "t60", MISSING_S) - truth) ** 2
        _fullband_row(method, messages, truth, *(squares[snrs == snr].mean() for snr in levels))
    bands = np.stack([column(f"t60_{hertz}") for hertz in OCTAVES_HZ], 1)
    if np.isfinite(bands).any():
        print()
        _print_bands(results, bands)
    if "learned" in results:
        print()
        _print_intervals(results["learned"], column)
        if options.worst:
            print()
            _print_worst(results["learned"], rows, truth, options.worst)
    if options.channels:
        print()
        print_header("Channel", "Valid", "Bias, s", "MSE, s²", "Correlation", "Median change", "Largest change")
        plain = field(results.get("learned") or analyze("t60analyzer"), "t60")
        for name, chain in CHANNELS.items():
            messages = analyze(f"{chain} ! t60analyzer")
            changes = np.nanpercentile(abs(field(messages, "t60") / plain - 1), [50, 100])
            _fullband_row(name, messages, truth, *(f"{100 * change:.1f} %" for change in changes))


if __name__ == "__main__":
    main()
