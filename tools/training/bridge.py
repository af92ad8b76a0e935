"""The plugin's own feature code and sizes, through `tools/bridge`, which importing this builds."""

import importlib.util
import subprocess
from pathlib import Path
from types import ModuleType

import numpy as np

from tools.signals.basics import Signal

ROOT = Path(__file__).parents[2]


def _library() -> ModuleType:
    build = ["cargo", "build", "--quiet", "--release", "--workspace", "--lib", "--target-dir", "target"]
    subprocess.run(build, cwd=ROOT, check=True)
    spec = importlib.util.spec_from_file_location("training_bridge", ROOT / "target/release/libtraining_bridge.so")
    assert spec and spec.loader
    library = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(library)
    return library


_LIBRARY = _library()
denoiser, meter, t60, gru = _LIBRARY.denoiser, _LIBRARY.meter, _LIBRARY.t60, _LIBRARY.gru


def rows(network: ModuleType, *signals: Signal, settings: tuple[float, ...] = ()) -> Signal:
    """What `network`, such as `denoiser`, is given for each frame. Its file in `tools/bridge` has the layout."""
    values = network.rows(*(np.ascontiguousarray(samples, np.float32) for samples in signals), *settings)
    return np.frombuffer(values, np.float32).reshape(-1, network.WIDTH)


def cleaned(samples: Signal, attenuation_db: float) -> Signal:
    """What the shipped denoiser leaves of `samples`."""
    return np.frombuffer(denoiser.cleaned(np.ascontiguousarray(samples, np.float32), attenuation_db), np.float32)
