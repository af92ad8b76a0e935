"""Score denoisers on folders of recordings, each with clean/NAME and noisy/NAME."""

import argparse
from pathlib import Path

import numpy as np
import soundfile

from tools.signals.basics import RATE, load, resample

from . import elements
from .scores import opinion, quality


def _score(chain: str, path: Path, with_opinion: bool) -> dict[str, float]:
    rate = soundfile.info(path).samplerate
    output = resample(elements.denoised(chain, load(path, rate), rate), rate, RATE)
    clean = load(path.parents[1] / "clean" / path.name)
    return quality(clean, output, rate) | ({"DNSMOS": opinion(output)} if with_opinion else {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--element", action="append", help="a chain to score in place of the usual ones; may repeat")
    parser.add_argument("--dnsmos", action="store_true", help="add the overall DNSMOS P.835 score, which is slow")
    options = parser.parse_args()
    elements.print_header("Set", "Element", "PESQ", "STOI", "SI-SDR", *["DNSMOS"] * options.dnsmos)
    for folder in options.folders:
        paths = sorted(folder.glob("noisy/*"))
        if not paths:
            parser.error(f"{folder} has no noisy/ recordings")
        for name, chain in elements.denoisers(options.element).items():
            scores = elements.in_parallel(_score, ((chain, path, options.dnsmos) for path in paths))
            elements.print_row(folder.name, name, *np.mean([list(score.values()) for score in scores], 0))


if __name__ == "__main__":
    main()
