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
for command in "$work"/usr/bin/*; do
    "$command" --version
done
echo "ok: the package is sound"
