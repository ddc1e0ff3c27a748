"""An item as a system gets it: an `Input` in testing, an `Example` in training."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from silentbench.errors import BenchError
from silentbench.lips.mouths import CROP_VERSION, MouthSettings, crop_mouths
from silentbench.media.audio import SAMPLE_RATE, resample
from silentbench.signal_cache import cached
from silentbench.storage import digest
from silentbench.tasks.sources import Accepts, Simulation, Source
from silentbench.tasks.task import PROTOCOL_VERSION
from silentbench.vibration.settings import PasSettings
lazy from silentbench.vibration.pas import extract_pas
lazy from silentbench.vibration.pooled_sound import recover_sound
lazy from silentbench.vibration.sub_bands import extract_sub_bands


class Input:
    """An opaque `id`, and lazy access to what the task allows: no name, path or reference."""

    __slots__ = ("__dict__", "_sources")  # This keeps files' names out of vars() and logs.

    def __init__(self, id: str, kind: Accepts, source: Source, *others: Source) -> None:
        self.id, self.kind = id, kind
        self._loaded = 0.0
        self._loading_since: float | None = None
        self._sources = (source, *others)

    def __repr__(self) -> str:
        return f"<{self.kind} {self.id}>"

    @property
    def seconds_loading(self) -> float:
        """Spent in the harness so far, and so not counted against the system."""
        now = time.perf_counter()
        return self._loaded + now - (self._loading_since or now)

    @property
    def seconds(self) -> float:
        return self._timed(self._source().seconds)

    @property
    def fps(self) -> float:
        """The capture rate."""
        return self._timed(self._source().video).fps

    @property
    def views(self) -> list[Input]:
        """An input for each synchronised view. Only `pas` and `flow` cover them all."""
        if len(sources := self._sources) == 1:
            return [self]
        ids = [self.id, *(f"{self.id}.{number}" for number in range(2, len(sources) + 1))]
        views = [Input(id, self.kind, source) for id, source in zip(ids, sources, strict=True)]
        for view in views:
            view._timed = self._timed  # type: ignore[method-assign]
        return views

    def audio(self) -> np.ndarray:
        """16 kHz mono float32."""
        self._allow("speech", "audio()")
        return self._timed(self._source().audio)

    def frames(self) -> Iterator[np.ndarray]:
        """Streamed. Of an object: grey (height, width) at full depth. Of a face: 8-bit RGB."""
        frames = self._timed(self._source().video).frames()
        while (frame := self._timed(lambda: next(frames, None))) is not None:
            yield frame

    def pas(
        self, signals: int | None = None, rate: float | None = SAMPLE_RATE, **settings: Any
    ) -> np.ndarray:
        """Float32 (signals, samples): of each view, one for each region or the strongest few.

        `rate=None` keeps the camera's rate. `settings` are those of `PasSettings`.
        """
        self._allow("vibration", "pas()")
        checked = PasSettings.parse(settings, "pas()")
        if len(views := self.views) > 1:
            return _stacked([view.pas(signals, rate or self.fps, **settings) for view in views])

        def extract() -> np.ndarray:
            return extract_pas(self._source().video(), checked, signals).at_rate(rate)

        return self._cached(extract, checked.model_dump(), signals, rate)

    def sub_bands(self, signals: int | None = None) -> np.ndarray:
        """What `pas` sums, at the camera's rate: (signals, amplitude and phase, bands, frames)."""
        self._allow("vibration", "sub_bands()")

        def extract() -> np.ndarray:
            return extract_sub_bands(self._source().video(), signals)

        return self._cached(extract, signals, "sub-bands")

    def flow(self, grid: int = 8) -> np.ndarray:
        """Float32 (signals, frames) at the camera's rate: each view's motion down and across, in
        each of `grid` × `grid` cells."""
        self._allow("vibration", "flow()")
        if len(views := self.views) > 1:
            return _stacked([resample(view.flow(grid), view.fps, self.fps) for view in views])

        return self._cached(lambda: self._source().flow(grid), grid, "flow")

    def pooled_sound(self, **settings: Any) -> np.ndarray:
        """16 kHz sound from the whole frame's bands: pooled, aligned and high-passed."""
        self._allow("vibration", "pooled_sound()")
        checked = PasSettings.parse(settings, "pooled_sound()")

        def recover() -> np.ndarray:
            return recover_sound(self._source().video(), checked)

        return self._cached(recover, checked.model_dump(), "pooled")

    def mouths(self, height: int = 64, width: int = 96, **settings: Any) -> np.ndarray:
        """Steady 8-bit crops, (frames, height, width). `settings` are those of `MouthSettings`."""
        self._allow("lips", "mouths()")
        checked = MouthSettings.parse({"height": height, "width": width, **settings}, "mouths()")
        return self._cached(
            lambda: crop_mouths(self._source().video(), checked).crops,
            CROP_VERSION,
            checked.model_dump(),
        )

    def save(self, folder: Path) -> Path:
        """Write `<id>.wav`, or a silent lossless `<id>.mkv`, unless it is there already.

        More views go beside it, as `<id>.2.mkv` and so on.
        """
        for view in self.views[1:]:
            view.save(folder)
        if not (path := folder / f"{self.id}{self._source().suffix}").exists():
            self._timed(lambda: self._source().save(path))
        return path

    def _source(self) -> Source:
        return self._sources[0]

    def _allow(self, kind: Accepts, what: str) -> None:
        if self.kind != kind:
            raise BenchError(f"A {self.kind} input has no {what}. Check the card's `accepts`.")

    def _cached(self, extract: Callable[[], np.ndarray], *settings: object) -> np.ndarray:
        key = digest(PROTOCOL_VERSION, self._source().key(), *settings)
        return self._timed(lambda: cached(key, extract))

    def _timed[T](self, load: Callable[[], T]) -> T:
        self._loading_since = time.perf_counter()
        try:
            return load()
        finally:
            self._loaded, self._loading_since = self.seconds_loading, None


class Example(Input):
    """A training item, with its references: `text`, as written and `normalised`, and `audio()`."""

    def __init__(
        self, id: str, kind: Accepts, source: Source, text: str, normalised: str, *others: Source
    ) -> None:
        super().__init__(id, kind, source, *others)
        self.text, self.normalised = text, normalised
        self.is_simulated = isinstance(source, Simulation)
        self.has_audio = source.has_audio

    def audio(self) -> np.ndarray:
        return self._source().audio()

    def pas(
        self,
        signals: int | None = None,
        rate: float | None = SAMPLE_RATE,
        take: int = 0,
        **settings: Any,
    ) -> np.ndarray:
        """As `Input.pas`. A simulated example uses the closed form, and each `take` is a new
        texture, pose and room."""
        if not (scenes := self._scenes(take)):
            return super().pas(signals, rate, **settings)
        checked = PasSettings.parse(settings, "pas()")
        return _stacked([scene.closed_form_pas(checked, signals).at_rate(rate) for scene in scenes])

    def sub_bands(self, signals: int | None = None, take: int = 0) -> np.ndarray:
        source = self._source()
        if not isinstance(source, Simulation):
            return super().sub_bands(signals)
        return source.scene(take).closed_form_sub_bands(signals)

    def flow(self, grid: int = 8, take: int = 0) -> np.ndarray:
        if not (scenes := self._scenes(take)):
            return super().flow(grid)
        return _stacked([scene.closed_form_flow(grid) for scene in scenes])

    def _scenes(self, take: int) -> list[Any]:
        return [each.scene(take) for each in self._sources if isinstance(each, Simulation)]


def _stacked(views: list[np.ndarray]) -> np.ndarray:
    """Cameras that start together may stop a few frames apart."""
    length = min(signals.shape[1] for signals in views)
    return np.concatenate([signals[:, :length] for signals in views]) if views[1:] else views[0]
