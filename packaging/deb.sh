#!/bin/sh
# Packs all that `make install` installs into out/. `make deb` calls this.
set -eu
umask 022
name=gstreamer1.0-speechacoustics
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
address=${DEBEMAIL:-$(git config user.email || echo "$(id -un)@$(uname -n)")}
maintainer="${DEBFULLNAME:-The gst-plugin-speechacoustics developers} <$address>"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tree=$work/debian/$name
docs=$tree/usr/share/doc/$name manuals=$tree/usr/share/man/man1

make --no-print-directory install PREFIX=/usr DESTDIR="$tree"
mkdir -p out "$tree/DEBIAN" "$docs" "$manuals"
find "$tree/usr/bin" "$tree/usr/lib" -type f -exec strip --strip-unneeded --remove-section=.comment {} +
for command in "$tree"/usr/bin/*; do
    help2man --no-info --source="$name $version" --name="$("$command" -h | sed -n 1p)" \
        --output="$manuals/${command##*/}.1" "$command"
done

install -D -t "$tree/usr/lib/systemd/user" commands/clean-microphone.service -m 644
cp -r ./*.md docs "$docs/"
cat LICENSE - >"$docs/copyright" <<END

The notices of the Rust crates that are linked in are in third-party-notices.gz.
docs/models.md credits the data that the networks were trained on.
END
packaging/notices.py >"$docs/third-party-notices"
cat >"$docs/changelog" <<END
$name ($version) unstable; urgency=medium

  * Package version $version of gst-plugin-speechacoustics.

 -- $maintainer  $(date --utc --rfc-email --date="@${SOURCE_DATE_EPOCH:-$(date +%s)}")
END
gzip -9n "$docs/changelog" "$docs/third-party-notices" "$manuals"/*
# Copies keep the modes of the checkout.
chmod -R u=rwX,go=rX "$tree"

touch "$work/debian/control"
libraries=$(cd "$work" && find "$tree"/usr/bin/* "$tree"/usr/lib/*/gstreamer-1.0/* -exec dpkg-shlibdeps -O {} +)
cat >"$tree/DEBIAN/control" <<END
Package: $name
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: $maintainer
Installed-Size: $(du --summarize --apparent-size -k "$tree/usr" | cut -f1)
Section: sound
Priority: optional
Depends: ${libraries#*=}, gstreamer1.0-plugins-base, gstreamer1.0-plugins-good
Recommends: ffmpeg, gstreamer1.0-tools, gstreamer1.0-libav
Suggests: pipewire-pulse | pulseaudio
Description: GStreamer elements that denoise speech and estimate reverberation time
 lsfdenoise removes background noise from speech. t60analyzer blindly estimates
 a room's reverberation time.
 .
 The command clean-speech cleans recordings, for which it needs ffmpeg, and
 microphones. The command room-report tells how well a room suits speech.
END
(cd "$tree" && find usr -type f -exec md5sum {} + >DEBIAN/md5sums)
dpkg-deb --root-owner-group --build "$tree" out
