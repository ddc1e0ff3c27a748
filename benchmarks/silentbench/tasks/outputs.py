"""The kinds of output: what `predict` must return, and how each is kept, read and referred to."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np

from silentbench import limits
from silentbench.datasets.columns import Columns
from silentbench.datasets.items import Item
from silentbench.datasets.recordings import find_sounds
from silentbench.datasets.sidecars import read_sidecar
from silentbench.datasets.transcripts import ById, open_transcripts, read_kaldi
from silentbench.errors import BenchError, first_few
from silentbench.media.audio import SAMPLE_RATE, read_audio, resample, write_audio
from silentbench.metrics.normalise import is_mandarin
from silentbench.progress import notify

RATES = (100, 1_000_000)
MOST_CHANNELS = 8
MISREAD_GBK = re.compile("[\u0080-\u07ff]")  # Some Chinese characters in GBK are valid UTF-8.
NO_RECORDING = Path("none.wav")

Prediction = Any  # a text, or the path of a sound


class TextOutput:
    """A kind of output. Speech differs from this one."""

    reference = ("transcript", "a text", ".txt")  # its name, a manifest's column, a file's suffix
    form = "Write one `id text` on each line"
    folders: tuple[str, ...] = ()  # that a result of this kind fills

    def checked(self, output: Any) -> Any:
        if not isinstance(output, str):
            raise TypeError(
                f"predict() must return a str for each input, not {type(output).__name__}"
            )
        limits.LINE.check(len(output), "Its output")
        return output.encode(errors="replace").decode()

    def kept(self, output: Any, file: Path) -> Prediction:
        """From what `checked` gave. It may write `file`."""
        return output

    def read(self, path: Path, columns: Columns) -> ById:
        return open_transcripts(path, columns)

    def program_output(self, scratch: Path) -> Path:
        return scratch / "outputs.txt"

    def read_program(self, path: Path, is_whole: bool) -> dict[str, Any]:
        """What a command wrote there, as `predict` would return it."""
        if not is_whole:  # Its last line may be torn.
            path.write_bytes(path.read_bytes().rpartition(b"\n")[0])
        return read_kaldi(path)

    def bare_item(self, id: str, reference: Prediction) -> Item:
        """For a reference that comes without its recording."""
        return Item(id, NO_RECORDING, reference)

    def has_reference(self, item: Item, has_sound: bool) -> bool:
        return item.text is not None

    def sound_file(self, item: Item) -> Path | None:
        """The reference sound that is scored against."""
        return None

    def check_script(self, texts: Iterable[Prediction], language: str, source: object) -> None:
        """Texts in another script than their task's would give a score that means nothing."""
        letters = "".join(filter(str.isalpha, "".join(texts)))
        if language == "zh" and letters and not MISREAD_GBK.sub("", letters):
            raise BenchError(f"{source}: '{letters[:5]}' looks like misread GBK. Save it as UTF-8.")

    def check_references(self, texts: Mapping[str, str], language: str, task: str) -> None:
        """`texts` are normalised, by id."""
        if language == "en" and is_mandarin(texts.values()):
            other = task.replace("wer", "cer") if "wer" in task else "a task for Mandarin"
            raise BenchError(
                f"The references are Mandarin, which has no words to count. Use {other}."
            )
        self.check_script(texts.values(), language, "The references")
        empty = [id for id, text in texts.items() if not text]
        if len(empty) == len(texts):
            raise BenchError("Every reference is empty, so there is no rate. Fill them in.")
        if empty:
            notify(f"Empty references, against which any text is an error: {first_few(empty)}.")


class SpeechOutput(TextOutput):
    reference = ("reference sound", "an audio", ".wav")
    form = "Put one <id>.wav in it for each"
    folders = ("predictions", "exhibits", "floors")

    def checked(self, output: Any) -> tuple[np.ndarray, int]:
        """Mono float32 samples, and a whole rate."""
        if not (isinstance(output, tuple | list) and len(output) == 2):
            raise TypeError("predict() must return (samples, rate) for each input")
        samples, rate = output
        if hasattr(samples, "detach"):  # a tensor, on any device
            samples = (samples.float() if samples.is_floating_point() else samples).detach().cpu()
        samples = np.asarray(samples)
        if (
            samples.dtype.kind == "i"
        ):  # Python's and NumPy's default integers are taken for 16 bits.
            samples = samples / 2.0 ** (31 if samples.dtype == np.int32 else 15)
        samples = np.atleast_1d(samples.astype(np.float32).squeeze())
        if samples.ndim == 2 and min(samples.shape) <= MOST_CHANNELS:
            samples = samples.mean(axis=int(np.argmin(samples.shape)))
        if samples.ndim != 1 or not np.isfinite(samples).all():
            raise ValueError(
                f"the samples must be one row of numbers; their shape is {samples.shape}"
            )
        if not RATES[0] <= float(rate) <= RATES[1]:
            raise ValueError(f"the rate must be from {RATES[0]} to {RATES[1]:,} Hz, not {rate}")
        limits.SOUND.check(len(samples) / float(rate), "Its output")
        if float(rate) % 1:  # A sound file cannot say so.
            samples, rate = resample(samples, float(rate)), SAMPLE_RATE
        return samples if len(samples) else np.zeros(1, np.float32), int(rate)

    def kept(self, output: Any, file: Path) -> Prediction:
        samples, rate = output
        write_audio(file, samples, rate, exact=True)
        return file

    def read(self, path: Path, columns: Columns) -> ById:
        return ById(find_sounds(path))

    def program_output(self, scratch: Path) -> Path:
        (scratch / "outputs").mkdir()
        return scratch / "outputs"

    def read_program(self, path: Path, is_whole: bool) -> dict[str, Any]:
        files = sorted(find_sounds(path).items(), key=lambda pair: pair[1].stat().st_mtime_ns)
        sounds = {}
        for id, file in files if is_whole else files[:-1]:  # The newest may be torn.
            with suppress(BenchError):
                sounds[id] = read_audio(file), SAMPLE_RATE
        return sounds

    def bare_item(self, id: str, reference: Prediction) -> Item:
        """Its transcript, for the judge, is the `.txt` file of the same name."""
        beside = reference.with_suffix(".txt")
        text = read_sidecar(beside) if beside.exists() else None
        return Item(id, reference, text, audio=reference)

    def has_reference(self, item: Item, has_sound: bool) -> bool:
        return has_sound

    def sound_file(self, item: Item) -> Path | None:
        return item.audio or item.path

    def check_script(self, texts: Iterable[Prediction], language: str, source: object) -> None:
        pass

    def check_references(self, texts: Mapping[str, str], language: str, task: str) -> None:
        pass


Produces = Literal["text", "speech"]
OUTPUTS: dict[Produces, TextOutput] = {"text": TextOutput(), "speech": SpeechOutput()}
