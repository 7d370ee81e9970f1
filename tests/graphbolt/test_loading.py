"""Broken installations: what the import and the doctor say, and that their commands mend them."""

import os
import re
import stat
from pathlib import Path

import pytest

from tests.support.programs import NEW_TORCH, OLD_TORCH, UV, run

IMPORT = ("-c", "import graphbolt")
PIN_A_GRAPH = (
    "import graphbolt as gb, torch\n"
    "gb.fused_csc_sampling_graph(torch.tensor([0, 1]), torch.tensor([0])).pin_memory_()"
)


def pip_command(message):
    return re.search(r"^ +(\S+ -m pip install .*)$", message, re.MULTILINE)[1]


def library_of(environment):
    return next(environment.packages.glob("graphbolt/lib/*.so"))


def test_a_cuda_feature_gives_the_command_that_mends_a_cpu_wheel(environment, index_of):
    index_of("cuda")
    broken = environment("new")
    message = broken.run("-c", PIN_A_GRAPH, expect=1).stderr
    assert "graphbolt 0.1.0+cpu.torch.2.16 is the cpu variant" in message

    run("sh", "-c", pip_command(message))
    report = broken.doctor()
    assert (report["wheel"]["variant"], report["loaded"]) == ("cu132", True)
    assert report["torch"]["version"] == f"{NEW_TORCH}+cu132"
    assert "needs a CUDA wheel" not in broken.run("-c", PIN_A_GRAPH, expect=None).stderr


def test_another_minor_is_refused_before_dlopen_and_mended(environment, index_of):
    index_of("old")
    broken = environment("new", torch=OLD_TORCH)
    message = broken.run(*IMPORT, expect=1, env={"LD_DEBUG": "files"}).stderr
    assert "libtorch_cpu.so" in message
    assert "libgraphbolt" not in message
    assert f"built for torch 2.16, but torch {OLD_TORCH}+cu121 is installed" in message

    report = broken.doctor(expect=1)
    assert (report["ok"], report["loaded"], report["library"]) == (False, False, None)
    assert report["findings"][0]["remedies"][0]["commands"]["pip"] == pip_command(message)
    run("sh", "-c", pip_command(message))
    broken.run(*IMPORT)


@pytest.mark.slow
def test_without_torch_the_doctors_uv_commands_mend_it(environment, index_of):
    index_of("cuda")
    broken = environment("new", torch=None)
    message = broken.run(*IMPORT, expect=1).stderr
    assert "graphbolt needs torch, which is not installed" in message
    assert pip_command(message).endswith(f"install torch=={NEW_TORCH}")

    path = {"PATH": f"{Path(UV).parent}{os.pathsep}{os.environ['PATH']}"}
    text = broken.run("-m", "graphbolt", "doctor", expect=1).stdout
    run("sh", "-c", re.search(r"uv: +(.*)", text)[1], env=path)
    # With torch there, the doctor points from the CPU wheel to the one for torch's CUDA.
    report = broken.doctor()
    assert report["loaded"]
    run("sh", "-c", report["findings"][0]["remedies"][0]["commands"]["uv"], env=path)
    installed = {each.name for each in broken.packages.glob("*.dist-info")}
    assert {
        "graphbolt-0.1.0+cu132.torch.2.16.dist-info",
        f"torch-{NEW_TORCH}.dist-info",
    } <= installed


def test_the_doctor_shows_the_nearest_patch_and_the_gpu(environment, tmp_path):
    installed = environment("new")
    (tmp_path / "sitecustomize.py").write_text("import torch; torch.__version__ = '2.16.3'")
    smi = tmp_path / "nvidia-smi"
    smi.write_text("#!/bin/sh\necho '580.65.06, NVIDIA H100 80GB HBM3'")
    smi.chmod(stat.S_IRWXU)
    settings = {"PYTHONPATH": str(tmp_path), "PATH": str(tmp_path), "CUDA_VISIBLE_DEVICES": ""}
    text = installed.run("-m", "graphbolt", "doctor", env=settings).stdout
    for expected in (
        "libgraphbolt_pytorch_2.16.0.so, loaded",
        "no library for torch 2.16.3, so it uses the one for 2.16.0",
        "driver     580.65.06",
        "GPU        NVIDIA H100 80GB HBM3",
        "torch cannot use the GPU",
        "/torch-2.16/cu132/",
    ):
        assert expected in text


def test_a_prerelease_loads_with_a_warning(environment):
    program = "import torch; torch.__version__ = '2.2.0a0+07cecf4.nv24.05'; import graphbolt"
    assert (
        "2.2.0a0+07cecf4.nv24.05 is a pre-release" in environment("old").run("-c", program).stderr
    )


@pytest.mark.parametrize("wheel", ["old", "new"])
def test_a_failed_dlopen_shows_the_loaders_message(environment, wheel):
    broken = environment(wheel)
    library = library_of(broken)
    library.write_bytes(library.read_bytes().replace(b"libc10.so", b"libxyz.so"))
    assert "libxyz.so: cannot open shared object file" in broken.run(*IMPORT, expect=1).stderr


def test_the_doctor_outlives_a_library_that_crashes(environment):
    broken = environment("old")
    os.truncate(library_of(broken), 8192)
    report = broken.doctor(expect=1)
    assert not report["loaded"]
    assert "The library crashed" in report["findings"][0]["message"]


def test_eight_imports_at_once_write_and_ask_nothing(environment, tmp_path):
    # Root ignores a read-only folder, so the test watches for writes instead of forbidding them.
    program = """
import os, sys, torch
def forbid(event, details):
    writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
    assert not writes and event not in ("os.mkdir", "builtins.input"), (event, details)
sys.addaudithook(forbid)
children = [os.fork() or os._exit(not __import__("graphbolt")) for _ in range(8)]
print([os.waitpid(child, 0)[1] for child in children])
"""
    done = environment("old").run("-B", "-c", program, env={"HOME": str(tmp_path)}, input="")
    assert (done.stdout, done.stderr) == (f"{[0] * 8}\n", "")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("order", ["dgl, graphbolt", "graphbolt, dgl"])
def test_dgl_and_graphbolt_work_in_one_process(environment, order):
    program = f"""
import torch, {order}
for gb in (dgl.graphbolt, graphbolt):
    print(gb.isin(torch.tensor([1, 2]), torch.tensor([2])).tolist())
torch.ops.graphbolt.set_max_uva_threads(32)
# DGL's CUDA build also defines this.
torch.library.Library("graphbolt", "FRAGMENT").define("set_max_uva_threads(int _0) -> ()")
"""
    assert environment("old").run("-c", program).stdout.splitlines() == ["[False, True]"] * 2


def test_another_programs_dash_m_still_gets_the_import_error(environment):
    broken = environment("new", torch=None)
    (broken.path / "trainer").mkdir()
    (broken.path / "trainer/__init__.py").write_text("import graphbolt")
    assert "graphbolt needs torch" in broken.run("-m", "trainer", expect=1).stderr
