"""Time `extract` and `recover` on large frames that drift, in the formats that cameras write."""

import os
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from tabulate import tabulate

import silentbench
from silentbench.devices import hardware
from silentbench.media.audio import read_audio
from silentbench.vibration.settings import Camera, Condition
from silentbench.vibration.simulator.scene import Scene

SIDE, FPS, DRIFT = 704, 2200, 0.5  # The picture sways by so many pixels to either side.
EXTRACTED_SECONDS = 1
DISTINCT = 1100  # frames, which are then played backwards and forwards


def main() -> None:
    """The arguments are the video's seconds, and any formats to time alone."""
    seconds, names = float(sys.argv[1]) if sys.argv[1:] else 5, sys.argv[2:] or WRITERS
    frames, rows = swaying_frames(), []
    for name in names:
        suffix, write = WRITERS[name]
        with tempfile.TemporaryDirectory() as folder:
            path, count = Path(folder, f"take{suffix}"), round(seconds * FPS)
            write(path, islice(cycle([*frames, *frames[::-1]]), count), count)
            os.sync()  # Else the system would still be writing it.
            row = {"format": name, "reading": f"{count / reading_seconds(path):,.0f}"}
            for command, out in [("extract", "a.npz"), ("extract", "a.wav"), ("recover", "b.wav")]:
                end = seconds if command == "recover" else min(seconds, EXTRACTED_SECONDS)
                took, megabytes = run(command, path, end, out)
                row[f"{command} {out[1:]}"] = f"{end * FPS / took:,.0f} ({megabytes:,.0f} MB)"
        print(row, file=sys.stderr)
        rows.append(row)
    print(f"Frames a second, start-up included: {seconds:g} s of {SIDE}×{SIDE}; {hardware()}")
    print(tabulate(rows, headers="keys", tablefmt="github", disable_numparse=True))


def swaying_frames() -> list[np.ndarray]:
    """12 bits. A simulated take of speech, whose picture moves on through its spectrum."""
    speech = read_audio(silentbench.Data().load().items[0].path)[8000:]
    scene = Scene(speech, Condition(camera=Camera(fps=FPS, width=SIDE, height=SIDE, bits=12)), 0)
    still = scene.images[0]
    spectrum, cycles = np.fft.rfft(still), np.fft.rfftfreq(SIDE)
    shifts = DRIFT * np.cos(np.linspace(0, np.pi, DISTINCT))
    moved = (np.fft.irfft(spectrum * np.exp(-2j * np.pi * cycles * x).astype("c8")) for x in shifts)
    pairs = zip(moved, scene.video().frames(), strict=False)
    return [(frame + picture - still).clip(0, 4095).astype("u2") for picture, frame in pairs]


def write_cine(bits: int, path: Path, frames: Iterator[np.ndarray], count: int) -> None:
    """16 bits hold 12, and 10 or 12 are packed."""
    setup, size = bytearray(1000), SIDE * SIDE * bits // 8
    for offset, value in {142: len(setup), 768: FPS, 896: min(bits, 12)}.items():
        struct.pack_into("<I", setup, offset, value)
    table = 84 + len(setup)
    with path.open("wb") as file:
        file.write(struct.pack("<2sHHHiIiIIIIQ", b"CI", 44, 0, 1, 0, 0, 0, count, 44, 84, table, 0))
        file.write(
            struct.pack("<IiiHHI20x", 40, SIDE, SIDE, 1, 16, {10: 256, 12: 1024}.get(bits, 0))
        )
        file.write(
            setup + (table + 8 * count + (8 + size) * np.arange(count, dtype="<u8")).tobytes()
        )
        for frame in frames:
            file.write(struct.pack("<II", 8, size) + packed(frame.ravel(), bits).tobytes())


def packed(samples: np.ndarray, bits: int) -> np.ndarray:
    if bits == 16:
        return samples
    if bits == 12:
        a, b = samples.reshape(-1, 2).T
        return np.stack([a >> 4, a << 4 | b >> 8, b], 1).astype("u1")
    a, b, c, d = (samples >> 2).reshape(-1, 4).T
    return np.stack([a >> 2, a << 6 | b >> 4, b << 4 | c >> 6, c << 2 | d >> 8, d], 1).astype("u1")


def write_ffmpeg(codec: str, layout: str, path: Path, frames: Iterator[np.ndarray], _: int) -> None:
    greys = np.c_[np.full(256, 255), np.arange(256)[:, None].repeat(3, 1)].astype("u1")
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate=30)
        assert isinstance(stream, av.VideoStream)
        context = stream.codec_context
        context.width, context.height, context.pix_fmt = SIDE, SIDE, layout
        for frame in frames:
            grey = (frame >> 4).astype("u1")
            source: Any = (grey, greys) if layout == "pal8" else grey
            kind = "gray" if layout == "bgr24" else layout
            container.mux(stream.encode(av.VideoFrame.from_ndarray(source, kind)))
        container.mux(stream.encode())


WRITERS: dict[str, tuple[str, Callable[[Path, Iterator[np.ndarray], int], None]]] = {
    "cine-12": (".cine", partial(write_cine, 16)),
    "cine-12-packed": (".cine", partial(write_cine, 12)),
    "cine-10-packed": (".cine", partial(write_cine, 10)),
    "avi-grey": (".avi", partial(write_ffmpeg, "rawvideo", "pal8")),
    "avi-colour": (".avi", partial(write_ffmpeg, "rawvideo", "bgr24")),
    "ffv1-8": (".mkv", partial(write_ffmpeg, "ffv1", "gray")),
}


def reading_seconds(path: Path) -> float:
    began = time.perf_counter()
    for _ in silentbench.open_video(path, silentbench.View(fps=FPS)).blocks():
        pass
    return time.perf_counter() - began


def run(command: str, path: Path, end: float, out: str) -> tuple[float, float]:
    """Seconds and peak megabytes, with an empty cache."""
    bench = [
        sys.executable,
        "-m",
        "silentbench",
        command,
        str(path),
        "--fps",
        str(FPS),
        "--out",
        out,
    ]
    bench += ["--end", str(end)]
    line = ["env", f"SILENTBENCH_CACHE={path.parent / 'cache'}", "time", "-f", "%e %M", *bench]
    done = subprocess.run(line, cwd=path.parent, capture_output=True, text=True, check=True)
    seconds, kilobytes = map(float, done.stderr.split()[-2:])
    return seconds, kilobytes / 1000


if __name__ == "__main__":
    main()
