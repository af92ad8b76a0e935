"""Score `t60analyzer` on a folder with a truth.csv.

Its columns are `file` and `t60`, and if known `snr_db` and `t60_125` to `t60_4000`, in seconds.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
import soundfile

from tools.signals.basics import Signal, load

from . import elements
from .elements import Message, print_header, print_row

METHODS = ["baseline", "dct", "octave", "learned"]
OCTAVES_HZ = [125, 250, 500, 1000, 2000, 4000]
# What a file with no estimate counts as.
MISSING_S = 0.5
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


def _octave(message: Message, hertz: float) -> float:
    """The mean of the listed thirds of an octave."""
    bands = zip(message.get("band-frequencies", []), message.get("band-t60", []), strict=True)
    times = [time for centre, time in bands if abs(np.log2(centre / hertz)) < 0.5]
    return float(np.mean(times)) if times else np.nan


def _field(messages: list[Message], name: str, missing: float = np.nan) -> Signal:
    return np.array([message.get(name, missing) for message in messages])


def _correlation(first: Signal, second: Signal) -> float:
    known = np.isfinite(first + second)
    return float(np.corrcoef(first[known], second[known])[0, 1])


def _fullband_row(name: str, messages: list[Message], truth: Signal, *more: object) -> None:
    estimates = _field(messages, "t60", MISSING_S)
    errors, valid = estimates - truth, f"{100 * _field(messages, 'valid').mean():.0f} %"
    print_row(name, valid, errors.mean(), f"{np.mean(errors**2):.4f}", _correlation(estimates, truth), *more)


def _print_bands(results: dict[str, list[Message]], truth: Signal) -> None:
    print_header("Median relative error", *(f"{hertz} Hz" for hertz in OCTAVES_HZ), "Listed", "Tilt correlation")
    for method, messages in results.items():
        bands = np.array([[_octave(message, hertz) for hertz in OCTAVES_HZ] for message in messages])
        tilt = _correlation(np.log(bands[:, 1] / bands[:, 5]), np.log(truth[:, 1] / truth[:, 5]))
        print_row(method, *np.nanmedian(abs(bands / truth - 1), 0), f"{100 * np.isfinite(bands).mean():.0f} %", tilt)
        print_row(
            f"{method}, flat copy of fullband",
            *np.nanmedian(abs(_field(messages, "t60")[:, None] / truth - 1), 0),
            "",
            "",
        )


def _print_intervals(messages: list[Message], truth: Signal) -> None:
    low, high, first = (_field(messages, name) for name in ["t60-low", "t60-high", "first"])
    print(f"The interval holds the truth for {100 * np.mean((low <= truth) & (truth <= high)):.1f} % of the files.")
    print(f"Its median ratio of high to low is {np.nanmedian(high / low):.2f}.")
    print(
        "The first estimate comes {:.1f} s into the median file, and by {:.1f} s in 95 %.".format(
            *np.nanpercentile(first, [50, 95])
        )
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--method", action="append", choices=METHODS, help="may repeat; all of them otherwise")
    parser.add_argument(
        "--channels",
        action="store_true",
        help="also score the default method at other rates and levels, and after codecs",
    )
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
        squares = (_field(messages, "t60", MISSING_S) - truth) ** 2
        _fullband_row(method, messages, truth, *(squares[snrs == snr].mean() for snr in levels))
    bands = np.stack([column(f"t60_{hertz}") for hertz in OCTAVES_HZ], 1)
    if np.isfinite(bands).any():
        print()
        _print_bands(results, bands)
    if "learned" in results:
        print()
        _print_intervals(results["learned"], truth)
    if options.channels:
        print()
        print_header("Channel", "Valid", "Bias, s", "MSE, s²", "Correlation", "Median change", "Largest change")
        plain = _field(results.get("learned") or analyze("t60analyzer"), "t60")
        for name, chain in CHANNELS.items():
            messages = analyze(f"{chain} ! t60analyzer")
            changes = np.nanpercentile(abs(_field(messages, "t60") / plain - 1), [50, 100])
            _fullband_row(name, messages, truth, *(f"{100 * change:.1f} %" for change in changes))


if __name__ == "__main__":
    main()
