"""The tasks. Each is data: the runner has no branch for any of them."""

from dataclasses import dataclass, replace
from typing import Literal

from silentbench.errors import unknown_name
from silentbench.metrics.catalogue import METRICS
from silentbench.metrics.english import normalise_english
from silentbench.metrics.normalise import normalise_mandarin

# Raised by any change to a rule that can move a score: normalising, simulating, resampling.
PROTOCOL_VERSION = 1

Sees = Literal["speech", "vibration", "lips"]
Returns = Literal["text", "speech"]
SOUND_METRICS = ("stoi", "estoi", "pesq_nb", "pesq_wb", "snr", "si_snr")


@dataclass(frozen=True)
class Task:
    name: str
    description: str
    sees: Sees
    returns: Returns
    language: Literal["zh", "en"]
    metrics: tuple[str, ...]  # the first one ranks
    is_fitted: bool = False  # a recording fixes neither the sound's delay nor its gain

    @property
    def text_metric(self) -> str | None:
        """On a task that returns speech, it scores what a judge hears."""
        return next((name for name in self.metrics if METRICS[name].counts), None)

    @property
    def demo(self) -> str:
        return "lips" if self.sees == "lips" else {"zh": "mandarin", "en": "english"}[self.language]

    def normalise(self, text: str) -> str:
        return normalise(text, self.language)

    def split(self, normalised: str) -> list[str]:
        return list(normalised) if self.language == "zh" else normalised.split()

    def units(self, text: str) -> list[str]:
        """The characters or words that are scored."""
        return self.split(self.normalise(text))

    def step(self, sees: Sees, returns: Returns) -> Task:
        """The task of one link in a chain. It is a listed one where it can be, to share weights."""
        wanted = (sees, returns, self.language)
        listed = (t for t in TASKS.values() if (t.sees, t.returns, t.language) == wanted)
        return next(listed, replace(self, sees=sees, returns=returns))


TASKS = {
    task.name: task
    for task in [
        Task(
            "vibration-cer",
            "High-speed video of an object to Mandarin text",
            "vibration",
            "text",
            "zh",
            ("cer",),
        ),
        Task(
            "vibration-wer",
            "High-speed video of an object to English text",
            "vibration",
            "text",
            "en",
            ("wer",),
        ),
        Task(
            "vibration-audio",
            "High-speed video of an object to speech",
            "vibration",
            "speech",
            "en",
            SOUND_METRICS,
            is_fitted=True,
        ),
        Task(
            "lip-speech",
            "Silent video of a face to speech",
            "lips",
            "speech",
            "en",
            (*SOUND_METRICS, "mse", "rmse", "psnr", "wer"),
        ),
        Task("asr-cer", "Speech to Mandarin text", "speech", "text", "zh", ("cer",)),
        Task("asr-wer", "Speech to English text", "speech", "text", "en", ("wer",)),
    ]
}


def normalise(text: str, language: str) -> str:
    """The text as it is scored in "zh" or "en"."""
    return normalise_mandarin(text) if language == "zh" else normalise_english(text)


def find_task(name: str) -> Task:
    if name not in TASKS:
        raise unknown_name("task", name, TASKS)
    return TASKS[name]
