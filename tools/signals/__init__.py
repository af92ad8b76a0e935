"""Generated rooms, noises, music and microphones, at 16 kHz."""
