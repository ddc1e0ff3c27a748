"""Tasks, datasets, metrics and video readers by name, from any installed package's entry points."""

import sys
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from silentbench.errors import BenchError, describe, unknown_name
from silentbench.progress import notify

OURS = "silentbench"


class Registry[Entry]:
    """An entry point's name is that of the object that it leads to. Nothing is imported until it
    is asked for."""

    def __init__(self, noun: str, kind: type[Entry]) -> None:
        self.noun, self.kind = noun, kind

    def __getitem__(self, name: str) -> Entry:
        points = [point for point in self._points() if point.name == name]
        if not points:
            raise unknown_name(self.noun, name, self.names())
        if len(points) > 1 and not self.is_ours(name):
            packages = " and ".join(map(_package, points))
            raise BenchError(f"{packages} each add the {self.noun} '{name}'. Uninstall one.")
        return self._load(points[0])

    def get(self, name: str | None) -> Entry | None:
        """Only one of ours."""
        return self[name] if name and self.is_ours(name) else None

    def names(self) -> list[str]:
        return list(dict.fromkeys(point.name for point in self._points()))

    def all(self) -> list[Entry]:
        """Ours first. A broken package costs only what it adds."""
        found = []
        for name in self.names():
            try:
                found.append(self[name])
            except BenchError as error:
                notify(str(error))
        return found

    def is_ours(self, name: str) -> bool:
        return any(point.name == name and _is_ours(point) for point in self._points())

    def package(self, name: str) -> str | None:
        """The name and version of the other package that adds it."""
        points = [] if self.is_ours(name) else self._points()
        return next((_package(point) for point in points if point.name == name), None)

    def _points(self) -> list[EntryPoint]:
        return installed(f"{OURS}.{self.noun}s")

    def _load(self, point: EntryPoint) -> Entry:
        try:
            entry = point.load()
        except Exception as error:
            raise BenchError(
                f"The {self.noun} '{point.name}' of {_package(point)} cannot be imported "
                f"({describe(error)}). Install what it needs, or uninstall it."
            ) from error
        if not isinstance(entry, self.kind) or getattr(entry, "name", None) != point.name:
            raise BenchError(
                f"{_package(point)} lists {point.value} as the {self.noun} '{point.name}'. It must "
                f"be a silentbench.{self.kind.__name__} of that name."
            )
        return entry


def installed(group: str) -> list[EntryPoint]:
    """Ours come first, so no package can change what one of our names means."""
    return [point for point in _scan(*sys.path) if point.group == group]


@cache
def _scan(*import_path: str) -> list[EntryPoint]:
    points = [point for point in entry_points() if point.group.startswith(f"{OURS}.")]
    return sorted(points, key=lambda point: not _is_ours(point))


def _is_ours(point: EntryPoint) -> bool:
    return point.module.startswith(f"{OURS}.")


def _package(point: EntryPoint) -> str:
    return f"{point.dist.name} {point.dist.version}" if point.dist else point.module
