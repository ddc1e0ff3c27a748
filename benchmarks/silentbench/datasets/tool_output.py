"""Transcripts in the layouts of particular tools: icefall, Kaldi's scorer, fairseq and sclite."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from silentbench.errors import BenchError

Lines = list[tuple[int, str]]  # each with its number
Entry = tuple[int, str, str]  # line number, id, text

ICEFALL = re.compile(r"(\S+):\s+(ref|hyp|timestamp_ref|timestamp_hyp)=(.*)")
PER_UTT = re.compile(r"(\S+)\s+(ref|hyp|op|#csid)(?:\s+(.*))?")
FAIRSEQ = re.compile(r"([STHDP])-(\d+)(?:\t(.*))?")
SECONDS = r"\d{1,9}(?:\.\d*)?"
CTM = re.compile(
    rf"(\S+)\s+(\S+)\s+({SECONDS})\s+{SECONDS}\s+(\S+)(?:\s+(?:[-+.\de]+|NA)(?:\s.*)?)?"
)
STM = re.compile(rf"(\S+)\s+(\S+)\s+\S+\s+({SECONDS})\s+{SECONDS}(?:\s+<\S*>)?((?:\s.*)?)")
# Reports of an alignment, from which the texts cannot be had back with certainty.
REPORTS = {
    r"^utt: .*\nWER: ": "WeNet's report of errors",
    r"^id: \(.*\)\n(.*\n){0,4}Scores: \(#C": "sclite's report of alignments",
    r"^%WER [\d.]+ \[": "a report of errors by Kaldi or SpeechBrain",
    r"^%WER = [\d.]+\nErrors: ": "icefall's report of errors",
    r'^\s*File type = "ooTextFile': "a TextGrid of Praat",
}


def tool_entries(path: Path, lines: Lines, of_references: bool) -> Iterator[Entry] | None:
    """None, if no tool of these wrote it. Some hold both the references and the hypotheses."""
    start = "\n".join(line for _, line in lines[:200]) + "\n"
    for mark, name in REPORTS.items():
        if re.search(mark, start, re.MULTILINE):
            raise BenchError(
                f"{path} is {name}, which silentbench does not read. Give the transcripts "
                "themselves, with one `id text` on each line."
            )
    side = "ref" if of_references else "hyp"
    if ICEFALL.match(start) or re.search(r"\bhyp=\[", start):
        return _icefall(path, lines, side)
    if re.match(r"(\S+) +ref\b.*\n\1 +hyp\b", start):
        rows = _matches(path, lines, PER_UTT, "Kaldi's per_utt")
        return ((n, row[1], (row[3] or "").replace("***", "")) for n, row in rows if row[2] == side)
    if any(re.match(r"H-\d+\t-?\d+\.\d", line) for _, line in lines):
        return _fairseq(path, lines, of_references)
    timed = [(number, line) for number, line in lines if not line.startswith(";;")]
    for suffix, pattern in ((".ctm", CTM), (".stm", STM)):
        if path.suffix.lower() == suffix or _is_timed(timed, pattern):
            return _by_recording(path, _matches(path, timed, pattern, f"a {suffix} file"))
    return None


def _matches(
    path: Path, lines: Lines, pattern: re.Pattern[str], layout: str
) -> Iterator[tuple[int, re.Match[str]]]:
    for number, line in lines:
        if not (match := pattern.fullmatch(line)):
            raise BenchError(f"{path}, line {number}, is not a line of {layout}. Mend it.")
        yield number, match


def _icefall(path: Path, lines: Lines, side: str) -> Iterator[Entry]:
    for number, match in _matches(path, lines, ICEFALL, "icefall's recogs"):
        id, kind, text = match.groups()
        if kind == side and re.match(r"\[['\"\]]", text):
            try:
                text = " ".join(ast.literal_eval(text))
            except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
                raise BenchError(f"{path}, line {number}, holds no whole list of words.") from None
        if kind == side:
            yield number, id, text


def _fairseq(path: Path, lines: Lines, of_references: bool) -> Iterator[Entry]:
    """The log of fairseq-generate: T is the target, H a hypothesis after its score, and D the
    same in words. Of several hypotheses, the best comes first."""
    rows = [(number, match) for number, line in lines if (match := FAIRSEQ.fullmatch(line))]
    kind = "T" if of_references else "D" if any(match[1] == "D" for _, match in rows) else "H"
    last = None
    for number, match in rows:
        if match[1] == kind and match[2] != last:
            last, text = match[2], match[3] or ""
            yield number, last, text if of_references else text.partition("\t")[2]


def _is_timed(lines: Lines, pattern: re.Pattern[str]) -> bool:
    """Without its suffix, it must have a channel and decimal times, as no `id text` file does."""
    matches = (pattern.fullmatch(line) for _, line in lines)
    return bool(lines) and all(m and "." in m[3] and m[2] in "012AB" for m in matches)


def _by_recording(path: Path, rows: Iterator[tuple[int, re.Match[str]]]) -> Iterator[Entry]:
    """Each channel of a recording is one item, with its words in the order of time."""
    channels: dict[str, dict[str, list[tuple[float, int, str]]]] = defaultdict(dict)
    for number, match in rows:
        recording, channel, start, words = match.groups()
        if "ignore_time_segment_in_scoring" in words.casefold() or words.startswith("<ALT"):
            raise BenchError(
                f"{path}, line {number}: {words.strip()} needs scoring by time, which silentbench "
                "does not do. Give one `id text` line for each segment."
            )
        channels[recording].setdefault(channel, []).append((float(start), number, words.strip()))
    for recording, own in channels.items():
        for channel, timed in own.items():
            id = f"{recording}-{channel}" if len(own) > 1 else recording
            yield timed[0][1], id, " ".join(words for _, _, words in sorted(timed))
