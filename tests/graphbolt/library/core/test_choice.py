"""Which library each torch gets, and which command when it gets none."""

from dataclasses import replace
from importlib import metadata
from pathlib import Path

import pytest

import graphbolt as gb
from graphbolt._loading import doctor
from graphbolt._loading.choice import choose, prerelease_warning
from graphbolt._loading.installed import Library, Release, Torch, Wheel


def wheel(*releases, variant="cpu", abi=1, url="https://example.org/wheels/"):
    libraries = tuple(Library(Path(each), Release.parse(each), abi) for each in releases)
    return Wheel(f"0.1.0+{variant}.torch.{libraries[0].torch.series}", variant, libraries, url)


def with_stable(built):
    stable = Library(Path("stable"), Release.parse("2.10.0"), None)
    return replace(built, libraries=(*built.libraries, stable))


@pytest.mark.parametrize(
    ("version", "chosen", "warns"),
    [
        ("2.9.0+cu128", "2.9.0", False),
        ("2.9.1", "2.9.1", False),
        ("2.9.2", "2.9.1", False),
        ("2.9.10+rocm6.4", "2.9.1", False),
        ("2.10.0", "2.10.0", False),
        ("2.1.0", "2.1.2", False),
        ("2.3.1.post300", "2.3.1", False),
        ("2.4.0a0+07cecf4.nv24.05", "2.4.0", True),
        ("2.9.0.dev20250801+cu128", "2.9.0", True),
        ("2.9.1rc2", "2.9.1", True),
        ("2.9.1+devtoolset", "2.9.1", False),
    ],
)
def test_the_nearest_patch_of_the_minor(version, chosen, warns):
    torch = Torch(Release.parse(version), 1, None)
    library = choose(wheel("2.1.2", "2.3.0", "2.3.1", "2.4.0", "2.9.0", "2.9.1", "2.10.0"), torch)
    assert library.torch.text == chosen
    assert bool(prerelease_warning(library, torch)) == warns


@pytest.mark.parametrize(
    ("installed", "torch", "expected"),
    [
        (
            wheel("2.9.1"),
            ("2.10.0", 1, "12.8"),
            [
                "for torch 2.9, but torch 2.10.0",
                "wheels/torch-2.10/cpu/ graphbolt==0.1.0+cpu.torch.2.10",
            ],
        ),
        (
            wheel("2.9.1", variant="cu128"),
            ("2.11.0", 1, "13.0"),
            [
                "torch-2.11/cu130/ graphbolt==0.1.0+cu130.torch.2.11",
                "torch-2.9/cu128/ torch==2.9.1",
            ],
        ),
        (
            wheel("2.6.0", abi=0),
            ("2.6.0+cu126", 1, "12.6"),
            ["2.6.0 with _GLIBCXX_USE_CXX11_ABI=0", "2.6.0+cu126 here", "torch-2.6/cu126/"],
        ),
        (
            wheel("2.3.1", abi=0),
            ("2.3.1.post300", 1, "12.0"),
            ["has _GLIBCXX_USE_CXX11_ABI=1", "--no-deps ./python"],
        ),
        (wheel("2.9.1", url=None), ("2.10.0", 1, None), ["--no-deps ./python"]),
        (
            wheel("2.9.1", url="https://example.org/a b;c"),
            ("2.10.0", 1, None),
            ["-i 'https://example.org/a b;c/torch-2.10/cpu/'"],
        ),
    ],
)
def test_a_refusal_gives_both_versions_and_the_command(installed, torch, expected):
    with pytest.raises(ImportError) as refusal:
        choose(installed, Torch(Release.parse(torch[0]), *torch[1:]))
    assert [part for part in expected if part not in str(refusal.value)] == []


@pytest.mark.parametrize(
    ("version", "abi", "chosen"),
    [
        ("2.10.0", 1, "2.10.0"),
        ("2.12.1", 1, "2.12.0"),
        ("2.10.0a0", 1, "2.10.0"),
        ("2.11.0", 1, "stable"),
        ("2.12.0", 0, "stable"),
        ("2.12.0.dev20260301", 1, "stable"),
        ("3.0.0", 1, "stable"),
    ],
)
def test_the_stable_library_serves_where_no_other_is_sure_to(version, abi, chosen):
    torch = Torch(Release.parse(version), abi, None)
    library = choose(with_stable(wheel("2.10.0", "2.12.0")), torch)
    assert library.path.name == chosen
    assert bool(prerelease_warning(library, torch)) == (version == "2.10.0a0")


def test_the_stable_library_serves_no_older_torch():
    with pytest.raises(ImportError, match=r"for torch 2\.10 and later, but torch 2\.9\.1"):
        choose(with_stable(wheel("2.10.0")), Torch(Release.parse("2.9.1"), 1, None))


def test_a_wheel_too_new_for_the_driver_is_sent_to_torchs_variant(monkeypatch):
    monkeypatch.setattr(Wheel, "read", lambda: wheel("2.9.1", variant="cu130"))
    monkeypatch.setattr(Torch, "imported", lambda: Torch(Release.parse("2.9.1"), 1, "12.6"))
    monkeypatch.setattr(doctor, "_torch_sees_gpu", lambda: True)
    monkeypatch.setattr(doctor, "TRIAL", "import sys; sys.exit(sys.argv[1] == 'cuda')")
    error = doctor.diagnose().findings[-1]
    assert error.level == "error"
    assert "graphbolt==0.1.0+cu126.torch.2.9" in error.remedies[0].commands["pip"]


def test_a_damaged_torch_is_installed_again(monkeypatch):
    monkeypatch.setattr(Wheel, "read", lambda: wheel("2.9.1"))
    monkeypatch.setattr(Torch, "imported", lambda: __import__("torch.a_lost_file"))
    (error,) = doctor.diagnose().findings
    assert "torch, which fails to import" in error.message
    for command in error.remedies[0].commands.values():
        assert command.endswith("torch==2.9.1 --force-reinstall")


def test_the_package_knows_its_version():
    assert metadata.version("graphbolt").partition("+")[0] == gb.__version__
