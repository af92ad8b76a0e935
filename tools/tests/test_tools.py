import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tools.evaluation.scores import si_sdr
from tools.signals import basics
from tools.signals.talkers import synthetic_talker
from tools.training import bridge, denoiser_data, layers, perceptual, scenes


@pytest.fixture
def random():
    return np.random.default_rng(7)


def test_mixing_gives_the_wanted_snr(random):
    speech = basics.white(random, 32_000)
    assert si_sdr(speech, speech + basics.at_snr(basics.white(random, 32_000), speech, 12)) == pytest.approx(
        12, abs=0.1
    )


@pytest.mark.parametrize("on_cpu", [True, False])
def test_the_written_out_gru_gradient_is_the_automatic_one(random, monkeypatch, on_cpu):
    monkeypatch.setattr(layers, "_on_cpu", lambda: on_cpu)
    network, inputs = layers.new_gru(random, "test", 5, 32), layers.probe(6, 11, 5)

    def plain(network):
        state, states = jnp.zeros((11, 32)), []
        for now in inputs:
            x, h = layers.dense(network["test_input"], now), layers.dense(network["test_recurrent"], state)
            reset, keep = jnp.split(jax.nn.sigmoid(x[:, :64] + h[:, :64]), 2, -1)
            state = keep * state + (1 - keep) * jnp.tanh(x[:, 64:] + reset * h[:, 64:])
            states.append(state)
        return jnp.sum(jnp.stack(states) ** 3)

    written = jax.grad(lambda network: jnp.sum(layers.gru(network, "test", inputs, jnp.zeros((11, 32))) ** 3))(network)
    for ours, automatic in zip(jax.tree.leaves(written), jax.tree.leaves(jax.grad(plain)(network)), strict=True):
        np.testing.assert_allclose(ours, automatic, atol=1e-3, rtol=1e-3)


def test_features_do_not_depend_on_the_level(random):
    speech = synthetic_talker(random, 8)
    noisy = speech + basics.at_snr(basics.white(random, len(speech)), speech, 10)
    np.testing.assert_allclose(bridge.rows(bridge.t60, noisy), bridge.rows(bridge.t60, noisy / 64), atol=0.01)
    loud, quiet = (bridge.rows(bridge.denoiser, noisy * gain, speech * gain) for gain in (1, 1 / 64))
    np.testing.assert_allclose(loud[:, : bridge.denoiser.SPECTRA], quiet[:, : bridge.denoiser.SPECTRA], atol=0.01)


def test_the_frames_of_a_scene_join_into_its_samples_and_keep_their_power(random):
    noise = basics.white(random, 60 * bridge.denoiser.HOP)
    rows = denoiser_data.frames(scenes.Scene(noise, noise, noise, np.ones_like(noise), 1, "talk"))
    spectra = denoiser_data.parts(rows[:, None])[1]
    joined = np.asarray(perceptual.samples(spectra))[0, bridge.denoiser.HOP : -bridge.denoiser.HOP]
    assert si_sdr(noise[: len(joined)], joined) > 20
    assert np.linalg.norm(perceptual.reanalysed(spectra)) / np.linalg.norm(spectra) == pytest.approx(1, abs=0.02)


def test_perceptual_losses_rise_with_the_noise(random):
    speech = synthetic_talker(random, 12)[: 240 * bridge.denoiser.HOP]
    losses = []
    for snr_db in (80, 20, 0):
        noisy = speech + basics.at_snr(basics.white(random, len(speech)), speech, snr_db)
        rows = denoiser_data.frames(scenes.Scene(noisy, speech, speech, np.ones_like(noisy), 1, "talk"))
        _, *spectra, labels = denoiser_data.parts(rows[:, None])
        heard, clean = (abs(perceptual.reanalysed(part)) ** 2 for part in spectra)
        losses.append(
            [perceptual.disturbance(clean, heard)[0], perceptual.unintelligibility(clean, heard, labels.is_active)]
        )
    assert np.all(np.array(losses[0]) < 0.05)
    assert np.all(np.diff(losses, axis=0) > 0.02)
