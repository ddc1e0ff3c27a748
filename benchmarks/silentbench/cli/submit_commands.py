"""`bench submit` and `bench verify`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import silentbench
from silentbench.cli import options, output
from silentbench.cli.options import data_options, expands
from silentbench.errors import BenchError
from silentbench.progress import counted

app = Typer()
NOT_SCORED_AGAIN = "not scored again, which takes --data, and for speech --predictions"
CURE = "Score the whole test set, without --splits or --limit, and edit none of the result's files."


@app.command()
def submit(
    result: Annotated[Path, Argument(help="A result's folder.")],
    out: Annotated[
        Path, Option("--out", "--results", help="The leaderboard's results.", metavar="DIR")
    ] = Path("leaderboard/results"),
    licence: Annotated[str | None, Option(help="If the card has none.", metavar="TEXT")] = None,
    training_data: Annotated[str | None, Option(help="Likewise.", metavar="TEXT")] = None,
    with_references: Annotated[
        bool, Option("--with-references", help="Keep their text, if you may publish it.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Check a result, and write it as the files of a pull request."""
    folder = silentbench.submit(
        result, out, licence=licence, training_data=training_data, with_references=with_references
    )
    if json:
        output.show_json({"submission": folder})
    else:
        print(folder)
        silentbench.notify("Run `bench leaderboard`, then commit both for a pull request.")


@app.command()
@expands("data", data_options)
def verify(
    data: "silentbench.Data",
    results: Annotated[
        list[Path] | None, Argument(help="By default, leaderboard/results.", metavar="[RESULT]...")
    ] = None,
    references: options.References = None,
    predictions: Annotated[
        Path | None, Option(help="The sounds of a speech result.", metavar="DIR")
    ] = None,
    json: options.Json = False,
) -> None:
    """Score results again, and check their test items and metadata."""
    verdicts = silentbench.verify(
        results or [], data, references=references, predictions=predictions
    )
    failed = [verdict for verdict in verdicts if verdict.faults]
    if json:
        output.show_json(verdicts)
    else:
        for verdict in verdicts:
            how = "scored again" if verdict.scored_again else NOT_SCORED_AGAIN
            print(f"FAILED {verdict.folder}" if verdict.faults else f"ok {verdict.folder}: {how}")
        print(f"{counted(len(verdicts), 'result')}, {len(failed):,} failed")
    if failed:
        reasons = [f"{verdict.folder}: {'; '.join(verdict.faults)}." for verdict in failed]
        raise BenchError("\n".join([*reasons, CURE]))
