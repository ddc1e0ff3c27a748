"""A task: what a system is given, what it returns, and how that is scored."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property

from silentbench.datasets.items import Item
from silentbench.errors import BenchError, unknown_name
from silentbench.metrics.metric import METRICS, Metric
from silentbench.metrics.normalise import normalise, wording
from silentbench.metrics.text import ErrorRate
from silentbench.metrics.wording import Wording
from silentbench.registry import Registry
from silentbench.tasks.outputs import OUTPUTS, Produces, TextOutput
from silentbench.tasks.sources import INPUTS, Accepts, SpeechInput

# Raised by any change to a rule that can move a score: normalising, simulating, resampling.
PROTOCOL_VERSION = 2
ANY_LANGUAGE = "any"  # of weights that serve every language, and of a recording that names none


@dataclass(frozen=True)
class Task:
    name: str
    accepts: Accepts
    produces: Produces
    language: str  # such as "zh" or "en"
    metrics: Sequence[str | Metric]  # The first one ranks. A name is that of an installed metric.
    description: str = ""
    _: KW_ONLY
    normaliser: Callable[[str], str] | None = None  # by default, the language's
    is_fitted: bool = False  # a recording fixes neither the sound's delay nor its gain

    def __post_init__(self) -> None:
        for kind, known in ((self.accepts, INPUTS), (self.produces, OUTPUTS)):
            if kind not in known:
                raise unknown_name("kind", kind, known)
        if isinstance(self.metrics, str) or not self.metrics:
            raise BenchError(f"The task '{self.name}' needs a list of one metric or more.")
        object.__setattr__(self, "metrics", tuple(self.metrics))

    @property
    def input(self) -> SpeechInput:
        return INPUTS[self.accepts]

    @property
    def output(self) -> TextOutput:
        return OUTPUTS[self.produces]

    @cached_property
    def by_name(self) -> dict[str, Metric]:
        """Its metrics. Each error rate after the first keeps its counts under keys of its own."""
        found = [METRICS[each] if isinstance(each, str) else each for each in self.metrics]
        rates = [metric for metric in found if isinstance(metric, ErrorRate)]
        later = {rate.name: replace(rate, prefix=f"{rate.name}_") for rate in rates[1:]}
        return {metric.name: metric for metric in found} | later

    @property
    def ranking(self) -> Metric:
        return next(iter(self.by_name.values()))

    @property
    def error_rate(self) -> ErrorRate | None:
        """The first. On a task that returns speech, it scores what a judge hears."""
        return next((m for m in self.by_name.values() if isinstance(m, ErrorRate)), None)

    @property
    def text_metrics(self) -> list[Metric]:
        return [metric for metric in self.by_name.values() if metric.compares == "text"]

    @property
    def sound_metrics(self) -> list[Metric]:
        return [metric for metric in self.by_name.values() if metric.compares == "speech"]

    @property
    def demo(self) -> str:
        return self.input.demo(self.language)

    def normalise(self, text: str) -> str:
        return self.normaliser(text) if self.normaliser else normalise(text, self.language)

    def wordings(self, reference: str, prediction: str) -> tuple[Wording, Wording]:
        """Of two raw texts. A task's own normaliser gives each one reading."""
        if self.normaliser:
            return Wording((self.normaliser(reference),)), Wording((self.normaliser(prediction),))
        return wording(reference, self.language, True), wording(prediction, self.language, False)

    def has_reference(self, item: Item) -> bool:
        return self.output.has_reference(item, self.input.has_sound(item))

    def step(self, accepts: Accepts, produces: Produces) -> Task:
        """The task of one system in a chain: one of ours where it can be, to share weights."""
        wanted = (accepts, produces, self.language)
        fitting = (t for t in (self, *OUR_TASKS) if (t.accepts, t.produces, t.language) == wanted)
        return next(fitting, None) or replace(self, accepts=accepts, produces=produces)


TASKS = Registry("task", Task)
SOUND = ("stoi", "estoi", "pesq_nb", "pesq_wb", "snr", "si_snr")
ALIGNED = ("stoi_aligned", "estoi_aligned")
LIPS = (*ALIGNED, *SOUND, "mse", "rmse", "psnr", "wer")
OBJECT = "High-speed video of an object to"


VIBRATION_CER = Task("vibration-cer", "vibration", "text", "zh", ["cer"], f"{OBJECT} Mandarin text")
VIBRATION_WER = Task("vibration-wer", "vibration", "text", "en", ["wer"], f"{OBJECT} English text")
VIBRATION_AUDIO = Task(
    "vibration-audio", "vibration", "speech", "en", SOUND, f"{OBJECT} speech", is_fitted=True
)
LIP_SPEECH = Task("lip-speech", "lips", "speech", "en", LIPS, "Silent video of a face to speech")
LIP_WER = Task("lip-wer", "lips", "text", "en", ["wer"], "Silent video of a face to English text")
# As results were scored that have no aligned metrics.
UNALIGNED_LIP_SPEECH = replace(LIP_SPEECH, metrics=LIPS[len(ALIGNED) :])
ASR_CER = Task("asr-cer", "speech", "text", "zh", ["cer"], "Speech to Mandarin text")
ASR_WER = Task("asr-wer", "speech", "text", "en", ["wer"], "Speech to English text")
OUR_TASKS = (VIBRATION_CER, VIBRATION_WER, VIBRATION_AUDIO, LIP_SPEECH, LIP_WER, ASR_CER, ASR_WER)


def find_task(task: str | Task) -> Task:
    return task if isinstance(task, Task) else TASKS[task]
