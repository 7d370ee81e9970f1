"""Loading the chosen library into this process."""

from __future__ import annotations

import sys
import traceback
import warnings
from functools import lru_cache

from graphbolt._loading import choice, remedy
from graphbolt._loading.installed import Library, Torch, Wheel
from graphbolt._loading.remedy import LoadError


def imported_to_run_main() -> bool:
    """Whether `python -m graphbolt`, rather than a program, is importing the package."""
    modules = (
        frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe())
    )
    machinery = ("graphbolt", "importlib", "_frozen_importlib")
    return next((name for name in modules if name.split(".")[0] not in machinery), "") == "runpy"


@lru_cache(maxsize=None)
def load() -> Wheel:
    wheel = Wheel.read()
    torch = find_torch(wheel)
    library = choice.choose(wheel, torch)
    if warning := choice.prerelease_warning(library, torch):
        mend = remedy.from_source(wheel.variant)
        warnings.warn(remedy.explain(warning, (mend,), wheel.installer), stacklevel=3)
    _open(library, wheel)
    return wheel


def find_torch(wheel: Wheel) -> Torch:
    try:
        return Torch.imported()
    except Exception as error:  # a damaged torch raises anything
        absent = isinstance(error, ModuleNotFoundError) and error.name == "torch"
        state = "is not installed" if absent else f"fails to import: {error}"
        cause = f"graphbolt needs torch, which {state}."
        mend = remedy.matching_torch(wheel, again=not absent)
        raise LoadError(cause, mend, installer=wheel.installer) from error


def has_cuda() -> bool:
    return load().variant != "cpu"


def require_cuda(feature: str) -> None:
    """Raise, with the way out, unless this wheel has CUDA kernels."""
    if has_cuda():
        return
    wheel, torch = load(), Torch.imported()
    cause = (
        f"{feature} needs a CUDA wheel, but graphbolt {wheel.version} is the "
        f"{wheel.variant} variant."
    )
    if not remedy.can_exist(torch, "cuda"):
        raise RuntimeError(f"{cause} There is none for Windows: use the CPU, or Linux.")
    if not torch.cuda:
        where = f" ({wheel.index_url} gives the command for both)" if wheel.index_url else ""
        raise RuntimeError(
            f"{cause} torch {torch.release.text} has no CUDA either: install a CUDA build of "
            f"torch{where}, then run `python -m graphbolt doctor`."
        )
    mend = remedy.matching_wheel(wheel, torch, torch.variant)
    raise RuntimeError(remedy.explain(cause, (mend,), wheel.installer))


def _open(library: Library, wheel: Wheel) -> None:
    import torch

    if str(library.path.resolve()) in torch.ops.loaded_libraries:
        return
    # A second definition of a namespace throws inside dlopen, which aborts the process.
    if hasattr(torch.ops.graphbolt_native, "sample_neighbors"):
        raise LoadError("Another copy of graphbolt is already loaded; keep one on sys.path.")
    try:
        torch.ops.load_library(str(library.path))  # type: ignore[no-untyped-call]
    except OSError as error:
        # Newer releases of torch wrap the dynamic loader's message in one that hides it.
        cause = f"graphbolt cannot load {library.path.name}: {error.__cause__ or error}"
        mend = remedy.from_source(wheel.variant)
        raise LoadError(cause, mend, installer=wheel.installer) from None
