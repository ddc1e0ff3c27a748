"""Real videos from "The Visual Microphone" (Davis, Rubinstein, Wadhwa, Mysore, Durand and Freeman,
2014). Their headers give a rate for playback, and their names the rate at which they were filmed.
"""

import re
from pathlib import Path

from silentbench.datasets.corpus import Corpus, Download
from silentbench.datasets.items import Dataset, Item
from silentbench.errors import BenchError
from silentbench.media.video import View

HOME = "https://data.csail.mit.edu/vidmag/VisualMic/Results"
TAKE = re.compile(r"(?P<object>\w+)-(?P<fps>\d+)Hz-(?P<sound>\w+)-input\.avi", re.IGNORECASE)
RESAMPLED = "-input_resampled_to_video_rate.wav"
SOUNDS = {
    "Chips1-2200Hz-Mary_Had": RESAMPLED,
    "Chips1-20000Hz-Mary_Had": RESAMPLED,
    "Chips2-2200Hz-Mary_MIDI": "-input.wav",
    "Plant-2200Hz-Mary_MIDI": "-input.wav",
}
NURSERY_RHYME = (
    "Mary had a little lamb whose fleece was white as snow, and everywhere that Mary went, that "
    "lamb was sure to go."
)


def load_davis2014(path: Path) -> Dataset:
    files = {file.name.lower(): file for file in _files(path.absolute())}
    items, unmatched = [], []
    for file in files.values():
        if take := TAKE.fullmatch(file.name):
            id, is_speech = file.stem.rpartition("-")[0], take["sound"].lower() == "mary_had"
            names = (f"{id}{ending}".lower() for ending in ("-input.wav", RESAMPLED))
            if not (audio := next(filter(None, map(files.get, names)), None)):
                unmatched.append(f"{file} lacks the sound that was played.")
            text, view = NURSERY_RHYME if is_speech else None, View(fps=int(take["fps"]))
            columns = {"object": take["object"], "sound": "speech" if is_speech else "music"}
            items.append(Item(id, file, text, audio=audio, view=view, columns=columns))
    if not items:
        raise BenchError(
            f"{path} holds no video such as {next(iter(SOUNDS))}-input.avi. Get them with "
            "`bench data get davis2014`, or use --dataset folder."
        )
    return Dataset("davis2014", items, unmatched)


def _files(path: Path) -> list[Path]:
    return sorted([*path.glob("[!.]*"), *path.glob("Results/[!.]*")])


FILES = [f"{id}{ending}" for id, sound in SOUNDS.items() for ending in (sound, "-input.avi")]
DAVIS2014 = Corpus(
    "davis2014",
    load_davis2014,
    "Real high-speed videos of chip bags and a plant (Davis et al., 2014).",
    recognises=lambda path: any(f.name in FILES and f.suffix == ".avi" for f in _files(path)),
    download=Download(
        "These videos are by Davis, Rubinstein, Wadhwa, Mysore, Durand and Freeman (MIT, 2014). "
        "We know of no licence for them.",
        {name: f"{HOME}/{name}" for name in FILES},
    ),
)
