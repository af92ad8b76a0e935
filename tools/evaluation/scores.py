"""Measures of speech quality, for signals at 16 kHz."""

import numpy as np
from pesq import pesq
from pystoi import stoi

from tools.signals.basics import RATE, Signal, resample

TELEPHONE_RATE, FULL_RATE = 8000, 48_000


def si_sdr(clean: Signal, processed: Signal) -> float:
    clean, processed = clean - clean.mean(), processed - processed.mean()
    target = clean * (np.dot(clean, processed) / np.dot(clean, clean))
    return float(10 * np.log10(np.sum(target**2) / (np.sum((processed - target) ** 2) + 1e-20)))


def quality(clean: Signal, processed: Signal, recorded_rate: int = RATE) -> dict[str, float]:
    """PESQ, STOI and SI-SDR in dB. PESQ is wideband unless the recording was a telephone's."""
    rate, mode = (TELEPHONE_RATE, "nb") if recorded_rate == TELEPHONE_RATE else (RATE, "wb")
    return {
        "PESQ": float(pesq(rate, resample(clean, RATE, rate), resample(processed, RATE, rate), mode)),
        "STOI": float(stoi(clean, processed, RATE)),
        "SI-SDR": si_sdr(clean, processed),
    }


def opinion(samples: Signal) -> float:
    """The overall DNSMOS P.835 score, which needs no clean reference."""
    from speechmos import dnsmos  # It takes seconds to import, and most runs do without it.

    return float(dnsmos.run(np.clip(samples, -1, 1), RATE)["ovrl_mos"])
