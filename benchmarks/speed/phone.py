"""Time cropping, `recover` and `transcribe` on a minute of video as a phone writes it.

python benchmarks/speed/phone.py FOLDER_OF_GRID_CLIPS
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import numpy as np

from silentbench import crop_mouths, open_footage
from silentbench.devices import hardware

WIDTH, HEIGHT, FPS, CLIPS = 1920, 1080, 30, 20  # of 3 s each
SCALE = 3


def main(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        write(path := Path(scratch, "phone.mp4"), sorted(folder.rglob("*.mpg"))[:CLIPS])
        video = open_footage(path)
        print(f"{video.seconds:.0f} s of {WIDTH}×{HEIGHT} H.264 at {FPS} fps; {hardware()}")
        began = time.perf_counter()
        crop_mouths(video)
        print(f"crop_mouths: {time.perf_counter() - began:.1f} s")
        for command, out in [("recover", "a.wav"), ("transcribe", "a.txt")]:
            environment = os.environ | {"SILENTBENCH_CACHE": f"{scratch}/{command}"}
            line = [sys.executable, "-m", "silentbench", command, str(path), "--out", out]
            began = time.perf_counter()
            subprocess.run(line, cwd=scratch, env=environment, check=True)
            print(f"bench {command}: {time.perf_counter() - began:.1f} s, start-up included")


def write(path: Path, clips: list[Path]) -> None:
    """The clips in turn, enlarged, in the middle of a grey picture."""
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "superfast", "b": "12M"})
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.width, stream.codec_context.height = WIDTH, HEIGHT
        for clip in clips:
            frames = list(open_footage(clip).frames())
            for number in np.linspace(0, len(frames) - 1, 3 * FPS).round().astype(int):
                face = frames[number].repeat(SCALE, 0).repeat(SCALE, 1)
                top, left = (HEIGHT - face.shape[0]) // 2, (WIDTH - face.shape[1]) // 2
                picture = np.full((HEIGHT, WIDTH, 3), 128, np.uint8)
                picture[top : top + face.shape[0], left : left + face.shape[1]] = face
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
