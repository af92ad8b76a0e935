import contextlib

import jax.numpy as jnp
import numpy as np
import pytest
import safetensors

from tools.training import layers, loop


class Halver:
    features = 7

    def __init__(self, options, stop):
        self.random, self.heard, self.stop = loop.new_random(options), [], stop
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


def test_a_run_learns_resumes_on_new_data_and_ships_only_when_told(tmp_path):
    shipped = tmp_path / "src"
    shipped.mkdir()

    def run(*more, stop=None):
        options = loop.parser(None, "", 3000, str(shipped)).parse_args(["none", "--run", str(tmp_path / "run"), *more])
        task = Halver(options, stop)
        with contextlib.suppress(InterruptedError):
            loop.train(task, options)
        return task.heard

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
    options = loop.parser(None, "", 3000, "").parse_args(["none", "--run", str(tmp_path)])
    task = Halver(options, 1000)
    with contextlib.suppress(InterruptedError):
        loop.train(task, options)
    saved = layers.started_from(tmp_path / loop.WEIGHTS, task.network)
    with safetensors.safe_open(tmp_path / loop.WEIGHTS, "numpy") as weights:
        np.testing.assert_allclose(task.probe(saved), weights.get_tensor("probe"), atol=1e-6)
