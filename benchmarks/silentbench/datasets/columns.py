"""What tools and corpora call the columns of their tables, and which one a user means."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from silentbench.errors import BenchError

IDS = ("id", "utt_id", "uttid", "utt", "utterance_id", "key", "segment_id")
PATHS = (
    *("path", "audio_filepath", "file_name", "filename", "filepath", "file_path", "video_path"),
    *("video", "audio_path", "wav_path", "wav_filename", "wav", "file", "audio"),
)
SPEAKERS = ("speaker", "speaker_id", "client_id", "spk_id", "spk")
TEXTS = ("text", "sentence", "transcription", "transcript", "txt", "wrd")  # of either side
PREDICTIONS = (
    *("pred_text", "prediction", "predictions", "pred", "predicted", "predicted_text", "pred_str"),
    *("hyp", "hyp_text", "hypo", "hypothesis", "rec_text", "asr", "asr_text", "asr_output"),
    *("output", "decoded", "recognized", "recognised", "预测", "识别结果"),
)
REFERENCES = (
    *("reference", "references", "ref", "ref_text", "reference_text", "ground_truth", "gt"),
    *("groundtruth", "gt_text", "truth", "true_text", "target_text", "gold", "参考"),
)
KNOWN = {*IDS, *PATHS, *SPEAKERS, *TEXTS, *PREDICTIONS, *REFERENCES}


def column_name(name: str) -> str:
    """In one case. "File Name" is file_name, while the user's own columns keep their spaces."""
    name = name.strip().casefold()
    joined = name.replace(" ", "_").replace("-", "_")
    return joined if joined in KNOWN else name


def first_of(names: Sequence[str], present: Collection[str]) -> str | None:
    return next((name for name in names if name in present), None)


@dataclass(frozen=True)
class Columns:
    """What a user says of the tables to score. None leaves a column to its usual names."""

    id: str | None = None
    prediction: str | None = None
    reference: str | None = None
    of_references: bool = False  # which side is being read
    shares_file: bool = False  # with the other side

    @property
    def ids(self) -> list[str]:
        """The names that will do, the best first."""
        named = [column_name(self.id)] if self.id else []
        return named if named and not self.of_references else [*named, *IDS, *PATHS]

    @property
    def texts(self) -> list[str]:
        if named := self.reference if self.of_references else self.prediction:
            return [column_name(named)]
        predictions = [column_name(self.prediction)] if self.prediction else []
        return [*TEXTS, *PREDICTIONS, *REFERENCES, *predictions]

    def text_column(self, present: Collection[str], table: object) -> str:
        """`present` holds at least one of `texts`."""
        option = "--reference-column" if self.of_references else "--text-column"
        found = self._references(present) if self.of_references else self._predictions(present)
        if not found:
            side = "references" if self.of_references else "predictions"
            raise BenchError(
                f"{table} seems to hold no {side}: its columns are {', '.join(present)}. Name the "
                f"column with {option}."
            )
        if found[1:]:
            raise BenchError(
                f"{table} has the columns '{found[0]}' and '{found[1]}', and either could be "
                f"meant. Name one with {option}."
            )
        if self.of_references and self.shares_file and found == self._predictions(present):
            raise scored_against_itself(table, found[0])
        return found[0]

    def _predictions(self, present: Collection[str]) -> list[str]:
        if self.prediction:
            return [column_name(self.prediction)]
        return _among(PREDICTIONS, present) or _among(TEXTS, present)

    def _references(self, present: Collection[str]) -> list[str]:
        if self.reference:
            return [column_name(self.reference)]
        usual = _among(REFERENCES, present) or _among(TEXTS, present)
        # `--text-column` serves for both files, unless it is plainly the predictions' own.
        named = _among([column_name(self.prediction or "")], present)
        if self.shares_file or set(named) <= set(PREDICTIONS):
            return [name for name in usual if name not in named] or named
        return named if named[0] in usual else named + usual


def _among(names: Sequence[str], present: Collection[str]) -> list[str]:
    return [name for name in names if name and name in present]


def scored_against_itself(table: object, column: str) -> BenchError:
    return BenchError(
        f"{table}: the column '{column}' would be scored against itself. Name the predictions "
        "with --text-column, and the references with --reference-column."
    )


def manifest_names(present: Collection[str], table: object) -> dict[str, str]:
    """A manifest's own names for the columns that other tools call otherwise."""
    texts = ["text"] if "text" in present else _among(TEXTS, present)
    if texts[1:]:
        raise BenchError(
            f"{table} has the columns '{texts[0]}' and '{texts[1]}', and either could be the "
            "transcript. Name one of them text."
        )
    found = {"text": first_of(texts, present), "speaker": first_of(SPEAKERS, present)}
    found |= {"id": first_of(IDS, present), "path": first_of(PATHS, present)}
    return {theirs: ours for ours, theirs in found.items() if theirs}


def segment_ids(ids: Sequence[str], rows: Sequence[Mapping[str, str]]) -> list[str]:
    """For rows that are named after their recordings. Where one recording has several rows, as in
    NeMo's manifests, each gets its offset in milliseconds: `call-1500`."""
    uses = Counter(ids)
    named = []
    for id, row in zip(ids, rows, strict=True):
        offset = row.get("offset", "").replace(",", ".")
        is_part = uses[id] > 1 and re.fullmatch(r"\d{1,9}(\.\d*)?", offset)
        named.append(f"{id}-{round(1000 * float(offset))}" if is_part else id)
    return named
