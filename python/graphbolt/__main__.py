"""python -m graphbolt doctor [--json] | set-default-backend NAME"""

from __future__ import annotations

import argparse
import json
import os
import platform
import sys
import warnings
from dataclasses import asdict

from graphbolt._loading import backend
from graphbolt._loading.doctor import Diagnosis, diagnose
from graphbolt._loading.installed import Library


def as_json(found: Diagnosis) -> dict[str, object]:
    wheel, torch, library = found.wheel, found.torch, found.library
    return {
        "format": 1,
        "ok": found.ok,
        "python": {"version": platform.python_version(), "executable": sys.executable},
        "torch": torch
        and {"version": torch.release.text, "cuda": torch.cuda, "cxx11_abi": torch.cxx11_abi},
        "wheel": wheel
        and {
            "version": wheel.version,
            "variant": wheel.variant,
            "torch": list(dict.fromkeys(each.torch.text for each in wheel.libraries)),
            "index_url": wheel.index_url,
        },
        "library": library
        and {"path": str(library.path), "torch": library.torch.text, "stable": library.is_stable},
        "loaded": found.loaded,
        "backend": found.backend and asdict(found.backend),
        "driver": found.driver,
        "gpus": found.gpus,
        "findings": [asdict(finding) for finding in found.findings],
    }


def _served(library: Library) -> str:
    return f"{library.torch.series} and later" if library.is_stable else library.torch.text


def as_text(found: Diagnosis) -> str:
    wheel, torch, library = found.wheel, found.torch, found.library
    rows = {
        "python": f"{platform.python_version()} at {sys.executable}",
        "torch": torch
        and f"{torch.release.text}, CUDA {torch.cuda or 'none'}, C++11 ABI {torch.cxx11_abi}",
        "graphbolt": wheel and f"{wheel.version}, variant {wheel.variant}",
        "built for": wheel and "torch " + ", ".join(map(_served, wheel.libraries)),
        "index": wheel and wheel.index_url,
        "library": library and f"{library.path.name}, {'loaded' if found.loaded else 'not loaded'}",
        "backend": found.backend and f"{found.backend.name} ({found.backend.source})",
        "driver": found.driver,
        "GPU": ", ".join(found.gpus),
    }
    lines = [f"{name:10} {value or 'none'}" for name, value in rows.items()]
    for finding in found.findings:
        lines += ["", f"{finding.level}: {finding.message}"]
        for remedy in finding.remedies:
            lines.append(f"  {remedy.purpose}:")
            lines += [f"    {name + ':':8}{line}" for name, line in remedy.commands.items()]
    return "\n".join([*lines, "", "graphbolt works." if found.ok else "graphbolt does not work."])


def doctor(arguments: argparse.Namespace) -> int:
    warnings.simplefilter("ignore")  # torch's own, such as on a missing NumPy, are not findings
    found = diagnose()
    print(json.dumps(as_json(found), indent=2) if arguments.json else as_text(found))
    return 0 if found.ok else 1


def set_default_backend(arguments: argparse.Namespace) -> int:
    try:
        default = backend.set_default(arguments.name)
    except ValueError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: cannot write the config file ({error}); set {backend.VARIABLE} instead")
    print(f"The default backend is now {default.name}, in {default.source}.")
    if os.environ.get(backend.VARIABLE):
        print(f"{backend.VARIABLE} is set, and overrides it.")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m graphbolt")
    commands = parser.add_subparsers(required=True, dest="command")
    command = commands.add_parser(
        "doctor", help="say whether this installation works, and how to mend it"
    )
    command.add_argument("--json", action="store_true", help="print the report as JSON")
    command.set_defaults(run=doctor)
    command = commands.add_parser(
        "set-default-backend", help="choose the kind of array that batches hold"
    )
    command.add_argument("name", metavar="NAME", help=", ".join(backend.MODULES))
    command.set_defaults(run=set_default_backend)
    arguments = parser.parse_args()
    return int(arguments.run(arguments))


if __name__ == "__main__":
    sys.exit(main())
