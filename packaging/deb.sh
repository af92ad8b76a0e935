#!/bin/sh
# Packs the plugin and room-report into out/. `make deb` calls this.
set -eu
name=gstreamer1.0-speechacoustics
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tree=$work/debian/$name

make --no-print-directory install PREFIX=/usr DESTDIR="$tree"
install -Dm644 LICENSE "$tree/usr/share/doc/$name/copyright"
cp -r README.md docs "$tree/usr/share/doc/$name/"
mkdir -p out "$tree/DEBIAN"
touch "$work/debian/control"
libraries=$(cd "$work" && find "$tree/usr/bin" "$tree/usr/lib" -type f -exec dpkg-shlibdeps -O {} + | cut -d= -f2-)

cat >"$tree/DEBIAN/control" <<EOF
Package: $name
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEBFULLNAME:-The gst-plugin-speechacoustics developers}${DEBEMAIL:+ <$DEBEMAIL>}
Section: sound
Priority: optional
Depends: $libraries, gstreamer1.0-plugins-base, gstreamer1.0-plugins-good
Recommends: gstreamer1.0-tools, gstreamer1.0-libav
Description: GStreamer elements that denoise speech and estimate reverberation time
 lsfdenoise removes background noise from speech. t60analyzer blindly estimates
 a room's reverberation time. room-report uses both to judge a room for speech.
EOF
dpkg-deb --root-owner-group --build "$tree" out
