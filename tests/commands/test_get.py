import hashlib
import json
import shutil
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from makers import (
    aishell_tree,
    encode,
    librispeech_tree,
    moving_texture,
    tar_bytes,
    tones,
    write,
    write_wav,
)

from silentbench import BenchError, Data, get_data
from silentbench.datasets import davis2014, grid, grid_customary
from silentbench.storage import cache_folder, exclusive


@pytest.fixture
def server(monkeypatch):
    """Serves `files` on loopback, in place of both homes. It drops the line after `cut` bytes."""
    state = SimpleNamespace(files={}, cut=None, ranges=True, starts=[], refusal=None)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            is_named = self.headers["User-Agent"].startswith("silentbench/")
            if state.refusal or not is_named:
                return self.send_error(state.refusal or 403)
            if (data := state.files.get(self.path[1:])) is None:
                return self.send_error(404)
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * state.ranges
            state.starts.append(start)
            self.send_response(416 if start >= len(data) else 206 if start else 200)
            self.send_header("Content-Length", str(len(data) - start))
            self.end_headers()
            return self.wfile.write(data[start : state.cut])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        state.url = f"http://127.0.0.1:{running.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for corpus in (grid.GRID, grid.GRID_S1, grid.GRID_4, grid.GRID_UNSEEN):
            for name in corpus.download.urls:
                monkeypatch.setitem(corpus.download.urls, name, f"{state.url}/{name}")
        monkeypatch.setattr(grid, "ZENODO_RECORD", f"{state.url}/record")
        monkeypatch.setattr("silentbench.datasets.archives.CHUNK_BYTES", 64)
        yield state
        running.shutdown()


def serve_aishell(server, **more):
    root = aishell_tree("made", packed=True, train=["甲", "乙"], test=["丙"])
    files = {f.relative_to("made").as_posix(): f.read_bytes() for f in root.rglob("*.*")}
    data = server.files["data_aishell.tgz"] = tar_bytes(files | more)
    sums = write("sums", f"{hashlib.md5(data).hexdigest().upper()} *x/data_aishell.tgz\r\n")
    return {"mirror": server.url, "checksums": sums}


@pytest.mark.parametrize(
    ("status", "shown"), [(403, "HTTP 403 Forbidden.*yourself"), (429, "HTTP 429 Too.*Repeat")]
)
def test_a_refusal_shows_its_status(server, status, shown):
    options, server.refusal = serve_aishell(server), status
    with pytest.raises(BenchError, match=shown):
        get_data("aishell1", **options)
    with pytest.raises(BenchError, match=f"HTTP {status}.*--checksums"):
        get_data("grid-s1")


@pytest.mark.parametrize("ranges", [True, False])
def test_a_download_goes_on_after_a_dropped_line_and_the_corpus_loads(server, ranges):
    options, server.cut, server.ranges = serve_aishell(server), 640, ranges
    with pytest.raises(BenchError, match="Repeat the command"):
        get_data("aishell1", **options)
    assert [file.name for file in Path("aishell1").iterdir()] == ["data_aishell.tgz.partial"]
    server.cut = None
    folder = get_data("aishell1", **options)
    assert server.starts[-1] == 640 * ranges
    assert [item.text for item in Data("aishell1", folder).load().split("test")] == ["丙"]
    assert not any(cache_folder("aishell1").iterdir())
    server.files.clear()
    assert get_data("aishell1", **options) == folder


def test_an_archive_without_the_published_checksum_is_not_kept(server):
    serve_aishell(server)
    with pytest.raises(BenchError, match="not 2f4943"):
        get_data("aishell1", mirror=server.url)
    assert not any(Path("aishell1").iterdir())


def test_unpacking_stays_inside_its_folder(server):
    with pytest.raises(BenchError, match="outside"):
        get_data("aishell1", "a/b", **serve_aishell(server, **{"../../escaped": b"x"}))
    assert not list(Path().rglob("escaped"))
    assert not Path("a/b/data_aishell").exists()


def test_too_little_room_is_refused_before_the_download(server, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
    with pytest.raises(BenchError, match="Make room"):
        get_data("aishell1", **serve_aishell(server))
    assert not any(Path("aishell1").iterdir())


def test_grid_takes_its_checksums_from_the_record_and_shows_its_licence(server, bench):
    with zipfile.ZipFile("s1.zip", "w") as archive:
        for name in ("s1/bbaf2n.mpg", "s1/Thumbs.db", "__MACOSX/s1/._bbaf2n.mpg"):
            archive.writestr(name, "clip")
    data = server.files["s1.zip"] = Path("s1.zip").read_bytes()
    assert "--checksums" in bench("data get grid-s1").err
    entry = {"key": "s1.zip", "checksum": f"md5:{hashlib.md5(data).hexdigest()}"}
    server.files["record"] = json.dumps({"files": [entry]}).encode()
    assert "CC BY 4.0" in bench("data get grid-s1").err
    (item,) = Data("grid-s1", "grid").load().items
    assert item.path == Path("grid/s1/bbaf2n.mpg").absolute()


def test_clearing_the_cache_keeps_work_and_what_is_in_use(bench):
    for kind in ("signals", "checkpoints", "floors", "mine"):
        write(cache_folder(kind) / "entry/file", "12345")

    def sizes(line):
        return {part["kind"]: part["bytes"] for part in bench(line, "--json").json if part["bytes"]}

    assert sizes("cache") == {"signals": 5, "checkpoints": 5, "floors": 5}
    with exclusive(cache_folder("floors") / "entry"):
        assert sizes("cache clear") == {"checkpoints": 5, "floors": 5}
    assert sizes("cache clear checkpoints floors") == {}
    assert bench("cache clear mine").status == 2
    assert (cache_folder("mine") / "entry/file").exists()


def test_librispeech_unpacks_into_its_subsets_and_its_board_takes_only_test_clean(server, bench):
    sums = []
    for speaker, subset in enumerate(["train-clean-100", "dev-clean", "test-clean"], 1):
        librispeech_tree(subset, subset, first=speaker)
        write(f"{subset}/LibriSpeech/README.TXT", "")
        files = Path(subset).rglob("*.*")
        data = tar_bytes({f.relative_to(subset).as_posix(): f.read_bytes() for f in files})
        server.files[f"{subset}.tar.gz"] = data
        sums.append(f"{hashlib.md5(data).hexdigest()}  {subset}.tar.gz")
    options = {"mirror": server.url, "checksums": write("sums", "\n".join(sums))}
    for name, splits in (("librispeech-200", ["test"]), ("librispeech", ["dev", "test", "train"])):
        assert [item.split for item in Data(name, get_data(name, **options)).load().items] == splits
    with pytest.raises(BenchError, match="not 32fa31"):
        get_data("librispeech-200", "other", mirror=server.url)
    assert "only after a sign-in" in bench("data get commonvoice-zh-200").err


def serve_davis(server):
    """As the originals are said to be: AVI that plays at 30 fps, and sound at the video's rate."""
    for name in davis2014.FILES:
        if name.endswith(".avi"):
            made = encode(
                "a.avi", moving_texture(np.zeros((44, 2)), (8, 8)).astype("u1"), "rawvideo"
            )
        else:
            made = write_wav("a.wav", tones("甲")[::8], 2200)
        server.files[name] = made.read_bytes()


def test_davis2014_comes_without_checksums_and_is_read_at_its_names_rates(server, bench):
    serve_davis(server)
    server.cut = 100
    with pytest.raises(BenchError, match="Repeat the command"):
        get_data("davis2014", mirror=server.url)
    server.cut = None
    assert "No checksums" in bench(f"data get davis2014 --mirror {server.url}").err
    assert {f.name: f.read_bytes() for f in Path("davis2014").iterdir()} == server.files
    dataset = Data(path="davis2014").load()
    assert dataset.name == "davis2014"
    assert {
        i.id: (i.view.fps, len((i.text or "").split()), i.audio.name) for i in dataset.items
    } == {
        id: (fps, words, f"{id}-input{ending}.wav")
        for id, fps, words, ending in [
            ("Chips1-2200Hz-Mary_Had", 2200, 22, "_resampled_to_video_rate"),
            ("Chips1-20000Hz-Mary_Had", 20_000, 22, "_resampled_to_video_rate"),
            ("Chips2-2200Hz-Mary_MIDI", 2200, 0, ""),
            ("Plant-2200Hz-Mary_MIDI", 2200, 0, ""),
        ]
    }
    report = bench("data check --dataset davis2014 --data davis2014 --json").json
    assert report["video_formats"] == {"8×8, 8 bits, 2200 fps": 3, "8×8, 8 bits, 20000 fps": 1}


def test_a_customary_split_comes_from_its_authors_lists(server, monkeypatch):
    lists = {"train_4.txt": "s1/video/bbaf2n.mp4\ns2/video/bbaf3s.mp4\n"}
    lists |= {"val_4.txt": "s1/video/bbaf3s.mp4\n", "test_4.txt": "s1/video/bbaf4p.mp4\n"}
    for name, text in lists.items():
        server.files[name], md5 = text.encode(), hashlib.md5(text.encode()).hexdigest()
        monkeypatch.setitem(grid_customary.FOUR, name, md5)
        monkeypatch.setitem(grid_customary.S1.download.extras, name, (f"{server.url}/{name}", md5))
    for name in ("bbaf2n", "bbaf3s", "bbaf4p", "bbaf5a"):
        write(f"grid/s1/{name}.mpg", "")
    data = Data("grid-s1-customary", "grid")
    with pytest.raises(BenchError, match="data get grid-s1-customary"):
        data.load()
    get_data("grid-s1-customary")  # The clips are there, so Zenodo is not asked.
    write("grid/val_4.txt", lists["val_4.txt"].replace("\n", "\r\n"))
    assert [item.split for item in data.load().items] == ["train", "dev", "test", None]
    write("grid/test_4.txt", lists["val_4.txt"])
    with pytest.raises(BenchError, match="not the authors' list"):
        data.load()
