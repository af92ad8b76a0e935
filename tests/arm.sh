#!/bin/sh
# Builds for aarch64, and runs the signal-processing tests there under qemu-user. It is for Debian on x86-64.
set -eu
cd "$(dirname "$0")/.."
target=aarch64-unknown-linux-gnu
root=$(realpath -m "${CARGO_TARGET_DIR:-target}/arm-root")

if [ ! -d "$(rustc --print target-libdir --target $target)" ]; then
    echo "Rust lacks $target. Run 'rustup target add $target', or use conda-forge's rust and rust-std-$target, 1.100 or later." >&2
    exit 1
fi
# Arm's GStreamer is unpacked into a folder, which leaves the system's packages alone.
if [ ! -e "$root/ready" ]; then
    rm -rf "$root" && mkdir -p "$root"
    mmdebstrap --variant=extract --architectures=arm64 \
        --include=libgstreamer-plugins-base1.0-dev,gstreamer1.0-plugins-base,gstreamer1.0-plugins-good \
        "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$root"
    touch "$root/ready"
fi

libraries=$root/usr/lib/aarch64-linux-gnu
export PKG_CONFIG_SYSROOT_DIR_aarch64_unknown_linux_gnu="$root"
export PKG_CONFIG_LIBDIR_aarch64_unknown_linux_gnu="$libraries/pkgconfig:$root/usr/share/pkgconfig"
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUSTFLAGS="-Clink-arg=--sysroot=$root"
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L $root"
# The emulator cannot start GStreamer's Arm helper for scanning plugins.
export GST_REGISTRY_FORK=no GST_REGISTRY="$root/registry.bin" GST_PLUGIN_SYSTEM_PATH="$libraries/gstreamer-1.0"
"${CARGO:-cargo}" test --release --locked --target $target --features train --no-fail-fast \
    --lib --test library --test reference_output --test rooms
