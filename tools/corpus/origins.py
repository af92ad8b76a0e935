"""Reads the files of an origin in `sources.toml`, and first fetches it if there is no copy."""

import subprocess
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Origin = dict[str, Any]
Files = Iterator[tuple[str, bytes]]
Wanted = Callable[[str], bool]


def _repository(origin: Origin, downloads: Path, is_wanted: Wanted) -> Files:
    name, commit = origin["github"], origin["commit"]
    copy = downloads / name.replace("/", "+")
    git = ["git", "-C", str(copy)]
    if not copy.exists():
        subprocess.run(["git", "init", "--quiet", "--bare", copy], check=True)
    if subprocess.run([*git, "cat-file", "-e", commit], capture_output=True, check=False).returncode:
        subprocess.run([*git, "fetch", "--depth=1", f"https://github.com/{name}", commit], check=True)
    listing = subprocess.check_output([*git, "ls-tree", "-rz", commit], text=True)
    with subprocess.Popen([*git, "cat-file", "--batch"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        assert reader.stdin and reader.stdout
        for details, path in (entry.split("\t") for entry in listing.split("\0")[:-1]):
            if is_wanted(path):
                reader.stdin.write(f"{details.split()[2]}\n".encode())
                reader.stdin.flush()
                size = reader.stdout.readline().split()[-1]
                if size == b"missing":
                    print(f"{copy} lacks {path}")
                else:
                    yield path, reader.stdout.read(int(size) + 1)[:-1]


def _package(name: str, downloads: Path, is_wanted: Wanted) -> Files:
    if not any(downloads.glob(f"{name}_*.deb")):
        subprocess.run(["apt-get", "download", name], cwd=downloads, check=True)
    command = ["dpkg-deb", "--fsys-tarfile", str(max(downloads.glob(f"{name}_*.deb")))]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as reader, tarfile.open(None, "r|", reader.stdout) as files:
        for member in files:
            if member.isfile() and is_wanted(member.name) and (content := files.extractfile(member)):
                yield member.name, content.read()


def files(origin: Origin, downloads: Path, recordings: Path, is_wanted: Wanted) -> Files:
    """The path and content of each wanted file."""
    if "github" in origin:
        yield from _repository(origin, downloads, is_wanted)
    for package in origin.get("debian", []):
        yield from _package(package, downloads, is_wanted)
    if "folder" in origin:
        folder = recordings / origin["folder"]
        for path in sorted(folder.rglob("*")):
            if path.is_file() and is_wanted(name := path.relative_to(folder).as_posix()):
                yield name, path.read_bytes()
