"""What recognisers and corpora write into a transcript besides speech."""

import html
import re

UNKNOWN = "ʔ"  # a letter, so that an unknown word is one wrong unit in any language

MAY_HAVE_MARKUP = re.compile(r"[<\[({*+|@#&!%▁Ġ⁇（【]")
COLOUR = re.compile(r"\x1b\[[\d;]*m")  # of a terminal, as whisper.cpp prints them
UNKNOWN_TAG = re.compile(r"<\|?(unk|unknown|oov)\|?>|\[(unk|oov)\]|⁇", re.IGNORECASE)
ENTITY = re.compile(r"&#?\w{2,8};")
HAN = "\u3400-\u9fff"
# Angle and square brackets mark a tag, unless they hold Chinese, where they also set off titles.
TAG = re.compile(
    r"<\s?\|[^<>]{0,60}\|\s?>"  # Whisper's and SenseVoice's
    r"|^\s*language \w+(?=<asr_text>)"  # Qwen3-ASR's
    rf"|</?[a-zA-Z_#][^<>{HAN}]{{0,80}}>|<[\d:.]+>"
    rf"|\[(?!['\"])[^\[\]{HAN}]{{0,80}}\]"
    r"|\{[a-zA-Z_]+\}|\+\+\w+\+\+"  # TED-LIUM's and Sphinx's noises
    r"|(?<=[a-zA-Z])\(\d\)"  # the number of a pronunciation
    r"|(?<!\S)(!SIL|!sil|%HESITATION)(?!\S)"
)
# Other brackets usually hold words that were spoken, so they must name a sound.
ASIDE = re.compile(r"[(（【\[<{*]([^()（）【】\[\]<>{}*]{1,40})[)）】\]>}*]")
SOUND = re.compile(
    r"(\w+[ _-]){0,2}"
    r"(music|applause|laugh(s|ter|ing)?|chuckl(es|ing)|giggl(es|ing)|cough(s|ing)?|sigh(s|ing)?"
    r"|noises?|silence|static|inaudible|unintelligible|indistinct|crosstalk|breath(s|es|ing)?"
    r"|sneez(es?|ing)|sniff(s|les|ing)|gasp(s|ing)|groan(s|ing)|sob(s|bing)|cheer(s|ing)|clapping"
    r"|beep(s|ing)?|throat|pause|footsteps|blank.audio|no (audio|speech)|foreign language)"
    r"( (playing|plays|continues|fades|chatter|softly|loudly|heavily))?"
    r"|(背景)?(音[乐樂]|噪[音声聲]|[杂雜]音)|[掌笑哭][声聲]|[大苦]?笑|鼓掌|咳嗽?[声聲]?|呼吸[声聲]?"
    r"|[叹嘆][气氣息]|[静靜]音|沉默|[无無][声聲]|[听聽]不清楚?",
    re.IGNORECASE,
)


def strip_markup(text: str) -> str:
    """Tags go, word pieces become words, and a tag for an unknown word becomes `UNKNOWN`."""
    if not MAY_HAVE_MARKUP.search(text):
        return text
    text = ENTITY.sub(lambda entity: html.unescape(entity[0]), COLOUR.sub("", text))
    text = UNKNOWN_TAG.sub(UNKNOWN, text).replace("<space>", " | ").replace("</w>", "▁")
    text = TAG.sub(" ", text)
    text = ASIDE.sub(lambda aside: " " if SOUND.fullmatch(aside[1].strip()) else aside[0], text)
    return _join_pieces(text).replace(UNKNOWN, f" {UNKNOWN} ")


def _join_pieces(text: str) -> str:
    pieces = text.split()
    if "▁" in text or any(piece[0] == "Ġ" for piece in pieces):  # SentencePiece, byte-level BPE
        return re.sub("[▁Ġ]", " ", "".join(pieces))
    if "|" in pieces and all(len(piece) == 1 for piece in pieces):  # fairseq's and ESPnet's letters
        return "".join(pieces).replace("|", " ")
    return re.sub(r"@@ | ##(?=\w)", "", " ".join(pieces))  # subword-nmt, WordPiece
