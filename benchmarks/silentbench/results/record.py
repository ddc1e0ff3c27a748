"""What `result.json` holds."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, model_validator

from silentbench.datasets.corpus import CORPORA, Corpus
from silentbench.errors import BenchError
from silentbench.metrics.metric import METRICS, Metric, Score
from silentbench.metrics.text import ErrorRate
from silentbench.settings import Checked
from silentbench.storage import digest
from silentbench.tasks.outputs import Produces
from silentbench.tasks.sources import Accepts
from silentbench.tasks.task import LIP_SPEECH, OUR_TASKS, TASKS, UNALIGNED_LIP_SPEECH, Task

FORMAT = 2  # In format 1, every submission held its references' text, and fewer keys were known.
# Two copies of one run may differ in these.
INCIDENTALS = {"real_time_factor", "date", "key", "format"}
DEMO_WARNING = "Demo scores show that a system works, not how good it is."


class JudgeRecord(Checked):
    system: str
    hash: str  # of its settings and weights
    on_references: float  # its error rate on the real test audio


class Resampling(Checked):
    unit: str  # speakers or recordings
    count: int


class MetricRecord(Checked):
    """As `Metric`, without its code."""

    name: str
    label: str
    compares: Literal["text", "speech"]
    higher_is_better: bool
    decimals: Annotated[int, Field(ge=0, le=12)]
    unit: str
    counts: str | None

    def metric(self) -> Metric:
        if (ours := METRICS.get(self.name)) and ours.label == self.label:
            return ours
        values = self.model_dump()
        return ErrorRate(split=None, **values) if self.counts else Metric(measure=None, **values)


class TaskRecord(Checked):
    """A task that is not ours, so that its result opens and ranks without its package."""

    description: str
    accepts: Accepts
    produces: Produces
    language: str
    metrics: Annotated[list[MetricRecord], Field(min_length=1)]

    @classmethod
    def of(cls, task: Task) -> Self | None:
        if task in OUR_TASKS:
            return None
        if TASKS.is_ours(task.name):
            raise BenchError(f"'{task.name}' is a task of silentbench. Give yours another name.")
        values = {key: getattr(task, key) for key in cls.model_fields}
        metrics = [
            {key: getattr(m, key) for key in MetricRecord.model_fields}
            for m in task.by_name.values()
        ]
        return cls.parse(values | {"metrics": metrics}, f"The task '{task.name}'")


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
    dataset_licence: str | None = None  # of a packed dataset, which gives its own name
    split: str | None = None
    fingerprint: str  # of the test items
    limited: bool = False
    left_out: int = 0  # items without a reference
    origin: Literal["recorded", "simulated"] | None  # None: scored against bare references
    synthetic: bool = False  # the speech comes from a synthesiser
    simulation: dict[str, Any] | None = None
    view: dict[str, Any] = {}
    resampled: Resampling
    judge: JudgeRecord | None = None
    task_definition: TaskRecord | None = None
    packages: dict[str, str] = {}  # those that add its task, its dataset or a metric, by that name
    columns: list[str] = []  # the keys of its rows that come from the dataset's own columns

    card: dict[str, Any] | None = None
    recipe: str | None = None
    settings: dict[str, Any] = {}
    seed: int | None = None
    timeout: float | None = None
    training: dict[str, Any] | None = None
    seen_in_training: NonNegativeInt | None = None  # test items, by sentence or by recording
    recordings_seen: NonNegativeInt | None = None  # those of them that were seen as recordings
    leaked: NonNegativeInt = 0  # those of them that the corpus does not give for training
    code: dict[str, str] = {}  # hashes, of the harness and of each system
    weights: dict[str, str] = {}
    models: dict[str, str | None] = {}  # pretrained models, and their revisions
    parameters: NonNegativeInt | None = None
    real_time_factor: NonNegativeFloat | None = None
    hardware: dict[str, Any] | None = None
    versions: dict[str, str]
    date: str
    key: str | None = None  # the same for the same run of the same files on one machine

    @model_validator(mode="after")
    def _known(self) -> Self:
        if TASKS.is_ours(self.task) == bool(self.task_definition):
            raise ValueError(f"this silentbench does not know the task '{self.task}' as it is here")
        known = self.as_task.by_name
        if self.as_task.ranking.name not in self.metrics or self.metrics.keys() - known:
            raise ValueError(f"the metrics of {self.task} are {', '.join(known)}")
        return self

    @property
    def as_task(self) -> Task:
        """No other package is imported for it. Only our own tasks can score with it."""
        if not (defined := self.task_definition):
            return UNALIGNED_LIP_SPEECH if self.is_unaligned else TASKS[self.task]
        metrics = [each.metric() for each in defined.metrics]
        return Task(self.task, metrics=metrics, **defined.model_dump(exclude={"metrics"}))

    @property
    def is_unaligned(self) -> bool:
        """A result of lip-speech from before that task ranked by an aligned score."""
        return self.task == LIP_SPEECH.name and LIP_SPEECH.ranking.name not in self.metrics

    @property
    def references_key(self) -> str:
        """The fingerprint without its recordings."""
        return self.fingerprint.partition("-")[0]

    @property
    def invalidity(self) -> str | None:
        """Why it must not rank."""
        if self.leaked:
            return f"trained on {self.leaked:,} of its {self.items:,} test items"
        is_void = self.role == "system" and self.failed == self.items
        return "failed on every item" if is_void else None

    def is_of(self, fingerprint: str) -> bool:
        """Whether that names its test set, as far as both know the recordings."""
        parts = zip(self.fingerprint.split("-"), fingerprint.split("-"), strict=False)
        return all(ours == theirs for ours, theirs in parts)

    @property
    def board_key(self) -> str:
        """Results rank together only if they share it."""
        condition = self.origin, self.simulation, self.synthetic, self.limited
        task = [self.task, self.task_definition.model_dump()] if self.task_definition else self.task
        task = f"{task}, unaligned" if self.is_unaligned else task
        return digest(task, self.dataset, self.protocol, self.fingerprint, condition)

    @property
    def labels(self) -> list[str]:
        """What must stand beside its figures."""
        labels = [
            self.origin if self.origin == "simulated" or not self.synthetic else None,
            "synthetic speech" if self.synthetic else None,
            f"{self.split} split" if self.split not in (None, "test") else None,
            "limited" if self.limited else None,
            "without aligned scores" if self.is_unaligned else None,
        ]
        return [label for label in labels if label]


def our_corpus(record: Record) -> Corpus | None:
    """Another package's is never imported on a result's word."""
    name = record.as_task.demo if record.dataset == "demo" else record.dataset
    return CORPORA.get(name)
