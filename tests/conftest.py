import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from silentbench.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
settings.load_profile("seeded")

REAL_DATA = Path(
    os.environ.get("SILENTBENCH_TEST_DATA") or Path(__file__).parents[2] / "shared/data"
)


def pytest_collection_modifyitems(items):
    for item in items:
        if "real_data" in item.fixturenames:
            item.add_marker(pytest.mark.real_data)


@pytest.fixture
def real_data():
    if not REAL_DATA.exists():
        pytest.skip("the real recordings are absent")
    return REAL_DATA


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    """Each test has its own working folder and cache."""
    monkeypatch.setenv("SILENTBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.chdir(tmp_path)


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def bench(capsys, monkeypatch):
    """Run a command line in this process."""

    def call(line, *more):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["bench", *line.split(), *map(str, more)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Finished(stop.value.code or 0, *capsys.readouterr())

    return call
