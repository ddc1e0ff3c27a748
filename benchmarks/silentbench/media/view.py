"""What a user says about a video: its rate, the part to read, a raw file's layout."""

import re
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from silentbench.errors import BenchError
from silentbench.validation import Checked


class View(Checked):
    fps: Annotated[float, Field(gt=0)] | None = None
    roi: tuple[int, int, int, int] | None = None  # x, y, width, height
    start: Annotated[float, Field(ge=0)] | None = None  # seconds of capture time
    end: Annotated[float, Field(gt=0)] | None = None
    raw: tuple[int, int, int] | None = None  # width, height, bits

    @field_validator("roi", mode="before")
    @classmethod
    def _parse_roi(cls, roi: Any) -> Any:
        if roi is None:
            return None
        parts = re.split(r"[\s,;]+", roi.strip("()[] ")) if isinstance(roi, str) else list(roi)
        numbers = [int(part) for part in parts if str(part).isdecimal()]
        if len(parts) != 4 or len(numbers) != 4 or 0 in numbers[2:]:
            raise ValueError("write X,Y,W,H in whole pixels, such as 0,0,128,128")
        return numbers

    @field_validator("raw", mode="before")
    @classmethod
    def _parse_raw(cls, raw: Any) -> Any:
        if not isinstance(raw, str):
            return raw
        match = re.fullmatch(r"([1-9]\d*)[xX×]([1-9]\d*):(8|9|1[0-6])", raw.strip())
        if not match:
            raise ValueError("write WxH:BITS with 8 to 16 bits, such as 128x128:12")
        return match.groups()

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.end is not None and self.end <= (self.start or 0):
            raise ValueError(f"the end ({self.end:g} s) must come after the start")
        return self

    def over(self, other: View) -> View:
        """These values where they are given, and the other view's elsewhere."""
        if not (given := self.model_dump(exclude_none=True)):
            return other
        return View.parse(other.model_dump() | given, "The view")

    def region(self, width: int, height: int, name: object) -> tuple[int, int, int, int]:
        """X, Y, W and H in the frames of the video `name`."""
        x, y, across, down = self.roi or (0, 0, width, height)
        if x + across > width or y + down > height:
            raise BenchError(
                f"{name}: the region {x},{y},{across},{down} leaves the "
                f"{width}×{height} frame. Give X,Y,W,H inside it."
            )
        return x, y, across, down

    def frame_range(self, count: int, fps: float, name: object) -> tuple[int, int]:
        """The first frame, and one past the last."""
        first = round((self.start or 0) * fps)
        last = count if self.end is None else min(round(self.end * fps), count)
        if first >= last:
            raise BenchError(
                f"{name} lasts {count / fps:.4g} s at {fps:g} fps, so the time range holds "
                "no frame. Give start and end in seconds of capture time."
            )
        return first, last
