#!/bin/sh
# Records the camera with denoised sound: record.sh OUT.webm
# The denoiser keeps every sample's timestamp, so lip sync needs no offset.
# VIDEO and AUDIO replace the sources, and Ctrl+C ends it.
set -eu
: "${VIDEO:=autovideosrc}" "${AUDIO:=autoaudiosrc}"

# shellcheck disable=SC2086 # VIDEO and AUDIO are pipeline fragments.
exec gst-launch-1.0 -e webmmux name=mux ! filesink location="${1:?usage: record.sh OUT.webm}" \
    $VIDEO ! queue ! videoconvert ! vp8enc deadline=1 ! queue ! mux. \
    $AUDIO ! queue ! audioconvert ! audioresample ! lsfdenoise ! audioconvert ! opusenc ! queue ! mux.
