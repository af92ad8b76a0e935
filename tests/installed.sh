#!/bin/bash
# Installs the plugin into an empty home folder, and runs every example and recipe against it there.
# `make test` calls this.
set -euo pipefail
root=$PWD built=$(realpath "${1:?usage: installed.sh FOLDER-OF-THE-BUILT-EXAMPLES}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset GST_PLUGIN_PATH GST_PLUGIN_PATH_1_0 XDG_DATA_HOME XDG_CACHE_HOME PREFIX DESTDIR MAKEFLAGS
export RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup} CARGO_HOME=${CARGO_HOME:-$HOME/.cargo}
export HOME=$work/home

# Runs a command, and looks for a pattern in what it prints.
expect() {
    local pattern=$1
    shift
    if ! timeout 120 "$@" >"$work/log" 2>&1 || ! grep -Eq "$pattern" "$work/log"; then
        cat "$work/log"
        echo "FAILED: '$pattern' from $*"
        exit 1
    fi
    echo "ok: ${1##*/} shows '$pattern'"
}

expect "Installed" make --no-print-directory install
cd "$work"
t60='T60 +0\.[5-7][0-9] s'
expect "$HOME/.*libgstspeechacoustics" gst-inspect-1.0 speechacoustics
expect "Final +$t60" "$built/demo"
expect "Final +$t60" "$built/demo" out/noisy.wav
expect "$t60" "$HOME/.local/bin/room-report" out/noisy.wav
"$HOME/.local/bin/clean-speech" out/noisy.wav --output clean.flac
expect "clean.flac \(15\.0 s\)" "$HOME/.local/bin/room-report" clean.flac
expect "$t60; 100 Hz" "$root/examples/messages.py" out/noisy.wav
# shellcheck disable=SC2046
cc -Wall -Werror "$root/examples/messages.c" $(pkg-config --cflags --libs gstreamer-1.0) -o messages
expect "$t60; 100 Hz" ./messages out/noisy.wav
expect "$t60" "$built/meter" "filesrc location=out/noisy.wav ! wavparse"
for rate in 16000 44100 48000; do
    expect " -2[4-6] dBFS" "$built/meter" \
        "audiotestsrc is-live=true wave=white-noise volume=0.1 num-buffers=20 ! audio/x-raw,rate=$rate"
done
"$root/tests/recipes.py"
expect "film.webm \(1\.0 s\)" "$HOME/.local/bin/room-report" film.webm
"$HOME/.local/bin/clean-speech" film.webm --output clean.webm
expect "clean.webm \(1\.0 s\)" "$HOME/.local/bin/room-report" clean.webm

for chain in "t60analyzer ! lsfdenoise" "t60analyzer method=dct ! lsfdenoise method=lsf"; do
    # The tracer announces the format of its records, which shows that it is running.
    # shellcheck disable=SC2086
    GST_TRACERS=leaks GST_DEBUG=GST_TRACER:7 expect "object-alive" gst-launch-1.0 filesrc location=out/noisy.wav ! wavparse \
        ! $chain post-messages=true audio-level-meta=true ! fakesink
    if grep 'object-alive, type-name=(string)[A-Z]' "$work/log"; then
        echo "FAILED: $chain leaks"
        exit 1
    fi
done

make --silent -C "$root" uninstall
test -z "$(find "$HOME/.local" -type f)"
echo "ok: uninstall leaves nothing"
