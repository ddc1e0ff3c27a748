"""The modules that lie beside a card. Two systems may each have a `model.py`, and a notebook may
edit one between runs, so they are in `sys.modules` only while their own system works."""

import importlib
import importlib.util
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType

import cloudpickle

from silentbench.identity import file_hashes
from silentbench.systems.card import Card

INSTALLED = {"site-packages", "dist-packages"}  # An environment may lie beside the card too.


class OwnModules:
    def __init__(self, folder: Path, entry: str) -> None:
        self.folder, self.entry = folder, entry
        self.at_import: list[Path] = []  # the files that importing the entry module loads
        self.checked_for: Card | None = None
        self._modules: dict[str, ModuleType] = {}
        self._hashes: dict[Path, str | None] = {}
        self._search_path, self._is_active = [str(folder)], False
        self._names = {module.name for module in pkgutil.iter_modules([str(folder)])}
        self._names -= {
            *sys.stdlib_module_names,
            "silentbench",
            "silentbench_baselines",
            "__main__",
        }

    @property
    def is_edited(self) -> bool:
        return file_hashes(self._hashes) != list(self._hashes.values())

    def forget_bytecode(self) -> None:
        """Python would not notice an edit within a second that leaves the size as it was."""
        for file in self._hashes:
            with suppress(OSError):
                Path(importlib.util.cache_from_source(str(file))).unlink()

    def imported(self) -> ModuleType:
        with self.active():
            module = self._import()
        self.at_import = self.at_import or list(self._hashes)
        return module

    @contextmanager
    def active(self) -> Iterator[None]:
        if self._is_active:
            yield
            return
        alike = [n for n in list(sys.modules) if n.partition(".")[0] in self._names]
        hidden = {n: sys.modules.pop(n) for n in alike if not self._is_wrapped(n)}
        before, search_path, self._is_active = set(sys.modules), list(sys.path), True
        sys.modules.update(self._modules)
        sys.path[:0] = self._search_path
        try:
            yield
        finally:
            self._is_active = False
            # What it has added to the path is its own too.
            self._search_path = [place for place in sys.path if place not in search_path]
            self._search_path += [str(self.folder)] * (str(self.folder) in search_path)
            sys.path[:] = search_path
            self._take(set(sys.modules) - before)
            sys.modules.update(hidden)

    def _is_wrapped(self, name: str) -> bool:
        """The entry module may be named after an installed package, which it may import."""
        place = _place(sys.modules[name])
        return name.partition(".")[0] == self.entry and not (place and _may_be_own(name, place))

    def _take(self, names: set[str]) -> None:
        roots = [Path(place).resolve() for place in self._search_path]
        places = {name: _place(sys.modules[name]) for name in names}
        own = {
            name: place
            for name, place in places.items()
            if place and _may_be_own(name, place) and any(map(place.is_relative_to, roots))
        }
        for name in own:
            with suppress(ValueError):  # It stands there under a second name.
                cloudpickle.register_pickle_by_value(sys.modules[name])  # for a cluster's workers
        for name, place in own.items():
            self._modules[name] = sys.modules.pop(name)
            if place.is_file() and place not in self._hashes:
                (self._hashes[place],) = file_hashes([place])

    def _import(self) -> ModuleType:
        file, found = self.folder / f"{self.entry}.py", sys.modules.get(self.entry)
        is_taken = (
            _place(found) != file.resolve() if found else self.entry in sys.stdlib_module_names
        )
        if not (file.exists() and (is_taken or not self.entry.isidentifier())):
            importlib.invalidate_caches()
            return importlib.import_module(self.entry)
        alias = f"{self.entry.replace('.', '_')}_beside_its_card"
        if alias not in sys.modules:
            spec = importlib.util.spec_from_file_location(alias, file)
            assert spec and spec.loader
            module = sys.modules[alias] = importlib.util.module_from_spec(spec)
            try:
                spec.loader.exec_module(module)
            except BaseException:
                del sys.modules[alias]
                raise
        return sys.modules[alias]


_loaded: dict[tuple[Path, str], OwnModules] = {}


def own_modules(card: Card) -> OwnModules:
    """An edit shows when the card is next read, and never in the middle of a run."""
    key = card.folder.resolve(), (card.python or "").partition(":")[0]
    modules = _loaded.get(key)
    if modules and modules.checked_for is not card and modules.is_edited:
        modules.forget_bytecode()
        modules = None
    modules = _loaded[key] = modules or OwnModules(*key)
    modules.checked_for = card
    return modules


@contextmanager
def running(card: Card) -> Iterator[None]:
    """Around any call of a system's code, which may import or unpickle at any time."""
    if card.has_own_code:
        with own_modules(card).active():
            yield
    else:
        yield


def _place(module: ModuleType | None) -> Path | None:
    """Its file, or the folder of a package that has none."""
    own = getattr(module, "__dict__", {})  # A lazy module would load on any other look.
    with suppress(TypeError, KeyError, StopIteration):
        return Path(own.get("__file__") or next(iter(own.get("__path__", ())))).resolve()
    return None


def _may_be_own(name: str, place: Path) -> bool:
    top = name.partition(".")[0]
    is_known = top in sys.stdlib_module_names or top.startswith(("silentbench", "__main__"))
    return not (is_known or INSTALLED & {*place.parts})
