"""A build that is killed half-way leaves no compiler running, and loses no finished file."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from tests.support.extensions import extension, paths, set_matrix
from tests.support.programs import wheelyard
from tests.support.s3 import private_bucket
from wheelyard.toolchain.launcher import processes

pytestmark = pytest.mark.heavy

IN_ORDER = """
modules = [CppExtension("small._ops", ["ops.cpp", "second.cpp", "third.cpp"])]
BuildExtension = BuildExtension.with_options(use_ninja=False)
"""


def killed_in_the_third_file(folder, ending, **matrix):
    """A project, and the exit code of its build. The third file's assembler waits at a pipe."""
    gate = folder / "gate"
    os.mkfifo(gate)
    files = {"second.cpp": "int second;", "third.cpp": f'asm(".include \\"{gate}\\"");'}
    own_objects = {"CCACHE_DIR": str(folder / "objects")}
    project = extension(folder / "project", IN_ORDER, files, env=own_objects, **matrix)
    with subprocess.Popen([sys.executable, "-m", "wheelyard", "build"], cwd=project) as build:
        while (pipe := _opened_if_read(gate)) is None:
            assert build.poll() is None
            time.sleep(0.05)
        programs = processes.family(build.pid)
        build.send_signal(ending)
    deadline = time.monotonic() + 60
    try:
        while any(map(processes.is_running, programs)):
            assert time.monotonic() < deadline, "a program of the build still runs"
            time.sleep(0.05)
    finally:
        os.close(pipe)
    gate.unlink()
    gate.touch()
    return project, build.returncode


def _opened_if_read(pipe):
    with suppress(OSError):
        return os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
    return None


def test_the_same_machine_resumes_after_sigkill(tmp_path):
    project, code = killed_in_the_third_file(tmp_path, signal.SIGKILL)
    assert code == -signal.SIGKILL
    assert "objects: 1 compiled, 2 reused" in paths(wheelyard("build", cwd=project).stdout)[0]


@pytest.mark.slow
def test_another_machine_resumes_after_a_time_out(tmp_path, minio, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", minio)
    shared = f"s3://{private_bucket(minio).name}/objects"
    project, code = killed_in_the_third_file(tmp_path, signal.SIGTERM, cache=shared)
    assert code == 143
    assert "run it again, and it resumes" in next(project.glob("dist/*/*/*.log")).read_text()
    set_matrix(project, cache=shared, env={"CCACHE_DIR": str(tmp_path / "other objects")})
    (path,) = paths(wheelyard("build", cwd=project).stdout)
    assert "objects: 1 compiled, 2 reused (2 from the shared cache)" in path
