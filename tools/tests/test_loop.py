import jax.numpy as jnp
import numpy as np
import safetensors

from tools.training import layers, loop


class Halver:
    features = 7

    def __init__(self, options):
        self.random, self.heard = loop.new_random(options), []
        self.network = {"only": layers.new_dense(self.random, 4, 4)}

    def batch(self, progress, feedback):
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

    def run(*more):
        options = loop.parser(None, "", 20, str(shipped)).parse_args(["none", "--run", str(tmp_path / "run"), *more])
        task = Halver(options)
        loop.train(task, options)
        return task.heard

    first = run()
    assert not any(shipped.iterdir())
    second = run("--steps", "3000", "--ship")
    assert (len(first), len(second)) == (20, 2980)
    assert not np.isin(first, second).any()
    with safetensors.safe_open(shipped / loop.WEIGHTS, "numpy") as weights:
        assert weights.metadata() == {"features": "7"}
        np.testing.assert_allclose(weights.get_tensor("probe"), 0.5, atol=0.02)
