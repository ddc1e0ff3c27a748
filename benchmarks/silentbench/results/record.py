"""What `result.json` holds."""

from typing import Any, Literal

from pydantic import NonNegativeFloat, NonNegativeInt, field_validator, model_serializer

from silentbench.metrics.catalogue import METRICS
from silentbench.storage import digest
from silentbench.tasks.catalogue import TASKS
from silentbench.validation import Checked

FORMAT = 2  # In format 1, every submission held its references' text.
DEMO_WARNING = "Demo scores show that a system works, not how good it is."


class Score(Checked):
    value: float
    low: float  # the 95% interval
    high: float
    left_out: int = 0  # items whose reference this metric cannot use
    # Only an error rate has these.
    errors: int | None = None
    length: int | None = None
    substitutions: int | None = None
    deletions: int | None = None
    insertions: int | None = None

    @model_serializer(mode="wrap")
    def _without_blanks(self, serialise: Any) -> dict[str, Any]:
        return {key: value for key, value in serialise(self).items() if value is not None}


class Judge(Checked):
    system: str
    hash: str  # of its settings and weights
    on_references: float  # its error rate on the real test audio


class Resampling(Checked):
    unit: str  # speakers or recordings
    count: int


class Record(Checked):
    format: int = FORMAT
    task: str
    dataset: str
    system: str
    items: int
    failed: int
    metrics: dict[str, Score]

    role: Literal["system", "floor", "ceiling"] = "system"  # only systems rank
    protocol: int
    split: str | None = None
    fingerprint: str  # of the test items
    limited: bool = False
    left_out: int = 0  # items without a reference
    origin: Literal["recorded", "simulated"] | None  # None: scored against bare references
    synthetic: bool = False  # the speech comes from a synthesiser
    simulation: dict[str, Any] | None = None
    view: dict[str, Any] = {}
    resampled: Resampling
    judge: Judge | None = None

    card: dict[str, Any] | None = None
    recipe: str | None = None
    settings: dict[str, Any] = {}
    seed: int | None = None
    timeout: float | None = None
    training: dict[str, Any] | None = None
    seen_in_training: NonNegativeInt | None = None  # test items whose sentence any stage saw
    models: dict[str, str | None] = {}  # pretrained models, and their revisions
    parameters: NonNegativeInt | None = None
    real_time_factor: NonNegativeFloat | None = None
    hardware: dict[str, Any] | None = None
    versions: dict[str, str]
    date: str
    key: str | None = None  # the same for the same run of the same files on one machine

    @field_validator("task", "metrics")
    @classmethod
    def _known(cls, value: Any) -> Any:
        names, known = ([value], TASKS) if isinstance(value, str) else (value, METRICS)
        if not names or any(name not in known for name in names):
            raise ValueError(f"this silentbench knows only {', '.join(known)}")
        return value

    @property
    def is_speech(self) -> bool:
        return TASKS[self.task].returns == "speech"

    @property
    def board_key(self) -> str:
        """Results rank together only if they share it."""
        condition = self.origin, self.simulation, self.synthetic, self.limited
        return digest(self.task, self.dataset, self.protocol, self.fingerprint, condition)

    @property
    def labels(self) -> list[str]:
        """What must stand beside its figures."""
        labels = [
            self.origin if self.origin == "simulated" or not self.synthetic else None,
            "synthetic speech" if self.synthetic else None,
            f"{self.split} split" if self.split not in (None, "test") else None,
            "limited" if self.limited else None,
        ]
        return [label for label in labels if label]
