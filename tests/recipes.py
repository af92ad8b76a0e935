#!/usr/bin/python3
"""Run every pipeline in the manual, and the example scripts, with microphones of several rates.

tests/installed.sh calls this in a scratch folder, with the plugin installed and speech in out/noisy.wav.
"""

import array
import math
import os
import re
import shlex
import signal
import socket
import subprocess
import unittest
import wave
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RATES_HZ = (16_000, 44_100, 48_000)
SPEECH = "filesrc location=out/noisy.wav ! wavparse ! audioconvert ! audioresample"
# The samples by which a level starts before its packet: a hop of 480, less the 312 that Opus looks ahead.
LEVEL_LEAD = 168
# What each element logs once audio has gone through it to the end.
LAST_WORDS = {"lsfdenoise": r"Draining 0:00:00\.0[01]\d+ before", "t60analyzer": r"The stream ends with"}


def run(*command: str | Path, **variables: str) -> str:
    """What a command prints. It must end by itself, with success."""
    environment = os.environ | {"GST_DEBUG": "lsfdenoise:5,t60analyzer:5", "LC_ALL": "C.UTF-8"} | variables
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
    ) as process:
        try:
            output = process.communicate(timeout=60)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    assert process.returncode == 0 and "ERROR" not in output, output
    return output


def launch(pipeline: str) -> str:
    return run("gst-launch-1.0", *shlex.split(pipeline))


def microphone(rate: int, buffers: int = -1) -> str:
    """Hiss at -25 dBFS, in buffers of 23 ms, which fit no hop."""
    return (
        f"audiotestsrc is-live=true wave=white-noise volume=0.1 samplesperbuffer={rate * 23 // 1000} "
        f"num-buffers={buffers} ! audio/x-raw,format=S16LE,rate={rate},channels=1"
    )


def documented_pipelines() -> list[tuple[str, str]]:
    """Each page's name with each of its `gst-launch-1.0` commands."""
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    lines = [(page.name, line.strip()) for page in pages for line in page.read_text().replace("\\\n", "").splitlines()]
    return [(name, line) for name, line in lines if line.startswith("gst-launch-1.0 ")]


def samples(path: str) -> array.array:
    with wave.open(path) as file:
        return array.array("h", file.readframes(file.getnframes()))


def level_dbfs(sound: array.array) -> float:
    return 10 * math.log10(sum(x * x for x in sound) / len(sound) / 32768**2 + 1e-13)


def to_wav(path: str) -> str:
    return f"audioconvert ! audio/x-raw,format=S16LE,channels=1 ! wavenc ! filesink location={path}"


def call(source: str, packets: int, network: str = "identity") -> None:
    """Run conference.sh into call.wav."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    sink = f"audio/x-raw,rate=48000 ! {to_wav('call.wav')}"
    run(
        ROOT / "examples/conference.sh", SOURCE=source, SINK=sink, NETWORK=network, PORT=str(port), PACKETS=str(packets)
    )


class Recipes(unittest.TestCase):
    def test_every_pipeline_in_the_manual_runs_to_its_end(self) -> None:
        pipelines = documented_pipelines()
        self.assertGreaterEqual(len(pipelines), 5)
        for rate in RATES_HZ:
            launch(f"{SPEECH} ! audio/x-raw,rate={rate} ! flacenc ! filesink location=talk.flac")
            for page, command in pipelines:
                with self.subTest(page=page, command=command, rate=rate):
                    finite = command.replace("audiotestsrc", "audiotestsrc num-buffers=20")
                    finite = finite.replace("autoaudiosrc", microphone(rate, 20))
                    output = run("sh", "-c", finite.replace("autoaudiosink", "fakesink sync=true"))
                    for element, words in LAST_WORDS.items():
                        self.assertEqual(len(re.findall(words, output)), command.count(element), output)

    def test_the_echo_cancellers_recipe_raises_quiet_speech(self) -> None:
        (command,) = (command for _, command in documented_pipelines() if "webrtcechoprobe" in command)
        command = command.replace("audiotestsrc", "audiotestsrc num-buffers=20").replace("autoaudiosrc", SPEECH)
        command = command.replace("fakesink", to_wav("sent.wav")).replace("autoaudiosink", "fakesink")
        levels = []
        for variant in (command, command.replace("gain-control=true", "gain-control=false")):
            run("sh", "-c", variant)
            levels.append(level_dbfs(samples("sent.wav")))
        self.assertGreater(levels[0], levels[1] + 3)

    def test_a_call_with_an_endless_source_ends_after_its_packets_and_is_denoised(self) -> None:
        for rate in RATES_HZ:
            with self.subTest(rate=rate):
                call(microphone(rate), 50)
                heard = samples("call.wav")
                self.assertAlmostEqual(len(heard) / 48_000, 1.0, delta=0.1)
                self.assertTrue(-60 < level_dbfs(heard[24_000:]) < -37, level_dbfs(heard[24_000:]))

    def test_a_calls_packets_hold_error_correction_and_the_level_of_all_their_audio(self) -> None:
        call(SPEECH, 100, "tee name=tap ! queue ! multifilesink location=%03d.rtp async=false tap. ! queue")
        launch(f"{SPEECH} ! lsfdenoise ! {to_wav('denoised.wav')}")
        denoised, packets = samples("denoised.wav"), [Path(f"{n:03}.rtp").read_bytes() for n in range(100)]
        times = [int.from_bytes(packet[4:8], "big") for packet in packets]
        starts = [(time - times[0]) % 2**32 - LEVEL_LEAD for time in times]
        corrected = 0
        for index, packet in list(enumerate(packets))[1:-1]:
            # One word of extension follows the header (RFC 8285), and then the Opus packet (RFC 6716).
            self.assertEqual(packet[12:17], bytes.fromhex("bede000110"))
            level = level_dbfs(denoised[starts[index] : starts[index + 1]])
            self.assertAlmostEqual(-(packet[17] & 0x7F), level, delta=0.6, msg=f"packet {index}")
            has_silk, has_redundancy = packet[20] >> 3 < 16, packet[21] & 0x40 != 0
            corrected += has_silk and has_redundancy
        self.assertGreater(corrected, len(packets) / 2)

    def test_a_recording_holds_all_its_sound(self) -> None:
        video = "videotestsrc num-buffers=30 ! video/x-raw,width=64,height=48,framerate=30/1"
        for rate in RATES_HZ:
            with self.subTest(rate=rate):
                run(ROOT / "examples/record.sh", "film.webm", VIDEO=video, AUDIO=microphone(rate, 44))
                decoder = "matroskademux ! opusdec ! audioresample ! audio/x-raw,rate=48000"
                launch(f"filesrc location=film.webm ! {decoder} ! {to_wav('film.wav')}")
                sound = samples("film.wav")
                self.assertAlmostEqual(len(sound) / 48_000, 44 * 0.023, delta=0.03)
                self.assertTrue(-60 < level_dbfs(sound[24_000:]) < -37, level_dbfs(sound[24_000:]))


if __name__ == "__main__":
    unittest.main()
