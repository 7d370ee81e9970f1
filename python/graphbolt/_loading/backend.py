"""The backend: which library's arrays batches hold."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path

VARIABLE = "GRAPHBOLT_BACKEND"
# Each backend's module, which is also its name on PyPI.
MODULES = {"pytorch": "torch", "numpy": "numpy", "jax": "jax", "tensorflow": "tensorflow"}
MAX_CONFIG_BYTES = 1 << 16


@dataclass(frozen=True)
class Backend:
    name: str
    source: str  # VARIABLE, the config file's path, or "default"

    @classmethod
    def chosen(cls) -> Backend:
        """The variable's, else the config file's, else PyTorch. A bad choice is a ValueError."""
        if text := os.environ.get(VARIABLE, "").strip():
            try:
                return cls(parse_name(text), VARIABLE)
            except ValueError as error:
                raise ValueError(f"{VARIABLE}: {error}") from None
        path = config_path()
        # Unlike Path's, this is False in a home folder that the user may not enter.
        if os.path.isfile(path):  # noqa: PTH113
            return cls(_name_in(path), str(path))
        return cls("pytorch", "default")

    @property
    def module(self) -> str:
        return MODULES[self.name]

    def not_installed(self) -> str:
        return (
            f"The backend is {self.name} (from {self.source}), which is not installed. "
            f"Run `pip install {self.module}`, or set {VARIABLE}=pytorch."
        )


def parse_name(text: str) -> str:
    name = text.strip().lower()
    if name not in MODULES:
        raise ValueError(f"{text!r} is not a backend; choose one of {', '.join(MODULES)}")
    return name


def config_path() -> Path:
    # Unlike Path's, this does not raise for a user with no home folder.
    folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")  # noqa: PTH111
    return Path(folder, "graphbolt", "config.json")


def set_default(text: str) -> Backend:
    """Write the config file."""
    name, path = parse_name(text), config_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"backend": name}) + "\n")
    return Backend(name, str(path))


def _name_in(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise ValueError(f"it is over {MAX_CONFIG_BYTES} bytes")
        config = json.loads(path.read_bytes())
        if not (isinstance(config, dict) and isinstance(config.get("backend"), str)):
            raise ValueError('it is not like {"backend": "numpy"}')
        return parse_name(config["backend"])
    except (OSError, ValueError, RecursionError) as error:
        raise ValueError(
            f"cannot read the backend from {path}: {error}. "
            "To write it anew, run `python -m graphbolt set-default-backend NAME`."
        ) from None
