import jax.numpy as jnp
import numpy as np
import pytest

from tools.corpus.screening import purity
from tools.signals import acoustics, basics, geometry, processing, rooms, talkers
from tools.signals.basics import RATE, Random, Signal
from tools.training import bridge, layers, t60_calibration, t60_data, t60_network


@pytest.fixture
def random() -> Random:
    return np.random.default_rng(7)


def exponential(random: Random, t60_s: float, drr_db: float) -> Signal:
    length = int(1.5 * t60_s * RATE)
    response = basics.white(random, length) * basics.decay(length, t60_s)
    response[0] = np.sqrt(np.sum(response**2)) * basics.amplitude(drr_db)
    return response


@pytest.mark.parametrize(("t60_s", "c50_db", "sti"), [(0.3, 12.8, 0.864), (0.7, 6.4, 0.744), (2.5, 2.1, 0.575)])
def test_figures_of_an_exponential_tail(random: Random, t60_s: float, c50_db: float, sti: float) -> None:
    """The expected STI is from Schroeder's modulation transfer function."""
    found = acoustics.figures(exponential(random, t60_s, 0))
    assert list(found) == acoustics.FIGURES
    assert found["t60"] == pytest.approx(t60_s, rel=0.05)
    assert [found[name] for name in ["t60_mid", "t60_2000", "t60_4000"]] == pytest.approx([t60_s] * 3, rel=0.15)
    assert (found["c50"], found["drr"]) == pytest.approx((c50_db, 0), abs=1.3)
    assert found["sti"] == pytest.approx(sti, abs=0.01)


def test_noise_is_taken_out_of_a_decay_unless_it_leaves_too_little(random: Random) -> None:
    response = exponential(random, 0.8, 0)
    noise = basics.white(random, len(response))
    assert acoustics.t20(response + noise * basics.amplitude(-42)) == pytest.approx(0.8, rel=0.06)
    assert np.isnan(acoustics.t20(response + noise * basics.amplitude(-28)))
    assert len(rooms.trimmed(response + noise * basics.amplitude(-45))) / RATE == pytest.approx(0.6, abs=0.06)


def test_generated_rooms_are_as_asked_and_keep_their_decay_through_transducers(random: Random) -> None:
    asked = [rooms.random_room(random, 1.0, -8) for _ in range(15)]
    assert np.nanmedian([room.figures["t60"] for room in asked]) == pytest.approx(1, rel=0.15)
    assert np.median([room.figures["drr"] for room in asked]) == pytest.approx(-8, abs=3)
    changes = [rooms.through_transducers(random, room).figures["t60_2000"] / room.figures["t60_2000"] for room in asked]
    assert np.nanmedian(changes) == pytest.approx(1, abs=0.02)


def test_a_simulated_room_decays_alike_wherever_the_microphone_is(random: Random) -> None:
    found = [acoustics.figures(response) for response in geometry.simulated_responses(random, 6)]
    times = [figures["t60"] for figures in found]
    assert 0.15 < np.nanmin(times) <= np.nanmax(times) < 1.2 * np.nanmin(times)
    assert np.ptp([figures["drr"] for figures in found]) > 6


def test_a_gate_and_a_denoiser_widen_the_range_and_a_compressor_narrows_it(random: Random) -> None:
    wanted = basics.white(random, 4 * RATE) * np.tile(basics.decay(RATE, 0.8), 4)
    sound = wanted + basics.white(random, len(wanted)) * basics.amplitude(-45)

    def range_db(samples: Signal) -> float:
        return float(np.ptp(10 * np.log10(np.percentile(basics.frame_powers(samples, 320), [10, 95]) + 1e-15)))

    assert range_db(processing.gated(random, sound)) > range_db(sound) + 10
    assert range_db(processing.denoised(random, sound, wanted)) > range_db(sound) + 6
    assert range_db(processing.compressed(random, sound)) < range_db(sound) - 3


def test_a_gate_gives_every_track_the_gains_that_the_first_calls_for(random: Random) -> None:
    loud = basics.white(random, 2 * RATE) * np.repeat([1, 1e-4], RATE)
    first, second = processing.gated(random, np.stack([loud, np.ones(2 * RATE)]))
    np.testing.assert_allclose(first, loud * second, atol=1e-5)
    assert second[RATE // 2] > 0.9 and second[-1] < 0.2


def test_a_key_passes_noise_during_talk_alone(random: Random) -> None:
    talk = basics.white(random, 6 * RATE) * np.repeat([0, 1, 0], 2 * RATE)
    gains = processing.keyed(random, np.ones(6 * RATE), talk)
    assert gains[2 * RATE + 64 : 4 * RATE].min() == 1 and max(gains[RATE], gains[-1]) < 0.18


def test_the_labels_are_in_the_order_that_rust_reads() -> None:
    dry = t60_data.scaled(rooms.no_room().figures) * bridge.t60.SCALES + bridge.t60.CENTRES
    assert dry == pytest.approx([np.log(0.06)] * bridge.t60.TIMES + [40, 28, 1], abs=1e-4)


def test_cleaning_takes_a_recordings_own_room_and_noise_out_of_talk(random: Random) -> None:
    dry = talkers.synthetic_talker(random, 20)
    wet = 0.05 * basics.normalized(basics.convolved(dry, rooms.random_room(random, 0.5, 8).response))
    recorded = wet + basics.at_snr(basics.white(random, len(wet)), wet, 35)
    cleaned = bridge.cleaned(recorded, 30)
    assert np.corrcoef(cleaned, dry)[0, 1] > np.corrcoef(recorded, dry)[0, 1] > 0.8
    assert purity(cleaned).fall_db > purity(recorded).fall_db + 3


def test_calibration_moves_each_end_to_its_own_quantile(random: Random) -> None:
    misses = random.normal(0.5, 1, (20_000, bridge.t60.FIGURES))
    down, up = t60_calibration.stretches(misses, np.ones_like(misses), np.full_like(misses, 2))
    assert (down.mean(), up.mean()) == pytest.approx((2.145, 1.145 / 2), abs=0.02)

    roomy = t60_calibration.stretches(misses, np.full_like(misses, 4), np.full_like(misses, 4))
    assert np.mean(roomy, 1) == pytest.approx([2.145 / 1.645, 1.145 / 1.645], abs=0.02), "shifted, and no narrower"

    def reach(network: layers.Network) -> Signal:
        return np.exp(t60_network.probe(network)[2:].reshape(-1, 3)[:, 1:].T)

    network = t60_network.untrained(random)
    widened = t60_network.with_reach(network, jnp.asarray(down), jnp.asarray(up))
    np.testing.assert_allclose(reach(widened) / reach(network), [down, up], rtol=1e-3)
