#!/bin/bash
# Checks that `make install` finds the build wherever Cargo puts it, with a stand-in for Cargo. `make test` calls this.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset PREFIX DESTDIR PLUGINDIR BINDIR MAKEFLAGS CARGO_BUILD_TARGET

cat >"$work/cargo" <<'END'
#!/bin/sh
mkdir -p "$OUTPUT"
for name in $NAMES; do
    echo "$name in $OUTPUT" >"$OUTPUT/$name"
    case $name in
    lib*) echo "{\"target\":{\"kind\":[\"cdylib\",\"rlib\"]},\"filenames\":[\"$OUTPUT/$name\",\"$OUTPUT/x.rlib\"],\"executable\":null}" ;;
    *) echo "{\"target\":{\"kind\":[\"bin\"]},\"filenames\":[\"$OUTPUT/$name\"],\"executable\":\"$OUTPUT/$name\"}" ;;
    esac
done
exit "${STATUS:-0}"
END
chmod +x "$work/cargo"
export CARGO=$work/cargo CARGO_TARGET_DIR=$work/target NAMES OUTPUT
tree="$work/the tree"

fail() {
    cat "$work/log"
    echo "FAILED: $1"
    exit 1
}

run() {
    make COMMANDS="first second" PREFIX=/usr PLUGINDIR=/plugins DESTDIR="$tree" "$@" >"$work/log" 2>&1
}

# installs PLUGIN FOLDER [VARIABLE=VALUE]: what Cargo builds in FOLDER is installed, and then uninstalled.
installs() {
    NAMES="$1 first second" OUTPUT=$work/$2
    (umask 077 && run install "${@:3}") || fail "make install from $2"
    for file in "plugins/$1" usr/bin/first usr/bin/second; do
        cmp "$OUTPUT/${file##*/}" "$tree/$file" || fail "$file is not the one in $2"
    done
    [ -z "$(find "$tree" ! -perm -044)" ] || fail "others cannot read what is installed"
    run install CARGO=false "${@:3}" || fail "a second install needs Cargo"
    run uninstall "${@:3}" || fail "make uninstall"
    [ -z "$(find "$tree" -type f)" ] || fail "uninstall leaves files"
    echo "ok: make installs from $2"
}

library=$([ "$(uname -s)" = Darwin ] && echo dylib || echo so)
installs "libgstspeechacoustics.$library" target/release
installs libgstspeechacoustics.so target/aarch64-unknown-linux-gnu/release CARGO_BUILD_TARGET=aarch64-unknown-linux-gnu
installs libgstspeechacoustics.dylib target/aarch64-apple-darwin/release CARGO_BUILD_TARGET=aarch64-apple-darwin
rm -r "$work/target/release"
installs "libgstspeechacoustics.$library" "a folder from config.toml"

rm -r "$work/target"
NAMES="libgstspeechacoustics.$library first second"
! STATUS=1 run install || fail "a failed build is installed"
rm -r "$work/target"
! NAMES="libgstspeechacoustics.$library first" run install || fail "a build that lacks a command is installed"
[ -z "$(find "$tree" -type f)" ] || fail "a failed install leaves files"
echo "ok: make installs no broken build"

commands=$(ls commands/src/bin)
NAMES="libgstspeechacoustics.$library $commands"
make install PREFIX=/usr PLUGINDIR=/plugins DESTDIR="$tree" >"$work/log" 2>&1 || fail "make install"
[ "$(ls "$tree/usr/bin")" = "$commands" ] || fail "COMMANDS lacks one of $commands"
echo "ok: make installs every command"
