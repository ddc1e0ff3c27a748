import tomllib
from importlib.metadata import version
from pathlib import Path

import silentbench

ROOT = Path(__file__).parents[1]


def test_the_wheel_takes_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    found = {
        ".".join([name, *file.parent.relative_to(ROOT / folder).parts])
        for name, folder in listed["package-dir"].items()
        for file in (ROOT / folder).rglob("__init__.py")
    }
    assert found == set(listed["packages"])


def test_every_public_name_loads():
    assert "run" in silentbench.__all__
    assert all(getattr(silentbench, name) is not None for name in silentbench.__all__)


def test_the_command_and_the_citation_give_the_version(bench):
    assert bench("--version").out == f"silentbench {version('silentbench')}\n"
    assert f"version: {version('silentbench')}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
