"""Draw a recording before and after `lsfdenoise`."""

import argparse
from pathlib import Path

import numpy as np
import soundfile
from matplotlib.figure import Figure
from scipy import signal

from tools.signals.basics import load

from . import elements

RANGE_DB = 75


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--element", default="lsfdenoise")
    parser.add_argument("--top-khz", type=float, help="leave out what lies above this")
    options = parser.parse_args()
    rate = soundfile.info(options.recording).samplerate
    before = load(options.recording, rate)
    stft = signal.ShortTimeFFT(signal.windows.hann(rate // 32), rate // 200, rate)
    levels = [
        10 * np.log10(stft.spectrogram(sound) + 1e-20)
        for sound in (before, elements.denoised(options.element, before, rate))
    ]

    figure = Figure((10, 3.2), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, level, title in zip(panels, levels, ["Before", f"After {options.element}"], strict=True):
        extent = (0, len(before) / rate, 0, rate / 2000)
        image = axes.imshow(
            level - levels[0].max(), "magma", origin="lower", aspect="auto", extent=extent, vmin=-RANGE_DB, vmax=0
        )
        axes.set(title=title, xlabel="Time (s)", ylim=(0, options.top_khz))
    panels[0].set_ylabel("Frequency (kHz)")
    figure.colorbar(image, label="dB")
    figure.savefig(options.picture, dpi=100)


if __name__ == "__main__":
    main()
