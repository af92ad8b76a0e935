#!/bin/sh
# Makes sure of the system packages for a task: build, demo, test, arm, bench, python, deb or lintian.
# On Debian and Ubuntu it installs the missing ones. Elsewhere it names them.
set -eu
missing='' names=''

# need DEBIAN_PACKAGE WHAT_IT_IS CHECK...
need() {
    package=$1 name=$2
    shift 2
    "$@" >/dev/null 2>&1 || missing="$missing $package" names="$names\n  - $name ($package on Debian)"
}

need build-essential "a C compiler" cc --version
need pkg-config "pkg-config" pkg-config --version
need libgstreamer1.0-dev "GStreamer 1.20 or later, with headers" pkg-config --atleast-version=1.20 gstreamer-1.0
need libgstreamer-plugins-base1.0-dev "gst-plugins-base, with headers" pkg-config --exists gstreamer-audio-1.0
need gstreamer1.0-tools "GStreamer's command-line tools" gst-inspect-1.0 --version
need gstreamer1.0-plugins-base "gst-plugins-base" gst-inspect-1.0 --exists audioconvert
need gstreamer1.0-plugins-good "gst-plugins-good" gst-inspect-1.0 --exists wavenc
need libpulse-dev "PulseAudio's client library, with headers" pkg-config --atleast-version=13 libpulse
need ffmpeg "FFmpeg, with which clean-speech reads and writes files" ffprobe -version
need gstreamer1.0-libav "gst-libav, which decodes AAC and more" gst-inspect-1.0 --exists avdec_aac
case $1 in
demo | test | bench | python) need espeak-ng "eSpeak NG, which speaks the test signals" espeak-ng --version ;;
esac
case $1 in
test | bench) need gstreamer1.0-plugins-bad "gst-plugins-bad, for webrtcdsp" gst-inspect-1.0 --exists webrtcdsp ;;
esac
case $1 in
test)
    need pulseaudio-utils "pactl, pacat and parec" command -v pacat
    # A second sound server could take the place of a desktop's own. The tests use the kinds that are there.
    if [ "$(id -u)" = 0 ] || ! command -v pulseaudio >/dev/null || command -v pipewire-pulse >/dev/null; then
        need pipewire "PipeWire" command -v pipewire
        need pipewire-pulse "PipeWire's PulseAudio service" command -v pipewire-pulse
        need wireplumber "WirePlumber" command -v wireplumber
    fi
    [ "$(id -u)" != 0 ] || need pulseaudio "PulseAudio" command -v pulseaudio
    need python3-gi "PyGObject" /usr/bin/python3 -c "import gi"
    need gir1.2-gstreamer-1.0 "GStreamer's introspection data" /usr/bin/python3 -c "import gi; gi.require_version('Gst', '1.0')"
    ;;
deb)
    need dpkg-dev "Debian's packaging tools" dpkg-shlibdeps --version
    need help2man "help2man, which writes the manual pages" help2man --version
    need python3 "Python" /usr/bin/python3 --version
    ;;
arm)
    need espeak-ng "eSpeak NG, which speaks the test signals" espeak-ng --version
    need gcc-aarch64-linux-gnu "a linker for aarch64" aarch64-linux-gnu-gcc --version
    need libc6-dev-arm64-cross "the C library for aarch64" test -e /usr/aarch64-linux-gnu/include/stdint.h
    need qemu-user "QEMU's emulator for aarch64 programs" qemu-aarch64 --version
    need mmdebstrap "mmdebstrap, which unpacks Arm's GStreamer" mmdebstrap --version
    ;;
lintian)
    need lintian "lintian" lintian --version
    ;;
python)
    need python3-venv "Python 3.11 or later, with venv" python3 -c "import ensurepip"
    need python3-dev "Python's headers" python3 -c "import sysconfig; open(sysconfig.get_config_h_filename())"
    ;;
esac

if ! command -v "${CARGO:-cargo}" >/dev/null; then
    echo "Rust 1.100 or later is missing. Get it from https://rustup.rs" >&2
    exit 1
fi
[ -n "$missing" ] || exit 0
if ! command -v apt-get >/dev/null; then
    printf "Install these with your package manager, and try again:%b\n" "$names" >&2
    exit 1
fi
echo "Installing$missing"
sudo=$([ "$(id -u)" = 0 ] || echo sudo)
$sudo apt-get update
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-remove --no-install-recommends $missing
