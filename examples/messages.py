#!/usr/bin/python3
"""Print the elements' messages for a media file: messages.py FILE"""

import sys

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402


def main(path: str) -> None:
    Gst.init(None)
    pipeline = Gst.parse_launch(
        "filesrc name=file ! decodebin ! audioconvert ! t60analyzer "
        "! lsfdenoise post-messages=true interval=1000000000 ! fakesink"
    )
    pipeline.get_by_name("file").set_property("location", path)
    pipeline.set_state(Gst.State.PLAYING)

    bus, kinds = pipeline.get_bus(), Gst.MessageType.ELEMENT | Gst.MessageType.EOS | Gst.MessageType.ERROR
    while (message := bus.timed_pop_filtered(Gst.CLOCK_TIME_NONE, kinds)).type == Gst.MessageType.ELEMENT:
        fields = message.get_structure()
        if fields.has_name("lsfdenoise"):
            print(f"noise {fields.get_value('noise-level'):.0f} dBFS, SNR {fields.get_value('snr'):.0f} dB")
        elif fields.has_name("t60") and fields.get_value("valid"):
            bands = zip(fields.get_value("band-frequencies"), fields.get_value("band-t60"), strict=True)
            print(f"T60 {fields.get_value('t60'):.2f} s;", ", ".join(f"{hz:.0f} Hz {t60:.2f}" for hz, t60 in bands))
    pipeline.set_state(Gst.State.NULL)
    if message.type == Gst.MessageType.ERROR:
        sys.exit(message.parse_error()[0].message)


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
