"""A hash of a system's code, so that work done by an older version is not taken for new."""

import ast
import hashlib
import inspect
import uuid
from collections.abc import Iterator
from pathlib import Path

from silentbench.storage import digest, identity
from silentbench.systems.card import Card
from silentbench.systems.python import system_class

LONGEST_NAME = 255  # A longer word of a command is code or data, not a path.


def code_version(card: Card) -> str:
    """Covers the system's module, or the files that its command names, and all that they import
    from their own folder or package."""
    if card.instance is not None:  # Nothing tells whether it has changed since the last call.
        return uuid.uuid4().hex
    if card.command:
        named = [card.folder / word for word in card.command if len(word) < LONGEST_NAME]
        scripts = [path for path in named if path.is_file() and path.suffix == ".py"]
        others = [identity(path) for path in named if path.is_file() and path not in scripts]
        return digest(others, [_with_imports(script, script.parent, None) for script in scripts])
    kind = system_class(card)
    first = Path(inspect.getfile(kind))
    if card.has_own_code:
        return _with_imports(first, card.folder, None)
    depth = kind.__module__.count(".") + (first.name == "__init__.py")
    return _with_imports(first, first.parents[depth], kind.__module__.split(".")[0])


def _with_imports(first: Path, root: Path, package: str | None) -> str:
    files, waiting = {first}, [first]
    while waiting:
        found = set(_imported(waiting.pop(), root, package)) - files
        files |= found
        waiting += found
    return digest(sorted(hashlib.sha256(file.read_bytes()).hexdigest() for file in files))


def _imported(file: Path, root: Path, package: str | None) -> Iterator[Path]:
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except SyntaxError, ValueError:  # compiled, or never really imported
        return
    for node in nodes:
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        level, module = getattr(node, "level", 0), getattr(node, "module", None) or ""
        for alias in node.names:
            parts = [part for part in f"{module}.{alias.name}".split(".") if part]
            if not level and package not in (None, parts[0]):
                continue
            place = file.parents[level - 1] if level else root
            for part in parts:
                place /= part
                yield from filter(Path.is_file, [place.with_suffix(".py"), place / "__init__.py"])
