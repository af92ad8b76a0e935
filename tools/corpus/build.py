"""Build the training and test sets that sources.toml lists. Origins that are already built are kept."""

import argparse
import io
import json
import re
import shutil
import tomllib
import zlib
from collections import defaultdict
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr
from G722 import G722

from tools.signals.basics import RATE, Signal, active_power

from . import origins
from .index import LISTS
from .origins import Origin
from .screening import MIN_SPAN_DB, purity

MANIFEST = Path(__file__).with_name("sources.toml")
MIN_SPEECH_S = 8
Set = dict[str, Any]


def _decoded(path: str, content: bytes) -> tuple[Signal, int]:
    """The first channel, and its rate."""
    if path.endswith(".g722"):
        return np.array(G722(RATE, 64_000).decode(content), np.float32) / 32768, RATE
    samples, rate = soundfile.read(io.BytesIO(content), always_2d=True, dtype="float32")
    return samples[:, 0], rate


def _write(path: Path, chosen: Set, files: list[tuple[str, bytes]]) -> dict[str, Any] | None:
    """Joins `files` into one recording, and returns its row of the index, unless too little is left."""
    decoded = [_decoded(*file) for file in sorted(files)]
    rate = RATE if chosen["use"] == "train" else decoded[0][1]
    clips = [soxr.resample(samples, own_rate, rate) for samples, own_rate in decoded if samples.any()]
    is_dry, median = chosen.get("dry", False), None
    if (chosen["use"], chosen["kind"]) == ("train", "speech"):
        judged = [(clip, own) for clip in clips if (own := purity(clip)).span_db >= MIN_SPAN_DB or is_dry]
        clips = [clip / np.float32(active_power(clip) ** 0.5) for clip, _ in judged]
        if sum(map(len, clips)) < MIN_SPEECH_S * rate:
            return None
        median = np.median([astuple(own) for _, own in judged], 0).round(1).tolist()
    if not clips:
        return None
    samples = np.trim_zeros(np.concatenate(clips))
    path.parent.mkdir(parents=True, exist_ok=True)
    # A response's tail lies far under its peak.
    soundfile.write(path, samples * (0.99 / np.abs(samples).max()), rate, "FLOAT" if chosen["kind"] == "room" else None)
    return {"seconds": len(samples) / rate, "dry": is_dry, "purity": median}


def build(name: str, origin: Origin, corpus: Path, downloads: Path, recordings: Path) -> list[dict[str, Any]]:
    """Writes the recordings of one origin, and returns their rows of the index."""
    if "sets" not in origin:
        shutil.copytree(recordings / origin["folder"], corpus / name, copy_function=shutil.copyfile, dirs_exist_ok=True)
        return []
    lists = {
        chosen["listed_in"]: set(content.decode().split())
        for chosen in origin["sets"]
        if "listed_in" in chosen
        for _, content in origins.files(origin, downloads, recordings, chosen["listed_in"].__eq__)
    }

    def place(path: str) -> tuple[int, str] | None:
        """The set that takes `path`, and the name of the recording that it is part of."""
        if "without" in origin and re.search(origin["without"], path):
            return None
        for number, chosen in enumerate(origin["sets"]):
            match = re.fullmatch(chosen["match"], path)
            if match and ("listed_in" not in chosen or path in lists[chosen["listed_in"]]):
                return number, re.sub(r"\W+", "-", "-".join(match.groups())).strip("-")
        return None

    groups, rows = defaultdict(list), []
    for path, content in origins.files(origin, downloads, recordings, lambda path: place(path) is not None):
        if found := place(path):
            groups[found].append((path, content))
    for (number, stem), files in sorted(groups.items()):
        chosen = origin["sets"][number]
        path = f"{chosen['use']}/{chosen['kind']}/{name}/{stem}.wav"
        if row := _write(corpus / path, chosen, files):
            rows.append({"path": path, **row})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder to build it in")
    parser.add_argument(
        "--downloads",
        type=Path,
        default=Path("out/downloads"),
        help="where repositories (OWNER+NAME) and packages (NAME_*.deb) are kept; copies put there are not fetched",
    )
    parser.add_argument("--recordings", type=Path, default=Path("recordings"), help="holds each origin's `folder`")
    parser.add_argument("--partial", action="store_true", help="leave out the origins that --recordings lacks")
    options = parser.parse_args()
    manifest = tomllib.loads(MANIFEST.read_text())
    for name, origin in list(manifest.items()):
        if "folder" in origin and not (folder := options.recordings / origin["folder"]).is_dir():
            if not options.partial:
                parser.error(f"{name} ({origin['made_by']}) must be in {folder}; --partial builds the rest without it")
            del manifest[name]
    (options.corpus / LISTS).mkdir(parents=True, exist_ok=True)
    options.downloads.mkdir(parents=True, exist_ok=True)
    credits = ["| Recordings | Made by | Terms |", "|---|---|---|"]
    for name, origin in manifest.items():
        # An origin is built again when its table changes.
        listing = options.corpus / LISTS / f"{name}.{zlib.crc32(repr(origin).encode()):08x}.json"
        if not listing.exists():
            for stale in listing.parent.glob(f"{name}.*"):
                stale.unlink()
            rows = build(name, origin, options.corpus, options.downloads, options.recordings)
            listing.write_text(json.dumps(rows, indent=1))
            print(f"{name}: {len(rows)} recordings, {sum(row['seconds'] for row in rows) / 3600:.2f} h", flush=True)
        credits.append(f"| {name} | {origin['made_by']} | {origin['terms']} |")
    (options.corpus / "CREDITS.md").write_text("\n".join(credits) + "\n")


if __name__ == "__main__":
    main()
