"""The variable, then the config file, then PyTorch."""

import pytest

from graphbolt._loading.backend import Backend, set_default


@pytest.fixture(autouse=True)
def config(monkeypatch, tmp_path):
    monkeypatch.delenv("GRAPHBOLT_BACKEND", raising=False)
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path / ".config/graphbolt/config.json"


def test_the_order(config, monkeypatch, tmp_path):
    assert Backend.chosen() == Backend("pytorch", "default")
    assert list(tmp_path.iterdir()) == []
    set_default("JAX")
    monkeypatch.setenv("GRAPHBOLT_BACKEND", "")
    assert Backend.chosen() == Backend("jax", str(config))
    monkeypatch.setenv("GRAPHBOLT_BACKEND", "NumPy\r")
    assert Backend.chosen() == Backend("numpy", "GRAPHBOLT_BACKEND")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_an_editor_saves_it(config, encoding):
    set_default("jax")
    config.write_bytes('{\r\n  "backend": " TensorFlow"\r\n}\r\n\r\n'.encode(encoding))
    assert Backend.chosen().name == "tensorflow"


@pytest.mark.parametrize(
    "text",
    [b"", b"numpy", b"[]", b'{"backend": 1}', b'{"backend": "mx"}', b"\xff", b"[" * 9999],
    ids=lambda text: str(text[:20]),
)
def test_a_damaged_file_is_named_and_can_be_mended(config, text):
    set_default("jax")
    config.write_bytes(text)
    with pytest.raises(ValueError, match=r"config\.json.*set-default-backend"):
        Backend.chosen()
    set_default("numpy")
    assert Backend.chosen().name == "numpy"


def test_an_unknown_name(monkeypatch):
    monkeypatch.setenv("GRAPHBOLT_BACKEND", "torch")
    with pytest.raises(ValueError, match=r"GRAPHBOLT_BACKEND: 'torch' .* one of pytorch, numpy"):
        Backend.chosen()
