"""Batches as arrays of NumPy, JAX and TensorFlow."""

import pytest

from tests.graphbolt.conftest import Environment

SET = ("-m", "graphbolt", "set-default-backend")


def test_numpy(environment):
    environment("old").run_suite("backends")


@pytest.mark.slow
def test_jax_and_tensorflow(environment):
    user = environment("new")
    libraries = Environment.shared("backends", "jax", "tensorflow-cpu")
    # By its name this comes before torch.pth, and so does the NumPy that they need.
    (user.packages / "backends.pth").write_text(str(libraries.packages))
    user.run_suite("backends", slow=True)


def test_the_command_and_the_doctor_need_no_torch(environment, tmp_path):
    user = environment("old", torch=None)
    settings = {"XDG_CONFIG_HOME": str(tmp_path), "GRAPHBOLT_BACKEND": ""}
    config = tmp_path / "graphbolt/config.json"
    assert user.doctor(env=settings, expect=1)["backend"] == {
        "name": "pytorch",
        "source": "default",
    }
    assert "choose one of" in user.run(*SET, "mxnet", env=settings, expect=1).stderr
    assert list(tmp_path.iterdir()) == []

    assert str(config) in user.run(*SET, "JAX", env=settings).stdout
    text = user.run("-m", "graphbolt", "doctor", env=settings, expect=1).stdout
    assert f"backend    jax ({config})" in text
    assert "pip install jax" in text

    config.write_text("{")
    report = user.doctor(env=settings, expect=1)
    assert report["backend"] is None
    assert str(config) in report["findings"][-1]["message"]
