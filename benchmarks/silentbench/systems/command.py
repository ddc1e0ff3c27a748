"""A system that is a program: files in, and a file of texts or a folder of sounds out."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from silentbench.errors import BenchError, CannotRun
from silentbench.systems.card import Card
from silentbench.tasks.inputs import Input
from silentbench.tasks.outputs import OUTPUTS

STDERR = 2


class CommandSystem:
    def __init__(self, card: Card, checkpoint: Path | None) -> None:
        self.card, self.command, self.checkpoint = card, card.command or [], checkpoint
        if any("{checkpoint}" in word for word in self.command) != bool(checkpoint):
            raise BenchError(
                f"'{card.name}' needs --checkpoint exactly when its command uses {{checkpoint}}."
            )
        program = self.command[0]
        if not shutil.which(card.folder / program if os.sep in program else program):
            raise BenchError(
                f"'{card.name}': {program} is no program in {card.folder} or on the PATH. Start a "
                "local one with ./ and make it executable."
            )
        self._answers: dict[str, Any] = {}  # what a call finished, even if it then crashed

    def predict(self, inputs: Sequence[Input]) -> list[Any]:
        if waiting := [item for item in inputs if item.id not in self._answers]:
            with tempfile.TemporaryDirectory(prefix="silentbench-") as scratch:
                self._call(waiting, Path(scratch))
        return [self._answers.pop(item.id) for item in inputs]

    def _call(self, inputs: Sequence[Input], scratch: Path) -> None:
        kind = OUTPUTS[self.card.produces]
        listing, outputs = scratch / "inputs.txt", kind.program_output(scratch)
        listing.write_text("".join(f"{i.id} {i.save(scratch)}\n" for i in inputs), "utf-8")
        places = {"{inputs}": listing, "{outputs}": outputs, "{checkpoint}": self.checkpoint}
        words = [re.sub("|".join(places), lambda m: str(places[m[0]]), w) for w in self.command]
        status = None
        try:
            status = _run(words, self.card.folder)
        finally:
            if outputs.exists():
                self._keep(kind.read_program(outputs, status == 0), inputs)
        if any(item.id not in self._answers for item in inputs):
            raise ChildProcessError(f"{words[0]} ended with status {status} and gave no answer")

    def _keep(self, answers: dict[str, Any], inputs: Sequence[Input]) -> None:
        if unknown := answers.keys() - {item.id for item in inputs}:
            raise ValueError(f"its output has the id '{min(unknown)}', which it was not given")
        self._answers |= answers


def _run(words: list[str], folder: Path) -> int:
    """In a process group of its own, so that a time-out also ends what it started."""
    try:
        process = subprocess.Popen(
            words, cwd=folder, stdin=subprocess.DEVNULL, stdout=STDERR, start_new_session=True
        )
    except OSError as error:
        cause = f"{words[0]} cannot be started: {error.strerror}"
        raise CannotRun(f"{cause}. A script needs a #! line that names its interpreter.") from error
    try:
        with _guard(process.pid):
            return process.wait()
    except BaseException:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
        process.wait()
        raise


@contextmanager
def _guard(group: int) -> Iterator[None]:
    """`kill -9` leaves this process no last word, but closes its pipes. A shell waits for that."""
    if os.name != "posix":
        yield
        return
    watch = ["/bin/sh", "-c", f"read line; kill -s KILL -- -{group}"]
    with subprocess.Popen(watch, stdin=subprocess.PIPE, start_new_session=True) as guard:
        try:
            yield
        finally:
            guard.kill()
