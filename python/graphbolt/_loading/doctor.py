"""Finds out what is installed, whether it works, and what would mend it."""

from __future__ import annotations

import importlib.util
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass, field

from graphbolt._loading import choice, library, remedy
from graphbolt._loading.backend import Backend
from graphbolt._loading.installed import Library, Torch, Wheel
from graphbolt._loading.remedy import LoadError, Remedy

# Run in a process of its own, because a wrong library can crash the one that loads it.
TRIAL = """
import sys, warnings
warnings.simplefilter("ignore")
try:
    import graphbolt, torch
    graphbolt.expand_indptr(torch.tensor([0, 1], device=sys.argv[1]))
except Exception as error:
    sys.exit(getattr(error, "cause", str(error)))
"""


@dataclass(frozen=True)
class Finding:
    level: str  # "error": graphbolt does not work; "notice": it does
    message: str
    remedies: tuple[Remedy, ...] = ()


@dataclass
class Diagnosis:
    wheel: Wheel | None = None
    torch: Torch | None = None
    library: Library | None = None
    loaded: bool = False
    backend: Backend | None = None
    driver: str | None = None
    gpus: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return all(finding.level != "error" for finding in self.findings)


def diagnose() -> Diagnosis:
    found = Diagnosis()
    found.driver, found.gpus = _nvidia_smi()
    try:
        found.wheel = wheel = Wheel.read()
        found.torch = torch = library.find_torch(wheel)
        found.library = choice.choose(wheel, torch)
        found.findings += _library_notices(wheel, torch, found.library)
        _try("cpu", remedy.from_source(wheel.variant))
        found.loaded = True
        gpu_works = _torch_sees_gpu()
        found.findings += _cuda_notices(wheel, torch, bool(found.gpus), gpu_works)
        if gpu_works and wheel.variant != "cpu":
            _try("cuda", remedy.matching_wheel(wheel, torch, torch.variant))
    except LoadError as error:
        found.findings.append(Finding("error", error.cause, error.remedies))
    except ImportError as error:
        found.findings.append(Finding("error", str(error)))
    try:
        found.backend = Backend.chosen()
        found.findings += _backend_errors(found.backend)
    except ValueError as error:
        found.findings.append(Finding("error", str(error)))
    return found


def _backend_errors(backend: Backend) -> list[Finding]:
    """A torch that is absent has a finding of its own."""
    if backend.name == "pytorch" or importlib.util.find_spec(backend.module):
        return []
    return [Finding("error", backend.not_installed())]


def _try(device: str, mend: Remedy) -> None:
    command = [sys.executable, "-c", TRIAL, device]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode == 0:
        return
    cause = done.stderr.strip()
    if done.returncode < 0:
        cause = f"The library crashed ({signal.strsignal(-done.returncode)}). {cause}".strip()
    raise LoadError(cause or f"The library crashed (exit code {done.returncode}).", mend)


def _library_notices(wheel: Wheel, torch: Torch, chosen: Library) -> list[Finding]:
    if warning := choice.prerelease_warning(chosen, torch):
        return [Finding("notice", warning, (remedy.from_source(wheel.variant),))]
    if chosen.is_stable or chosen.torch.patch == torch.release.patch:
        return []
    message = (
        f"The wheel has no library for torch {torch.release.text}, so it uses the one for "
        f"{chosen.torch.text}, the nearest of the same minor release."
    )
    return [Finding("notice", message)]


def _cuda_notices(wheel: Wheel, torch: Torch, has_gpu: bool, gpu_works: bool) -> list[Finding]:
    if not remedy.can_exist(torch, "cuda"):
        message = "On Windows graphbolt has no CUDA, so sampling runs on the CPU."
        return [Finding("notice", message)] if torch.cuda or has_gpu else []
    notices = []
    if torch.cuda and torch.variant != wheel.variant:
        message = f"torch is built for {torch.variant}, and this is the {wheel.variant} wheel."
        if wheel.variant == "cpu":
            message += " Pipelines run; sampling on a GPU and overlapped fetching are off."
        mend = remedy.matching_wheel(wheel, torch, torch.variant)
        notices.append(Finding("notice", message, (mend,)))
    if not torch.cuda and (has_gpu or wheel.variant != "cpu"):
        message = "This torch has no CUDA, so everything runs on the CPU."
        if wheel.index_url:
            message += f" {wheel.index_url} gives the command for a CUDA torch and its wheel."
        notices.append(Finding("notice", message))
    if torch.cuda and has_gpu and not gpu_works:
        message = (
            f"torch cannot use the GPU. Check that the driver supports CUDA {torch.cuda}, "
            "and that CUDA_VISIBLE_DEVICES does not hide the GPU."
        )
        notices.append(Finding("notice", message))
    return notices


def _torch_sees_gpu() -> bool:
    import torch

    return torch.cuda.is_available()


def _nvidia_smi() -> tuple[str | None, list[str]]:
    """The driver's version and the GPUs' names, found without torch."""
    if not shutil.which("nvidia-smi"):
        return None, []
    command = ["nvidia-smi", "--query-gpu=driver_version,name", "--format=csv,noheader"]
    try:
        listing = subprocess.run(command, capture_output=True, text=True, check=True, timeout=20)
    except (OSError, subprocess.SubprocessError):
        return None, []
    rows = [line.split(", ", 1) for line in listing.stdout.splitlines() if ", " in line]
    return (rows[0][0] if rows else None), [name for _, name in rows]
