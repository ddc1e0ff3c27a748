import pytest

from silentbench import record_playlist
from silentbench.datasets.tables import read_table


@pytest.fixture
def play():
    """Write a playlist of the demo's sentences, and give its cues."""

    def write(count, folder="play"):
        done = record_playlist("demo", folder, limit=count)
        rows = (row for _, row in read_table(done.cues))
        return [row | {"start": float(row["start"]), "end": float(row["end"])} for row in rows]

    return write
