import re
from pathlib import Path

from makers import example_system

from silentbench.boards.board import plain
from silentbench.settings import flattened
from silentbench.vibration.settings import Condition

DOCS = Path(__file__).parents[1] / "docs"


def test_the_example_system_runs_as_written(bench):
    result = bench(example_system().removeprefix("bench"), "--json").json
    assert (result["system"], result["items"], result["failed"]) == ("my-system", 2, 0)


def test_a_new_system_is_on_a_leaderboard_in_the_commands_that_are_shown(bench):
    commands = re.search(r"```sh\n(.*?)```", (DOCS / "submitting.md").read_text("utf-8"), re.S)[1]
    assert [bench(line.removeprefix("bench")).status for line in commands.splitlines()] == [0] * 4
    assert "| mine " in Path("leaderboard/README.md").read_text("utf-8")
    assert Path("leaderboard/site/index.html").exists()


def test_the_simulators_page_gives_its_defaults():
    rows = re.findall(
        r"^\| (`\w+\..*?) \| (.*?) \|", (DOCS / "methods/simulator.md").read_text("utf-8"), re.M
    )
    stated = {
        key.strip("`"): value.strip("`")
        for keys, values in rows
        for key, value in zip(keys.split(", "), values.split(", "), strict=True)
    }
    assert stated == {key: plain(value) for key, value in flattened(Condition().model_dump())}
