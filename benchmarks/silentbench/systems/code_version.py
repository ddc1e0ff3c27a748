"""Hashes of a system's code and of the files that it is told to read, so that work done with an
older version is not taken for new."""

import ast
import inspect
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from silentbench.identity import tree_hashes
from silentbench.settings import flattened
from silentbench.storage import cache_folder, content_hash, digest
from silentbench.systems.card import Card
from silentbench.systems.own_modules import own_modules
from silentbench.systems.python import system_class

# A setting or a flag of such a name says where the system writes, which changes as it works.
WRITTEN = re.compile(r"(^|[-_.])(out|outputs?|logs?|cache|te?mp)(dir|file)?($|[-_])", re.IGNORECASE)


def code_version(card: Card, settings: dict[str, Any]) -> str:
    """Covers the system's module or its command's scripts, all that they import from their own
    folder or package, and each file or folder that the command or `settings` name."""
    if card.instance is not None:  # Nothing tells whether it has changed since the last call.
        return uuid.uuid4().hex
    named = list(_named(card, settings))
    scripts = [path for path in named if path.suffix == ".py"]
    code = [_with_imports([script], script.parent, None) for script in scripts]
    others = [tree_hashes(path) for path in named if path not in scripts]
    return digest(None if card.command else _class_version(card), code, others)


@cache
def harness_version() -> str:
    """Its version number stays the same from one commit to the next."""
    return digest([content_hash(file) for file in sorted(Path(__file__).parents[1].rglob("*.py"))])


def _class_version(card: Card) -> str:
    kind = system_class(card)
    if card.has_own_code:
        return _with_imports(own_modules(card).at_import, card.folder, None)
    first = Path(inspect.getfile(kind))
    depth = kind.__module__.count(".") + (first.name == "__init__.py")
    return _with_imports([first], first.parents[depth], kind.__module__.split(".")[0])


def _named(card: Card, settings: dict[str, Any]) -> Iterator[Path]:
    """A program runs in its card's folder. A class may read from there or from the working one."""
    pairs = [
        (key, each)
        for key, value in flattened(settings)
        for each in (value if isinstance(value, list) else [value])
    ]
    for before, word in pairwise(["", *(card.command or [])]):
        flag, _, value = word.partition("=")
        pairs += [(before if before.startswith("-") else "", word), (flag, value)]
    roots = [card.folder] if card.command else [card.folder, Path.cwd()]
    # A folder that holds one of these changes with every run.
    busy = [Path.cwd().resolve(), card.folder.resolve(), cache_folder("runs").resolve()]
    for key, value in pairs:
        if not (isinstance(value, str) and value) or WRITTEN.search(key):
            continue
        places = [root / os.path.expanduser(value) for root in roots]  # noqa: PTH111
        if re.fullmatch(r"[\w.]+(:\w+)?", value):  # It may be a module, or a class in one.
            parts = re.split("[.:]", value)
            places += [card.folder / f"{'/'.join(parts[:n])}.py" for n in range(1, len(parts) + 1)]
        for place in dict.fromkeys(places):
            with suppress(OSError, ValueError):  # The text may be no path at all.
                real = place.resolve(strict=True)
                is_busy = any(folder.is_relative_to(real) for folder in busy)
                if real.is_file() or (real.is_dir() and not is_busy):
                    yield place


def _with_imports(first: list[Path], root: Path, package: str | None) -> str:
    hashes, waiting = {}, list(first)
    while waiting:
        if (file := waiting.pop()) not in hashes:
            hashes[file], imports = _parsed(file.read_bytes())
            waiting += _imported(file, imports, root, package)
    return digest(sorted(hashes.values()))


@lru_cache(maxsize=256)
def _parsed(source: bytes) -> tuple[str, list[ast.Import | ast.ImportFrom]]:
    """Its hash leaves out comments and layout, so that tidying up costs no training."""
    try:
        tree = ast.parse(source)
    except SyntaxError, ValueError:  # compiled, or never really imported
        return digest(source.hex()), []
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    return digest(ast.unparse(tree)), imports


def _imported(
    file: Path, imports: list[ast.Import | ast.ImportFrom], root: Path, package: str | None
) -> Iterator[Path]:
    for node in imports:
        level, module = getattr(node, "level", 0), getattr(node, "module", None) or ""
        for alias in node.names:
            parts = [part for part in f"{module}.{alias.name}".split(".") if part]
            if not level and package not in (None, parts[0]):
                continue
            place = file.parents[level - 1] if level else root
            for part in parts:
                place /= part
                yield from filter(Path.is_file, [place.with_suffix(".py"), place / "__init__.py"])
