"""Small inputs with known answers."""

import io
import re
import struct
import tarfile
import textwrap
from pathlib import Path

import av
import numpy as np
import soundfile

lazy from silentbench.vibration.settings import Condition
lazy from silentbench.vibration.simulator.scene import Scene

RATE = 16_000
TONES = {"甲": 200, "乙": 330, "丙": 500}


def tones(text, seconds=0.2):
    """A toy language: each character is a tone."""
    times = np.arange(round(seconds * RATE)) / RATE
    notes = [np.sin(2 * np.pi * TONES[character] * times) for character in text]
    return (0.5 * np.concatenate(notes) * np.tile(np.hanning(len(times)), len(text))).astype("f4")


def babble(seed, seconds=1.0):
    """Harmonics under a syllable-like envelope, which STOI and PESQ take for speech."""
    rng, times = np.random.default_rng(seed), np.arange(round(seconds * RATE)) / RATE
    knots = np.arange(0, seconds + 0.1, 0.08)
    phase = 2 * np.pi * np.cumsum(np.interp(times, knots, rng.uniform(100, 180, len(knots)))) / RATE
    levels = rng.random((24, len(knots))) ** 2 * rng.uniform(0.1, 1, len(knots))
    sound = sum(np.interp(times, knots, v) * np.sin(n * phase) / n for n, v in enumerate(levels, 1))
    fade = np.clip(np.minimum(times, seconds - times) / 0.05 - 2, 0, 1)
    return (0.4 * sound * fade / abs(sound).max()).astype("f4")


def babble_corpus(folder, count=3):
    """Sounds named 0.wav and so on, each with an English transcript."""
    for number in range(count):
        write_wav(Path(folder) / f"{number}.wav", babble(number))
        write(Path(folder) / f"{number}.txt", f"clip number {number}")
    return Path(folder)


def write_wav(path, samples, rate=RATE):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate)
    return Path(path)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8", newline="")
    return Path(path)


def tone_corpus(folder, **splits):
    """A manifest of toy sentences; `splits` maps a split to its texts."""
    rows = ["path,text,split"]
    for split, texts in splits.items():
        for number, text in enumerate(texts):
            write_wav(Path(folder) / f"{split}{number}.wav", tones(text))
            rows.append(f"{split}{number}.wav,{text},{split}")
    return write(Path(folder) / "manifest.csv", "\n".join(rows))


def card(folder, code, accepts="speech", extra="", produces="text", name="mine"):
    write(Path(folder) / "system.py", textwrap.dedent(code))
    head = f"name: {name}\naccepts: {accepts}\nproduces: {produces}\npython: system:System\n"
    return write(Path(folder) / "card.yaml", head + extra)


def example_system():
    """Write the manual's example card and class, and return its command."""
    page = (Path(__file__).parents[1] / "docs/systems.md").read_text("utf-8")
    text, code, command, *_ = re.findall(r"```\w+\n(.*?)```", page, re.S)
    write("card.yaml", text)
    write("my_system.py", code)
    return command


# Reads the toy language from speech, or from the first of a video's signals.
TONE_READER = f"""
import numpy as np

TONES = {TONES!r}

def read(item):
    sound = item.audio() if item.kind == "speech" else item.pas(1)[0]
    notes = sound[: len(sound) // 3200 * 3200].reshape(-1, 3200)
    spectra = np.abs(np.fft.rfft(notes))[:, [hertz // 5 for hertz in TONES.values()]]
    return "".join(list(TONES)[best] for best in spectra.argmax(1))

class System:
    def predict(self, inputs):
        return [read(item) for item in inputs]
"""


def moving_texture(shifts, shape=(64, 64), seed=0):
    """Float frames of one periodic texture, shifted exactly by (frames, 2) pixels."""
    down, across = np.fft.fftfreq(shape[0])[:, None], np.fft.fftfreq(shape[1])
    cycles = np.hypot(down, across)
    spectrum = np.fft.fft2(np.random.default_rng(seed).standard_normal(shape))
    spectrum *= (cycles < 0.45) / np.hypot(cycles, 0.1)
    spectrum *= 25 / np.fft.ifft2(spectrum).real.std()
    turns = (np.exp(-2j * np.pi * (down * y + across * x)) for y, x in shifts)
    return np.array([128 + np.fft.ifft2(spectrum * turn).real for turn in turns], "f4")


def encode(path, frames, codec="ffv1", rate=30, source="gray", stored=None, **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=rate)
        context = stream.codec_context
        context.height, context.width = frames.shape[1:3]
        context.pix_fmt = stored or source
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, source)))
        container.mux(stream.encode())
    return Path(path)


def cine(frames, pixel_bits, packing=0, sensor_bits=12, fields=None, times=None):
    """`frames` are bytes of 8×4 pixels, `fields` more of SETUP by offset, and `times` seconds."""
    setup = bytearray(10_408 if fields else 1000)
    usual = {142: ("<H", len(setup)), 768: ("<I", 20_000), 896: ("<I", sensor_bits)}
    for offset, (layout, value) in (usual | (fields or {})).items():
        struct.pack_into(layout, setup, offset, value)
    if times is not None:
        stamps = (times * 2**32).astype("<u8") + (1_700_000_000 << 32)
        setup += struct.pack("<IHH", 8 + stamps.nbytes, 1002, 0) + stamps.tobytes()
    table = 84 + len(setup)
    header = struct.pack("<2sHHHiIiIIIIQ", b"CI", 44, 0, 1, 0, 9, 0, len(frames), 44, 84, table, 0)
    bitmap = struct.pack("<IiiHHI20x", 40, 8, 4, 1, pixel_bits, packing)
    first = table + 8 * len(frames)
    offsets = np.array([first + n * (12 + len(frames[0])) for n in range(len(frames))], "<u8")
    body = b"".join(struct.pack("<III", 12, 0, len(frame)) + frame for frame in frames)
    Path("a.cine").write_bytes(header + bitmap + setup + offsets.tobytes() + body)
    return Path("a.cine")


def aishell_tree(folder, packed=False, **splits):
    """AISHELL-1's layout, one speaker to a split, and one recording without a transcript."""
    root, lines = Path(folder) / "data_aishell", []
    for number, (split, texts) in enumerate(splits.items()):
        speaker, files = f"S{number:04}", {}
        for index, text in enumerate([*texts, None] if split == "train" else texts):
            id = f"BAC009{speaker}W{index:04}"
            sound = io.BytesIO()
            soundfile.write(sound, tones(text or "甲"), RATE, format="WAV")
            files[f"{split}/{speaker}/{id}.wav"] = sound.getvalue()
            lines += [f"{id} {' '.join(text)}\n"] if text else []
        if packed:
            files = {f"{speaker}.tar.gz": tar_bytes(files)}
        for name, data in files.items():
            (root / "wav" / name).parent.mkdir(parents=True, exist_ok=True)
            (root / "wav" / name).write_bytes(data)
    write(root / "transcript" / "aishell_transcript_v0.8.txt", "".join(lines))
    return root


def tar_bytes(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def truncate(path, share=0.6):
    data = Path(path).read_bytes()
    Path(path).write_bytes(data[: int(len(data) * share) | 1])
    return Path(path)


def librispeech_tree(folder, *subsets, first=1):
    """One speaker and one recording to a subset."""
    for speaker, subset in enumerate(subsets, first):
        chapter = Path(folder, "LibriSpeech", subset, str(speaker), "7")
        write_wav(chapter / f"{speaker}-7-0000.flac", tones("甲"))
        write(chapter / f"{speaker}-7.trans.txt", f"{speaker}-7-0000 THE KETTLE NUMBER {speaker}\n")


def filmed(sound, fps=2200, seed=0, side=16, **changes):
    """The simulator's frames. A small picture moves more, to be as clear as a usual one."""
    settings = {
        "object": {"motion": 0.05},
        "room": {},
        "camera": {"fps": fps, "width": side, "height": side},
    }
    for name, value in changes.items():
        group, _, key = name.partition("_")
        settings[group][key] = value
    video = Scene(sound, Condition.model_validate(settings), seed).video()
    return np.concatenate(list(video.blocks()))
