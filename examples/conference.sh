#!/bin/sh
# One leg of a call, on loopback: microphone, denoiser, Opus over RTP, jitter buffer, loudspeaker.
# Wear headphones. SOURCE, SINK and PORT replace the defaults. It ends on Ctrl+C, or after PACKETS.
set -eu
: "${SOURCE:=autoaudiosrc}" "${SINK:=autoaudiosink}" "${PORT:=5004}"
# The payloader sends the level meta in this header extension (RFC 6464), for servers that pick the speaker.
LEVEL='extmap-1=(string)<"",urn:ietf:params:rtp-hdrext:ssrc-audio-level,"vad=on">'

# shellcheck disable=SC2086 # SOURCE and SINK are pipeline fragments.
exec gst-launch-1.0 -e \
    $SOURCE ! audioconvert ! audioresample ! audio/x-raw,rate=48000,channels=1 \
    ! lsfdenoise audio-level-meta=true ! audioconvert ! opusenc audio-type=voice inband-fec=true \
    ! rtpopuspay ! "application/x-rtp,$LEVEL" ! udpsink host=127.0.0.1 port="$PORT" async=false \
    udpsrc address=127.0.0.1 port="$PORT" ${PACKETS:+num-buffers=$PACKETS} \
    caps=application/x-rtp,media=audio,clock-rate=48000,encoding-name=OPUS,payload=96 \
    ! rtpjitterbuffer latency=60 do-lost=true ! rtpopusdepay ! opusdec plc=true use-inband-fec=true \
    ! audioconvert ! audioresample ! $SINK
