#!/usr/bin/python3
"""Print the licence notices of the crates that are linked into the plugin and the commands."""

import json
import os
import shlex
import subprocess
from collections import defaultdict
from pathlib import Path

NOTICE_NAMES = ("licen", "copying", "copyright", "notice", "unlicense")
HEADING = """The Rust standard library and the crates below are linked into this package.
The standard library is copyright The Rust Project Contributors, under MIT OR Apache-2.0."""


def cargo(*arguments: str) -> str:
    return subprocess.check_output([*shlex.split(os.environ.get("CARGO", "cargo")), *arguments, "--locked"], text=True)


def linked_crates() -> list[dict]:
    """The packages that the plugin and every workspace member with a program need at run time."""
    host = subprocess.check_output(["rustc", "--print=host-tuple"], text=True).strip()
    packages = json.loads(cargo("metadata", "--format-version=1", f"--filter-platform={host}"))["packages"]
    programs = [p for p in packages if not p["source"] and any("bin" in target["kind"] for target in p["targets"])]
    roots = [f"--package={package['name']}" for package in programs]
    tree = cargo(
        "tree", "--package=gst-plugin-speechacoustics", *roots, "--edges=normal,no-proc-macro", "--prefix=none"
    )
    used = {tuple(line.split()[:2]) for line in tree.splitlines()}
    return [p for p in packages if p["source"] and (p["name"], f"v{p['version']}") in used]


def main() -> None:
    print(HEADING, end="\n\n")
    crates_by_text = defaultdict(list)
    for crate in linked_crates():
        name = f"{crate['name']} {crate['version']}"
        print(f"{name}: {crate['license']}", *(f"    {author}" for author in crate["authors"]), sep="\n")
        for path in sorted(Path(crate["manifest_path"]).parent.iterdir()):
            if path.is_file() and path.name.lower().startswith(NOTICE_NAMES):
                crates_by_text[path.read_text(encoding="utf-8").strip()].append(name)
    for text, names in crates_by_text.items():
        print("", "=" * 79, *names, "-" * 79, text, sep="\n")


if __name__ == "__main__":
    main()
