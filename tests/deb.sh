#!/bin/bash
# Builds the Debian package under a strict umask, holds it to lintian, and runs what is in it. `.ci/run` calls this.
set -euo pipefail
packaging/prerequisites.sh lintian
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

make all
rm -f out/*.deb
(umask 077 && make deb)
lintian --fail-on error,warning out/*.deb
test "$(dpkg-deb --field out/*.deb Installed-Size)" -gt 1000

dpkg-deb --extract out/*.deb "$work"
zcat "$work"/usr/share/doc/*/third-party-notices.gz >"$work/notices"
for notice in '^rustfft .*: MIT' '^clap .*: MIT' 'The RustFFT Developers' 'Permission is hereby granted'; do
    grep -q "$notice" "$work/notices" || { echo "FAILED: the notices lack '$notice'" && exit 1; }
done
GST_REGISTRY=$work/registry GST_PLUGIN_PATH=$work/usr/lib gst-inspect-1.0 speechacoustics | grep "Filename *$work/"
for command in clean-speech room-report; do
    "$work/usr/bin/$command" --version | grep "^$command [0-9]"
    zgrep -qF '\-\-mic' "$work/usr/share/man/man1/$command.1.gz" || { echo "FAILED: $command's manual" && exit 1; }
done
grep 'clean-speech --mic' "$work/usr/lib/systemd/user/clean-microphone.service"
dpkg-deb --field out/*.deb Depends Recommends | tr -d '\n' | grep 'libpulse0.*ffmpeg'
echo "ok: the package is sound"
