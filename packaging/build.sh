#!/bin/sh
# Runs a Cargo build, and links the programs and shared libraries that it reports into a folder:
# build.sh FOLDER cargo build ...
set -eu
folder=$1
shift
mkdir -p "$folder"
report=$("$@" --message-format=json-render-diagnostics)

# Procedural macros are shared libraries too, but of another kind.
printf '%s\n' "$report" | sed -En \
    -e 's/.*"executable":"([^"]+)".*/\1/p' \
    -e '/"kind":\[[^]]*"cdylib"/s/.*"([^"]+\.(so|dylib))".*/\1/p' |
    while IFS= read -r file; do ln -sf "$file" "$folder/"; done
