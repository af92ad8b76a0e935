"""Clips for the decay network: speech in a known room, and sounds that must give no estimate."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tools.corpus.screening import purity
from tools.signals import acoustics, basics, microphone, noises, processing, rooms, tones
from tools.signals.basics import RATE, Signal
from tools.signals.rooms import Room

from . import bridge
from .sources import Pool, Sources

# Speech counts as going on for this many frames after its last sound, so that its decay is kept.
HANGOVER_FRAMES = 40
DRY_SHARE = 0.05
# With a microphone at the mouth, and with a gate, a compressor, an echo or a denoiser in the way.
CLOSE_SHARE = 0.02
PROCESSED_SHARE = 0.12
# Opening on dither or a fade, or muted to dither.
HUSHED_SHARE = 0.1
SECOND_TALKER_SHARE = 0.07
# Talk whose fastest falls are under the first of these is seldom used, and from the second on it counts as dry.
_FALLS_DB = (22, 31)
_POOLED_LENGTH = 15 * RATE


class Clip(NamedTuple):
    inputs: Signal
    speech: Signal
    """For each frame: 1 or 0, or -1 for one that only makes up for a mute."""
    figures: Signal
    """On the network's scale, and NaN where the clip cannot show them."""

    def rows(self) -> Signal:
        """All that it holds, frame by frame."""
        return np.column_stack([self.inputs, self.speech, np.tile(self.figures, (len(self.speech), 1))])

    @staticmethod
    def of_rows(rows: Any) -> "Clip":
        inputs = bridge.t60.INPUTS
        return Clip(rows[..., :inputs], rows[..., inputs], rows[0, ..., inputs + 1 :])


def scaled(figures: dict[str, float]) -> Signal:
    """The figures of a room, on the network's scale."""
    values = np.array([figures[name] for name in acoustics.FIGURES])
    values[: bridge.t60.TIMES] = np.log(values[: bridge.t60.TIMES])
    return np.asarray((values - bridge.t60.CENTRES) / bridge.t60.SCALES, np.float32)


class Clips:
    """Mixes clips from `sources`, in `measurable` rooms."""

    def __init__(self, sources: Sources, measurable: Iterator[Room]) -> None:
        self._sources, self._random = sources, sources.random
        self._room = Pool(self._random, measurable.__next__, 1000, 0.3).draw
        self._close = Pool(self._random, self._close_room, 300, 0.3)
        self._crowds = Pool(self._random, self._crowd, 400, 0.1)
        self._talks = Pool(self._random, self._dry_talk, 600, 0.4)

    def _dry_talk(self) -> Signal:
        """A network that learns to discount a recording's own room reads real rooms short, so that is taken out."""
        while True:
            talk = self._sources.speech(_POOLED_LENGTH, 0.08)
            if purity(talk).fall_db >= _FALLS_DB[1]:
                return talk
            talk = bridge.cleaned(0.05 * basics.normalized(talk), 30)
            if self._random.random() < np.interp(purity(talk).fall_db, _FALLS_DB, [0.05, 1]):
                return talk

    def _close_room(self) -> Room:
        return rooms.random_room(self._random, direct_db=self._random.uniform(18, 34))

    def _crowd(self) -> Signal:
        """Babble that may swell and ebb, mostly in a room whose decays must not be taken for the talker's."""
        random, babble = self._random, self._sources.babble(_POOLED_LENGTH)
        swell = basics.wander(random, _POOLED_LENGTH, basics.log_uniform(random, 0.3, 3))
        babble *= np.exp(swell * max(random.uniform(-0.6, 0.6), 0))
        return basics.normalized(basics.convolved(babble, self._room().response) if random.random() < 0.75 else babble)

    def _noise(self, length: int) -> Signal:
        sources, random, kind = self._sources, self._random, self._random.random()
        noise = basics.normalized(sources.noise(length))
        if kind > 0.31:
            return noise
        if kind < 0.23:
            other = basics.excerpt(random, self._crowds.draw(), length)
        else:
            other = sources.now_and_then("event", length, 1.5) if kind < 0.29 else sources.recorded("music", length)
        return basics.normalized(other) + noise * basics.amplitude(random.uniform(-25, 0))

    def _clip(self, sound: Signal, is_active: NDArray[np.bool], figures: dict[str, float] | None) -> Clip:
        if self._random.random() < HUSHED_SHARE:
            gains = processing.hushed(self._random, len(sound))
            sound = sound * gains + basics.white(self._random, len(sound)) * np.std(sound) * gains.min()
            is_active = is_active & (gains[:: bridge.t60.HOP] > 0.05)
        (sound,), high_hz = microphone.degraded(self._random, sound[None], 0.12)
        rows = bridge.rows(bridge.t60, sound)
        missing = len(is_active) - 1 - len(rows)
        is_speech = np.convolve(is_active, np.ones(HANGOVER_FRAMES))[rows[:, -1].astype(int)] > 0
        lost = {f"t60_{hertz}": np.nan for hertz in acoustics.OCTAVES_HZ if 0.85 * hertz > high_hz}
        return Clip(
            np.pad(rows[:, :-1], ((0, missing), (0, 0))),
            np.pad(is_speech.astype(np.float32), (0, missing), constant_values=-1),
            scaled(figures | lost if figures else dict.fromkeys(acoustics.FIGURES, np.nan)),
        )

    def talk(self, frames: int, plain: bool = False) -> Clip:
        """Speech in a room, in noise. Unless it is `plain`, the room may be absent or hidden."""
        random, length = self._random, (frames + 1) * bridge.t60.HOP
        dry = self._talks.draw()[:length]
        shares = [DRY_SHARE, CLOSE_SHARE, PROCESSED_SHARE]
        kind = "plain" if plain else random.choice(["dry", "close", "processed", "plain"], p=[*shares, 1 - sum(shares)])
        room = rooms.no_room() if kind == "dry" else self._close.draw() if kind == "close" else self._room()
        wet = basics.convolved(dry, room.response)
        if random.random() < SECOND_TALKER_SHARE:
            other, other_wet = self._second_talker(room, wet)
            dry, wet = dry + other, wet + other_wet
        is_quiet = random.random() < (0.16 if kind == "plain" else 0.4)
        snr_db = random.uniform(22, 60) if is_quiet else random.uniform(-5 if kind == "plain" else 4, 22)
        sound: Signal = wet + basics.at_snr(self._noise(length), wet, snr_db)
        if kind == "processed":
            sound = self._processed(sound, dry, room)
        is_active = basics.frame_powers(dry, bridge.t60.HOP) > basics.active_power(dry) * 0.02
        return self._clip(sound, is_active, room.figures)

    def _second_talker(self, room: Room, first: Signal) -> tuple[Signal, Signal]:
        """Dry, and in the `room`: under the `first` talker, and often further away, as a television is."""
        random = self._random
        dry = np.roll(self._talks.draw(), random.integers(_POOLED_LENGTH))[: len(first)]
        direct_db = random.uniform(-20, -3) if random.random() < 0.6 else 0
        wet = basics.convolved(dry, rooms.nearer(room.response, direct_db) * basics.amplitude(direct_db))
        gain = (basics.active_power(first) / basics.active_power(wet)) ** 0.5 * basics.amplitude(-random.uniform(2, 18))
        return dry * gain, wet * gain

    def _processed(self, sound: Signal, dry: Signal, room: Room) -> Signal:
        random, kind = self._random, self._random.random()
        if kind < 0.68:
            effects = [processing.gated, processing.expanded, processing.compressed, processing.echoed]
            return effects[int(kind / 0.17)](random, sound)
        if kind < 0.83:
            return processing.keyed(random, sound, dry)
        # Denoisers take more or less of the room with the noise.
        kept = room.response * basics.decay(len(room.response), basics.log_uniform(random, 0.2, 10))
        return processing.denoised(random, sound, basics.convolved(dry, kept))

    def _syllables(self, length: int) -> Signal:
        """Another sound in the rhythm of speech."""
        sources, hop = self._sources, bridge.t60.HOP
        sound = sources.recorded(str(self._random.choice(["event", "music"])), length)
        envelope = basics.frame_powers(sources.speech(length, 0.1), hop) ** self._random.uniform(0.25, 0.5)
        return np.asarray(sound * np.interp(np.arange(length) / hop, np.arange(len(envelope)), envelope), np.float32)

    def _calls(self, length: int) -> Signal:
        """An animal or a machine, of another size than any in the corpus."""
        speed = basics.log_uniform(self._random, 0.45, 2)
        sound = self._sources.recorded("event", int(length * speed) // 1000 * 1000)
        return basics.filtered(sound, basics.random_response(self._random, 2, 0), length)

    def voiceless(self, frames: int) -> Clip:
        """Sound with no talker in it. A crowd has none."""
        sources, random, length = self._sources, self._random, (frames + 1) * bridge.t60.HOP
        makers: list[tuple[Callable[[int], Signal], float]] = [
            (lambda length: sources.recorded("event", length), 0.2),
            (self._calls, 0.13),
            (lambda length: sources.now_and_then("event", length, 0.3), 0.07),
            (self._syllables, 0.04),
            (sources.noise, 0.17),
            (lambda length: basics.excerpt(random, self._crowds.draw(), length), 0.08),
            (lambda length: noises.switched(random, sources.noise(length)), 0.05),
            (lambda length: noises.beeps(random, length), 0.04),
            (lambda length: noises.siren(random, length), 0.01),
            (lambda length: tones.singing(random, length), 0.02),
            (sources.music, 0.12),
            (lambda length: sources.recorded("music", length), 0.07),
        ]
        sound = makers[random.choice(len(makers), p=[share for _, share in makers])][0](length)
        if random.random() < 0.4:
            sound = basics.convolved(sound, self._room().response)
        snr_db = random.uniform(22, 70) if random.random() < 0.65 else random.uniform(-3, 22)
        return self._clip(sound + basics.at_snr(sources.noise(length), sound, snr_db), np.zeros(frames + 1, bool), None)


def stacked(clips: list[Clip]) -> Clip:
    """With time first, and then the clip."""
    inputs, speech, figures = zip(*clips, strict=True)
    return Clip(np.stack(inputs, 1), np.stack(speech, 1), np.stack(figures))
