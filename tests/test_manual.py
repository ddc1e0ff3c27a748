"""Each page's commands run in order, through the real harness and cards.

To be quick, the cards' classes are stand-ins and the corpora are tiny, except in the tutorial.
"""

import re
import shlex
import shutil
from dataclasses import replace
from itertools import product
from pathlib import Path

import av
import numpy as np
import pytest
import yaml
from makers import (
    aishell_tree,
    babble,
    cine,
    encode,
    example_system,
    filmed,
    moving_texture,
    tones,
    write,
    write_wav,
)

from silentbench import Data, Video, View, run, submit, train
from silentbench.datasets import demo, grid
from silentbench.media.audio import read_audio
from silentbench.media.container import write_lossless
from silentbench.systems import card as cards

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"
# Their commands need files that the page shows. tests/test_extending.py runs the second.
WITH_FILES = [TUTORIAL, ROOT / "docs/extending.md"]
# They need a server, which tests/commands/test_get.py and tests/cluster set up for them.
ONLY_PARSED = re.compile("data get|--scheduler")
STAND_INS = """
import numpy as np

class Text:
    def __init__(self, **settings):
        pass

    def train(self, train, dev, out):
        (out / "weights").write_text("")

    def load(self, checkpoint):
        pass

    def predict(self, inputs):
        return ["bin"] * len(inputs)

class Speech(Text):
    def predict(self, inputs):
        return [(np.sin(np.arange(8000.0)), 16_000)] * len(inputs)
"""


def blocks(page):
    """Each fenced block's language and text."""
    return re.findall(r"```(\w+)\n(.*?)```", page.read_text("utf-8"), re.S)


def commands(text):
    lines = text.replace("\\\n", " ").replace(" && ", "\n").splitlines()
    launched = (re.sub(r"^\s*(accelerate|torchrun) .* -m silentbench ", "bench ", x) for x in lines)
    return [shlex.split(x, comments=True)[1:] for x in launched if re.match(r"\s*bench ", x)]


@pytest.fixture
def stand_ins(monkeypatch, tmp_path_factory):
    folder, paths = tmp_path_factory.mktemp("cards"), {}
    write(folder / "stand_ins.py", STAND_INS)
    for name, path in cards.installed_cards().items():
        card = cards.read_card(path).model_dump(
            exclude={"demo_weights", "weights", "general_weights", "file_weights"}
        )
        if {*card["default_for"]} - {"lips"}:  # A single file gives them nothing to train on.
            card["general_weights"] = {"any": write(folder / name / "weights", "").parent.name}
        card["python"] = f"stand_ins:{card['produces'].title()}"
        paths[name] = write(folder / path.name, yaml.safe_dump(card, sort_keys=False))
    monkeypatch.setattr(cards, "installed_cards", lambda: paths)
    whole = demo.load_demo

    def first_of_each_split(name):
        every, view = whole(name), View(end=0.05 if name == "mandarin" else 1)
        items = [replace(every.split(split)[0], view=view) for split in ("train", "dev", "test")]
        return replace(every, items=items)

    monkeypatch.setattr(demo, "load_demo", first_of_each_split)


def take(path):
    """A third of a second of a camera's file, with a tone in its middle."""
    motion = np.pad(tones("甲"), 1600)[:, None] * [0.2, 0.2]
    frames = (16 * moving_texture(motion, (4, 8))).astype("<u2")
    Path(path).parent.mkdir(exist_ok=True)
    cine([frame.tobytes() for frame in frames], 16).rename(path)


def recordings(folder):
    take(f"{folder}/take.cine")
    rows = ["id,path,text,audio,split"]
    for number, split in enumerate(["train"] * 8 + ["dev", "test"]):
        shutil.copy(f"{folder}/take.cine", f"{folder}/{number}.cine")
        write_wav(f"{folder}/{number}.wav", babble(number))
        rows.append(f"{number},{number}.cine,{'甲' * (number + 1)},{number}.wav,{split}")
    write(f"{folder}/manifest.csv", "\n".join(rows))


def footage(folder):
    """What a camera kept of the playlist, in two files."""
    frames = filmed(read_audio(Path("play/playlist.wav")), 4000)
    Path(folder).mkdir()
    for name, part in zip("ab", (frames[:7000], frames[7000:]), strict=True):
        write_lossless(Path(folder, f"{name}.mkv"), Video.from_array(part, 4000))


def spoken(folder):
    for number in range(3):
        write_wav(f"{folder}/{number}.wav", babble(number, 0.5))
        write(f"{folder}/{number}.txt", "甲" * (number + 1))


def corpus(folder, word="甲"):
    for number in range(3):
        write_wav(f"{folder}/{number}.wav", tones("甲"))
        write(f"{folder}/{number}.txt", " ".join([word] * (number + 1)))


def common_voice(folder):
    for number, split in enumerate(["train", "dev", "test"]):
        write_wav(f"{folder}/clips/{number}.wav", tones("甲"))
        rows = ["client_id\tpath\tsentence", f"s{number}\t{number}.wav\t{'甲' * (number + 1)}"]
        write(f"{folder}/{split}.tsv", "\n".join(rows))


def submitted(folder):
    """The corpus, and a submission on it for `verify --data` to find."""
    common_voice(folder)
    result = run("gmm-hmm", "asr-cer", Data("commonvoice-zh-200", folder))
    submit(result)


def splits(folder):
    for number, split in enumerate(["train", "dev", "test"]):
        write(f"{folder}/{split}.txt", f"{number}\n")


def grid_tree(folder):
    """A clip with sound in each split of each speaker."""
    with av.open("clip.mpg", "w") as file:
        video, audio = file.add_stream("mpeg1video", 25), file.add_stream("mp2", 16_000)
        video.codec_context.width = video.codec_context.height = 32
        for _ in range(25):
            file.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), "u1"))))
        sound = av.AudioFrame.from_ndarray(babble(0)[None], "flt", "mono")
        sound.sample_rate = 16_000
        file.mux([*video.encode(), *audio.encode(sound), *audio.encode()])
    for speaker in grid.BOARDS["grid-4"]:
        ids = (f"s{speaker}/bba{''.join(rest)}" for rest in product(*grid.GRAMMAR[3:]))
        Path(folder, f"s{speaker}").mkdir(parents=True)
        for id in {grid.split_of("grid", id): id for id in ids}.values():
            shutil.copy("clip.mpg", f"{folder}/{id}.mpg")


def seed(folder):
    run("lip-mel", "lip-speech", out=folder, overrides=[f"seed={folder[-1]}"])


def texts(path):
    ids = [line.split()[0] for line in Path("inputs/inputs.txt").read_text().splitlines()]
    write(path, "".join(f"{id} 甲\n" for id in ids))


# What a page expects its reader to have. Each is made when a command first reads it.
BROUGHT = {
    "card.yaml": lambda _: example_system(),
    "corpus": corpus,
    "cv-corpus/zh-CN": submitted,
    "DIR": common_voice,
    "data_aishell": lambda _: aishell_tree(".", train=["甲乙"], dev=["乙丙"], test=["丙甲"]),
    "footage": footage,
    "grid": grid_tree,
    "guitar.mp4": lambda path: encode(
        path, np.zeros((60, 16, 16), "u1"), "mpeg4", stored="yuv420p"
    ),
    "hypotheses.txt": lambda path: write(path, "a 甲"),
    "my-corpus": lambda folder: corpus(folder, "bin"),
    "my-splits": splits,
    "recordings": recordings,
    "results": lambda _: run("gmm-hmm", "asr-cer"),
    "results.jsonl": lambda path: write(path, '{"id": "a", "text": "go", "pred_text": "no"}'),
    "results/old": lambda folder: run("whisper-base", "asr-cer", out=folder),
    "results/seed0": seed,
    "results/seed1": seed,
    "SHIPPED": lambda folder: train("vsg-large", "vibration-cer", out=folder),
    "speech": spoken,
    "splits": splits,
    "stage1": lambda folder: train("vsg-base", "asr-cer", out=folder),
    "systems/weights/vsg-plus": lambda path: shutil.copytree(ROOT / path, path),
    "take1.cine": take,
    "text": lambda path: write(path, "a 甲乙"),
    "texts.txt": texts,
    "videos": recordings,
    "weights": lambda folder: train("vsg-large", "vibration-cer", out=folder),
}


COMMANDS = {page: commands(page.read_text("utf-8")) for page in PAGES if page not in WITH_FILES}


@pytest.mark.parametrize("page", [p for p in COMMANDS if COMMANDS[p]], ids=lambda page: page.stem)
@pytest.mark.slow
def test_a_pages_commands_run(page, bench, stand_ins):
    for words in COMMANDS[page]:
        for before, word in zip(["", *words], words, strict=False):
            if word in BROUGHT and before not in ("--out", "--dataset") and not Path(word).exists():
                BROUGHT[word](word)
        done = bench("", *words, *["--help"] * bool(ONLY_PARSED.search(" ".join(words))))
        assert done.status == 0, f"bench {shlex.join(words)}\n{done.err}"
        assert not re.search(r"\b[1-9]\d* failed|Not measured", done.out + done.err), words


def test_the_python_pages_examples_run(stand_ins):
    for name in ("recordings", "data_aishell", "take1.cine"):
        BROUGHT[name](name)
    names = {}
    for _, code in blocks(ROOT / "docs/python.md"):
        exec(code, names)
    assert names["scored"].metrics["wer"].errors == 1


@pytest.mark.slow
def test_the_tutorial_works_as_written(bench, monkeypatch):
    Path("systems").symlink_to(ROOT / "systems")
    monkeypatch.syspath_prepend(Path.cwd())
    names, printed = {}, ""
    for language, text in blocks(TUTORIAL):
        if file := re.match(r"# (\S+)\n", text):
            write(file[1], text)
        elif language == "python":
            exec(text, names)
        elif language == "text":  # Only its first line, since a figure may vary by machine.
            assert text.splitlines()[0] in printed
        for words in commands(text):
            done = bench("", *words)
            assert done.status == 0, f"bench {shlex.join(words)}\n{done.err}"
            printed = done.out
    assert names["mine"].metrics["wer"].value < 0.2
    assert Path("board/site/index.html").exists()


def test_every_link_leads_to_a_page_and_a_heading():
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)(.*?)\)", page.read_text("utf-8")):
            name, _, anchor = link.partition("#")
            text = (page.parent / name if name else page).read_text("utf-8", "ignore")  # Or a PNG.
            titles = re.findall(r"^#+ (.*)", text.lower(), re.M)
            anchors = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
            assert anchor in ["", *anchors], f"{page.name}: {link}"
