"""The list of a built corpus's recordings."""

import json
import warnings
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.io import wavfile

from .screening import Purity

# Each origin has its own list in this folder, written once all its recordings are.
LISTS = "index"


@dataclass(frozen=True)
class Recording:
    path: Path
    """USE/KIND/ORIGIN/NAME.wav: mono, at 16 kHz if it is for training, and otherwise at its own rate."""
    seconds: float
    is_dry: bool
    purity: Purity | None
    """For speech: the median of its clips."""

    @property
    def origin(self) -> str:
        return self.path.parent.name

    @cached_property
    def samples(self) -> NDArray[np.number]:
        """Mapped from the file, at any scale, so that all runs share one copy and start at once."""
        with warnings.catch_warnings(action="ignore", category=wavfile.WavFileWarning):
            return np.asarray(wavfile.read(self.path, mmap=True)[1])


@cache
def recordings(corpus: Path, use: str, kind: str) -> list[Recording]:
    rows = [row for path in sorted(corpus.glob(f"{LISTS}/*.json")) for row in json.loads(path.read_text())]
    found = [
        Recording(corpus / row["path"], row["seconds"], row["dry"], row["purity"] and Purity(*row["purity"]))
        for row in rows
        if row["path"].startswith(f"{use}/{kind}/")
    ]
    if not found:
        raise SystemExit(f"{corpus} has no {kind} to {use} on: `python -m tools.corpus.build` makes a corpus")
    return found
