"""SubRip, WebVTT and plain text, in which a system's words stay words."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass

from silentbench.media.audio import Seconds

SUFFIXES = (".srt", ".vtt", ".txt")
WORD_JOINER = "\u2060"


@dataclass(frozen=True)
class Cue:
    start: Seconds
    end: Seconds
    text: str  # on one line


def render(cues: Sequence[Cue], suffix: str) -> str:
    if suffix == ".txt":
        return "".join(f"[{_times(cue, '.')}] {cue.text}\n" for cue in cues)
    if suffix == ".vtt":
        blocks = (f"{_times(cue, '.')}\n{html.escape(cue.text, quote=False)}\n" for cue in cues)
        return "\n".join(["WEBVTT\n", *blocks])
    # SubRip has no escapes, so an invisible character keeps players from seeing a tag or a time.
    texts = [re.sub(r"[<{\\]|--(?=>)", rf"\g<0>{WORD_JOINER}", cue.text) for cue in cues]
    numbered = enumerate(zip(cues, texts, strict=True), 1)
    return "\n".join(f"{number}\n{_times(cue, ',')}\n{text}\n" for number, (cue, text) in numbered)


def _times(cue: Cue, point: str) -> str:
    def clock(seconds: Seconds) -> str:
        minutes, thousandths = divmod(round(1000 * seconds), 60_000)
        whole = f"{minutes // 60:02}:{minutes % 60:02}:{thousandths // 1000:02}"
        return f"{whole}{point}{thousandths % 1000:03}"

    return f"{clock(cue.start)} --> {clock(cue.end)}"
