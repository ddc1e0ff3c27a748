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

# A folder under such a name is where the system writes, and changes as it works. A program may
# well read its weights from one of the second kind, and loses no training by a needless change.
WRITTEN = "out|outputs?|o|logs?|logging|cache|te?mp"
WRITTEN_IN_TRAINING = f"{WRITTEN}|save|work|exp|runs?|results?"
PATH_LIKE = re.compile(r"[\w./-]+")

type Import = ast.Import | ast.ImportFrom


def code_version(card: Card, settings: dict[str, Any]) -> str:
    """Covers the system's module or its command's scripts, all that they import from their own
    folder or package, and each file or folder that the command or `settings` name."""
    if card.instance is not None:  # Nothing tells whether it has changed since the last call.
        return uuid.uuid4().hex
    named = list(_named(card, settings))
    scripts = [path for path in named if path.suffix in (".py", ".sh")]
    others = [tree_hashes(path) for path in named if path not in scripts]
    code = _with_imports(scripts, [card.folder, *(script.parent for script in scripts)], None)
    return digest(None if card.command else _class_version(card), code, list(filter(None, others)))


@cache
def harness_version() -> str:
    """Its version number stays the same from one commit to the next."""
    return digest([content_hash(file) for file in sorted(Path(__file__).parents[1].rglob("*.py"))])


def _class_version(card: Card) -> str:
    kind = system_class(card)
    if card.has_own_code:
        return _with_imports(own_modules(card).at_import, [card.folder], None)
    first = Path(inspect.getfile(kind))
    depth = kind.__module__.count(".") + (first.name == "__init__.py")
    return _with_imports([first], [first.parents[depth]], kind.__module__.split(".")[0])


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
        if not (isinstance(value, str) and value):
            continue
        places = [root / os.path.expanduser(value) for root in roots]  # noqa: PTH111
        if re.fullmatch(r"[\w.]+(:\w+)?", value):  # It may be a module, or a class in one.
            parts = re.split("[.:]", value)
            places += [card.folder / f"{'/'.join(parts[:n])}.py" for n in range(1, len(parts) + 1)]
        for place in dict.fromkeys(places):
            with suppress(OSError, ValueError):  # The text may be no path at all.
                real = place.resolve(strict=True)
                is_busy = any(folder.is_relative_to(real) for folder in busy)
                if real.is_file() or (real.is_dir() and not (is_busy or _is_written(key, card))):
                    yield place


def _is_written(key: str, card: Card) -> bool:
    words = re.sub("(?<=[a-z])(?=[A-Z])", "_", key).lower()
    kinds = WRITTEN if card.command else WRITTEN_IN_TRAINING
    return bool(re.search(rf"(^|[-_.])({kinds})(dir|path|folder)?($|[-_.])", words))


def _with_imports(first: list[Path], roots: list[Path], package: str | None) -> str:
    """With a `package`, only its own modules count."""
    hashes, waiting = {}, list(first)
    while waiting:
        if (file := waiting.pop().resolve()) not in hashes:
            hashes[file], imports, words = _parsed(file.read_bytes(), file.suffix)
            for root in dict.fromkeys(roots if package else [*roots, file.parent]):
                waiting += _imported(file, imports, root, package)
                waiting += () if package else _mentioned(words, root)
    return digest(sorted(hashes.values()))


@lru_cache(maxsize=256)
def _parsed(source: bytes, suffix: str) -> tuple[str, list[Import], set[str]]:
    """Its hash, its imports, and those of its strings that could be paths. The hash leaves out
    comments and layout, so that tidying up costs no training."""
    if suffix == ".py":
        with suppress(SyntaxError, ValueError):  # It is never really imported.
            nodes = list(ast.walk(tree := ast.parse(source)))
            texts = (node.value for node in nodes if isinstance(node, ast.Constant))
            words = {text for text in texts if isinstance(text, str) and PATH_LIKE.fullmatch(text)}
            imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
            return digest(ast.unparse(tree)), imports, words
    words = set(PATH_LIKE.findall(source.decode(errors="replace"))) if suffix == ".sh" else set()
    return digest(source.hex()), [], words


def _imported(file: Path, imports: list[Import], root: Path, package: str | None) -> Iterator[Path]:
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


def _mentioned(words: set[str], root: Path) -> Iterator[Path]:
    """Code that is run or imported by its name: a script, or any module of a folder."""
    for word in (word.strip("/") for word in words):
        with suppress(OSError):  # too long for a name
            if word.endswith((".py", ".sh")) and (root / word).is_file():
                yield root / word
            elif (top := word.partition(".")[0]) and any((root / top).glob("*.py")):
                yield from (root / top).rglob("*.py")
