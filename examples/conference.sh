#!/bin/sh
# One leg of a call, on loopback: microphone, denoiser, Opus over RTP, jitter buffer, loudspeaker.
# Wear headphones. SOURCE, SINK and PORT replace the defaults. It ends on Ctrl+C, or after PACKETS of 20 ms.
# To hear the error correction at work, set NETWORK="netsim drop-probability=0.1".
set -eu
: "${SOURCE:=autoaudiosrc}" "${SINK:=autoaudiosink}" "${NETWORK:=identity}" "${PORT:=5004}"
# The payloader sends the level meta in this header extension (RFC 6464), for servers that pick the speaker.
# It takes a packet's first meta, so the denoiser's buffers and the encoder's frames have the same length.
LEVEL='extmap-1=(string)<"",urn:ietf:params:rtp-hdrext:ssrc-audio-level,"vad=on">'
# Opus spends bits on error correction only if it is told to expect losses.
OPUS='audio-type=voice bitrate=32000 frame-size=20 inband-fec=true packet-loss-percentage=10'

# Both halves must end for the pipeline to end. `identity` swallows the buffer at which it stops the sender.
# shellcheck disable=SC2086 # The variables are pipeline fragments.
exec gst-launch-1.0 -e \
    $SOURCE ! audioconvert ! audioresample ! audio/x-raw,rate=48000,channels=1 \
    ! audiobuffersplit output-buffer-duration=1/50 ! lsfdenoise audio-level-meta=true ! audioconvert ! opusenc $OPUS \
    ! rtpopuspay ! "application/x-rtp,$LEVEL" ! $NETWORK ! identity ${PACKETS:+eos-after=$((PACKETS + 1))} \
    ! udpsink host=127.0.0.1 port="$PORT" async=false \
    udpsrc address=127.0.0.1 port="$PORT" ${PACKETS:+num-buffers=$PACKETS} \
    caps=application/x-rtp,media=audio,clock-rate=48000,encoding-name=OPUS,payload=96 \
    ! rtpjitterbuffer latency=60 do-lost=true ! rtpopusdepay ! opusdec plc=true use-inband-fec=true \
    ! audioconvert ! audioresample ! $SINK
