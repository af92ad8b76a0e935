import contextlib

import jax.numpy as jnp
import numpy as np
import pytest
import safetensors

from tools.training import layers, loop


class Halver:
    features = 7

    def __init__(self, run, stop):
        self.random, self.heard, self.stop = run.random, [], stop
        self.network = {"only": layers.new_dense(self.random, 4, 4)}

    def batch(self, progress, feedback):
        if len(self.heard) == self.stop:
            raise InterruptedError
        self.heard.append(self.random.normal(size=(64, 4)))
        return self.heard[-1]

    def loss(self, network, batch):
        return jnp.mean((layers.dense(network["only"], batch) - 0.5 * batch) ** 2), None

    def validate(self, network):
        return {}

    def probe(self, network):
        return layers.dense(network["only"], jnp.ones(4))


def trained(folder, *more, stop=None):
    run = loop.Run(
        loop.parser(None, 3000, 1).parse_args(["none", "--runs", str(folder), *more]), "halver", folder / "src"
    )
    task = Halver(run, stop)
    with contextlib.suppress(InterruptedError):
        loop.train(run, task)
    return task


def test_a_run_ends_when_its_minutes_are_up(tmp_path):
    assert len(trained(tmp_path, "--minutes", "1e-9").heard) == 1
    assert (tmp_path / "halver" / loop.WEIGHTS).exists()


def test_a_run_learns_resumes_on_new_data_and_ships_only_when_told(tmp_path):
    shipped = tmp_path / "src"
    shipped.mkdir()

    def run(*more, stop=None):
        return trained(tmp_path, *more, stop=stop).heard

    first, second = run(stop=1200), run()
    assert (len(first), len(second)) == (1200, 2000)
    assert not np.isin(first, second).any()
    assert not any(shipped.iterdir())
    with pytest.raises(SystemExit, match="steps=3000"):
        run("--steps", "20")
    assert run("--ship") == []
    with safetensors.safe_open(shipped / loop.WEIGHTS, "numpy") as weights:
        assert weights.metadata() == {"features": "7"}
        np.testing.assert_allclose(weights.get_tensor("probe"), 0.5, atol=0.02)


def test_the_saved_weights_give_the_saved_probe_in_mid_run(tmp_path):
    task = trained(tmp_path, stop=1000)
    saved = layers.loaded(tmp_path / "halver" / loop.WEIGHTS)
    with safetensors.safe_open(tmp_path / "halver" / loop.WEIGHTS, "numpy") as weights:
        np.testing.assert_allclose(task.probe(saved), weights.get_tensor("probe"), atol=1e-6)
