"""Files that hold the transcript of one recording, as corpora keep them and Whisper writes them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from silentbench.datasets.tables import find_header, read_json, read_table
from silentbench.errors import BenchError
from silentbench.media.audio import AUDIO_SUFFIXES
from silentbench.media.readers import video_suffixes
from silentbench.metrics.markup import strip_markup
from silentbench.storage import read_text, visible

PLAIN_SUFFIXES = (".txt", ".lab")
SUBTITLE_SUFFIXES = (".srt", ".vtt")
SUFFIXES = (*PLAIN_SUFFIXES, ".json", ".jsonl", *SUBTITLE_SUFFIXES, ".tsv")  # the plainest first
TIMED = re.compile(r"(\d{1,12}(?:\.\d+)?)\s+(\d{1,12}(?:\.\d+)?)(?:\s+(.*))?")
SEGMENT_COLUMNS = (["start"], ["end"], ["text"])


def media_suffixes() -> set[str]:
    return AUDIO_SUFFIXES | video_suffixes()


def without_media_suffix(name: str) -> str:
    """`a.wav` to `a`."""
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and dot + suffix.lower() in media_suffixes() else name


def read_sidecar_folder(folder: Path) -> dict[str, str]:
    """By the files' names. Whisper writes each transcript in several formats, which must agree."""
    files: dict[str, list[Path]] = {}
    for file in _files(folder):
        name = file.relative_to(folder).with_suffix("").as_posix()
        files.setdefault(without_media_suffix(name), []).append(file)
    if not files or (folder / "text").is_file():
        raise BenchError(
            f"{folder} is a folder, but not of one .txt, .json, .srt, .vtt or .tsv for each "
            "recording. Give the file that holds the transcripts."
        )
    texts = {}
    for id, own in files.items():
        first, *others = sorted(own, key=lambda file: SUFFIXES.index(file.suffix.lower()))
        texts[id] = read_sidecar(first)
        for other in others:
            if _letters(read_sidecar(other)) != _letters(texts[id]):
                raise BenchError(f"{first} and {other} hold different texts. Keep one of the two.")
    return texts


def read_sidecar(path: Path) -> str:
    """The transcript alone, on one line."""
    suffix = path.suffix.lower()
    if suffix == ".json":
        parts = _json_texts(path, read_json(path))
    elif suffix in (".jsonl", ".tsv"):
        parts = [row["text"] for _, row in read_table(path, ["text"])]
    else:
        parts = (_cues if suffix in SUBTITLE_SUFFIXES else _plain)(path, read_text(path))
    return " ".join(" ".join(parts).split())


def is_one_recording(path: Path, text: str) -> bool:
    """Whether a file that is given alone holds one recording's segments, not a text for each id."""
    if path.suffix.lower() == ".tsv":
        return bool(find_header(text, *SEGMENT_COLUMNS)) and text.split("\n")[0].count("\t") == 2
    return path.suffix.lower() in SUBTITLE_SUFFIXES


def _files(folder: Path) -> Iterator[Path]:
    for entry in visible(folder):
        if entry.is_dir():
            yield from _files(entry)
        elif entry.suffix.lower() in SUFFIXES:
            yield entry


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, strip_markup(text)))


def _json_texts(path: Path, document: Any) -> list[str]:
    match document:
        case {"text": str(text)}:
            return [text]
        case {"segments": list(segments)} | {"transcription": list(segments)} | list(segments):
            if all(
                isinstance(each, dict) and isinstance(each.get("text"), str) for each in segments
            ):
                return [each["text"] for each in segments]
    raise BenchError(f"{path} has no text, nor segments with one. Move it out of the folder.")


def _cues(path: Path, text: str) -> list[str]:
    cues = []
    for block in re.split(r"\n\s*\n(?=(?:.*\n\s*)?.*-->|NOTE\b|STYLE\b)", text):
        if match := re.search(r"-->.*", block):
            cues.append(block[match.end() :])
            if "-->" in cues[-1]:
                raise BenchError(f"{path} has two cues without an empty line between them. Add it.")
    if not cues and text.strip() and not text.lstrip().startswith("WEBVTT"):
        raise BenchError(f"{path} holds no subtitles: no line has `start --> end`.")
    # With --highlight_words, Whisper repeats a line for each of its words, which it underlines.
    lines = [re.sub("</?u>", "", cue).strip() for cue in cues]
    if any("<u>" in cue for cue in cues) and len(set(lines)) < len(lines):
        return [word for cue in cues for word in re.findall("<u>(.*?)</u>", cue)]
    return cues


def _plain(path: Path, text: str) -> list[str]:
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if lines and lines[0].startswith("Text:") and (not lines[1:] or lines[1].startswith("Conf:")):
        return [lines[0].removeprefix("Text:")]  # LRS2's and LRS3's, above a table of words
    timed = [match for line in lines if (match := TIMED.fullmatch(line))]
    if lines and len(timed) == len(lines) and _are_times(path, timed):
        return [match[3] for match in timed if match[3] not in (None, "sil", "sp")]
    first, *words = text.split() or [""]
    # Kaldi's `id text`. A plain number or word may well have been spoken.
    is_id = first == without_media_suffix(path.stem) and re.search(r"\D\d|\d\D|^0\d", first)
    return words if is_id else lines


def _are_times(path: Path, lines: list[re.Match[str]]) -> bool:
    """TIMIT counts samples from 0, and label files have several lines or count in seconds."""
    start, end = lines[0][1], lines[0][2]
    has_timits_files = any(path.with_suffix(s).exists() for s in (".PHN", ".phn", ".WRD", ".wrd"))
    is_likely = (start == "0" and len(end) >= 4) or ("." in start and "." in end) or lines[1:]
    return bool(is_likely or has_timits_files) and all(float(m[1]) <= float(m[2]) for m in lines)
