import itertools
import shutil
import subprocess
from pathlib import Path

import pytest
from board_makers import ODD_NAMES, RESULTS, contents, rows_of, scored, spoken
from makers import truncate, write
from markdown_it import MarkdownIt

import silentbench
from silentbench.results.folder import note_scored_again
from silentbench.vibration.settings import Camera, Condition

PAGE = Path("leaderboard/README.md")


def markdown_rows():
    """Each row's cells, as a Markdown reader sees them. Markup would be missing from them."""
    rows = []
    tokens = MarkdownIt().enable("table").parse(PAGE.read_text("utf-8"))
    for before, token in itertools.pairwise(tokens):
        if token.type == "tr_open":
            rows.append([])
        elif before.type in ("th_open", "td_open"):
            rows[-1].append("".join(part.content for part in token.children if part.type == "text"))
    return rows


def test_a_row_shows_what_a_reader_needs():
    about = {"recipe": "quick", "models": {"org/encoder": "abc"}, "seen_in_training": 2}
    result = scored("a", [1, 2, None, 0], parameters=39_000_000, real_time_factor=0.1234, **about)
    (board,) = silentbench.leaderboard().boards
    cer = result.metrics["cer"]
    assert dict(zip(*markdown_rows(), strict=True)) == {
        "Rank": "1",
        "System": "a",
        "CER ↓": f"32.50% [{100 * cer.low:.2f}, {100 * cer.high:.2f}]",
        "Failed": "1",
        "Parameters": "39M",
        "RTF": "0.12",
        "Recipe": "quick",
        "Encoder": "org/encoder",
        "Seen in training": "2",
        "Scored again": "no",
    }
    (row,) = rows_of(board)
    assert [float(row[key]) for key in ("cer", "cer_low", "cer_high")] == [0.325, cer.low, cer.high]
    assert (row["parameters"], row["real_time_factor"]) == ("39000000", "0.1234")


def test_conditions_never_share_a_board():
    usual = Condition().model_dump() | {"seed": 0}
    slow = Condition(camera=Camera(fps=2000)).model_dump() | {"seed": 0}
    for changes in (
        {"origin": "recorded"},
        {"origin": "recorded", "limited": True},
        {"origin": "recorded", "protocol": 0},
        {"origin": "simulated"},
        {"origin": "simulated", "simulation": usual},
        {"origin": "simulated", "simulation": slow},
        {"origin": "simulated", "simulation": usual, "synthetic": True, "dataset": "demo"},
    ):
        scored("a", [1, 2], task="vibration-cer", **changes)
    assert {board.title.removeprefix("vibration-cer on ") for board in built_boards()} == {
        "references (recorded)",
        "references (recorded, limited)",
        "references (recorded, protocol 0)",
        "references (simulated, condition unknown)",
        "references (simulated)",
        "references (simulated, camera.fps=2000)",
        "demo (simulated, synthetic speech)",
    }
    assert PAGE.read_text("utf-8").count("not how good it is") == 1


def built_boards():
    return silentbench.leaderboard().boards


def test_two_test_sets_of_one_name_get_two_titles():
    results = [scored("a", [1, 2]), scored("a", [1, 2, 3])]
    titles = {f"asr-cer on references (test set {r.record.fingerprint[:8]})" for r in results}
    assert {board.title for board in built_boards()} == titles


def test_runs_are_named_by_what_differs_and_copies_appear_once():
    quick = {"recipe": "quick", "settings": {"width": 1, "search": {"beam": 1}}, "seed": 0}
    scored("a", [1, 2], **quick)
    scored("a", [1, 2], **quick, real_time_factor=3.0, date="2030-01-01")
    scored("a", [1, 2], **quick | {"seed": 1})
    scored("a", [1, 2], **quick | {"settings": {"width": 1, "search": {"beam": 5}}})
    scored("a", [1, 2], recipe="paper", settings={"width": 9}, seed=0)
    scored("b", [1, 2])
    scored("b", [2, 1])
    variants = [row["variant"] for row in rows_of(*built_boards())]
    assert variants[:4] == [
        "recipe=paper",
        "recipe=quick, system.search.beam=1, seed=0",
        "recipe=quick, system.search.beam=1, seed=1",
        "recipe=quick, system.search.beam=5",
    ]
    assert len(set(variants[4:])) == len(variants[4:]) == 2


def test_a_copy_that_was_scored_again_speaks_for_all():
    scored("a", [1, 2])
    note_scored_again(scored("a", [1, 2], date="2099-01-01", card={"licence": "MIT"}).folder)
    scored("b", [1, 3])
    assert [row["scored_again"] for row in rows_of(*built_boards())] == ["yes", "no"]


def test_speech_ranks_upwards_with_each_floor_once_and_the_judge_beside_wer():
    spoken("noisy", 0.5)
    spoken("clear", 0.9)
    (board,) = built_boards()
    titles, *rows = markdown_rows()
    assert [row[:2] for row in rows] == [
        ["1", "clear"],
        ["2", "noisy"],
        ["–", "vocoder (ceiling)"],
        ["–", "silence (floor)"],
    ]
    assert (titles[2:5], rows[0][4]) == (["STOI ↑", "WER ↓", "Judge on real audio"], "2.50%")
    assert [row["estoi"] for row in rows_of(board)] == [""] * 4
    assert "STOI leaves out 1 item" in PAGE.read_text("utf-8")


def test_the_output_follows_from_the_results_alone():
    for name, errors in (("a", [1, 2]), ("b", [2, 1]), ("a", [0, 3])):
        scored(name, errors, real_time_factor=0.5)
    for old, new in (("0", "z/deep"), ("1", "y"), ("2", "x"), ("2", "copy")):
        shutil.copytree(RESULTS / old, Path("别处", new))
    silentbench.leaderboard(out="first")
    silentbench.leaderboard("别处", "second")
    assert contents("first") == contents("second")


@pytest.mark.slow
def test_other_processes_read_the_same_and_name_a_damaged_result(monkeypatch):
    scored("a", [1, 2])
    folder = spoken("b", 0.5).folder
    silentbench.leaderboard(out="here")
    monkeypatch.setattr("silentbench.commands.leaderboard.RESULTS_FOR_WORKERS", 1)
    silentbench.leaderboard(out="there")
    assert contents("here") == contents("there")
    truncate(folder / "items.jsonl")
    with pytest.raises(silentbench.BenchError, match="b is damaged"):
        silentbench.leaderboard()


def test_odd_names_stay_text():
    for errors, name in enumerate(ODD_NAMES):
        scored(name, [errors, 1])
    (board,) = built_boards()
    assert [row[1] for row in markdown_rows()[1:]] == ODD_NAMES
    assert [row["system"] for row in rows_of(board)] == ["<b>x</b>", "'=1+1", "a|b", "50%_x"]


@pytest.mark.skipif(not all(map(shutil.which, ["pdflatex", "pdftotext"])), reason="needs LaTeX")
def test_the_latex_compiles_and_prints_odd_names():
    for errors, name in enumerate(ODD_NAMES):
        scored(name, [errors, 1])
    (board,) = built_boards()
    head = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    write("paper.tex", rf"{head}\input{{{board.latex.as_posix()}}}\end{{document}}")
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], check=True, capture_output=True)
    text = subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], text=True)
    # LaTeX's default font draws the underscore as a rule.
    assert all(name in text for name in ("<b>x</b>", "=1+1", "a|b", "50%", "20.00%"))


def test_check_names_each_outdated_table_and_writes_nothing(bench):
    scored("a", [1, 2])
    gone = scored("a", [1, 2, 3], dataset="other")
    other, kept = built_boards()
    shutil.rmtree("leaderboard/site")
    kept.latex.write_bytes(kept.latex.read_bytes().replace(b"\n", b"\r\n"))
    assert bench("leaderboard --check").status == 0

    shutil.rmtree(gone.folder)
    kept.csv.unlink()
    before = contents("leaderboard")
    finished = bench("leaderboard --check")
    assert (finished.status, contents("leaderboard")) == (1, before)
    assert finished.err.splitlines()[1:-1] == [
        f"  {PAGE} is stale",
        f"  {kept.csv} is missing",
        f"  {other.csv} is left over",
        f"  {other.latex} is left over",
    ]
    assert bench("leaderboard --json").json["results"] == 1
    assert bench("leaderboard --check").status == 0


def test_rebuilding_removes_our_stale_files_and_no_others():
    scored("a", [1, 2])
    gone = scored("b", [1, 2, 3], dataset="other")
    other, _ = silentbench.leaderboard(out="out").boards
    theirs = {
        "tables/my copy.csv": other.csv.read_text("utf-8"),
        "tables/notes-0123abcd.tex": "mine",
        "site/CNAME": "mine",
        "site/media/0123456789abcdef.png": "mine",
    }
    for name, text in theirs.items():
        write(Path("out", name), text)
    shutil.rmtree(gone.folder)
    silentbench.leaderboard(out="out")
    silentbench.leaderboard(out="fresh")
    assert contents("out") == contents("fresh") | {k: v.encode() for k, v in theirs.items()}
    assert not Path("out/site", other.csv.stem).exists()


@pytest.mark.parametrize("name", ["README.md", "site/index.html", "site", "tables"])
def test_a_users_file_is_never_overwritten(bench, name):
    scored("a", [1, 2])
    write(name, "mine")
    before = contents(".")
    finished = bench("leaderboard --out .")
    assert (finished.status, contents(".")) == (2, before)
    assert finished.err.startswith(f"Error: {Path(name)} ")


def test_no_results_give_a_page_that_says_how_to_add_one(bench):
    assert bench("leaderboard --json").json["boards"] == []
    for page in (PAGE, Path("leaderboard/site/index.html")):
        assert "bench submit" in page.read_text("utf-8")
    assert bench("leaderboard --check").status == 0


def test_results_may_be_one_result_but_not_a_mistyped_folder(bench):
    scored("a", [1], "mine")
    assert bench("leaderboard --results mine --json").json["results"] == 1
    assert markdown_rows()[1][2] == "10.00%"  # One recording gives no interval.
    finished = bench("leaderboard --results mien")
    assert (finished.status, len(markdown_rows())) == (2, 2)
    assert "mien does not exist" in finished.err


def edit(path, old, new):
    write(path, path.read_text("utf-8").replace(old, new))


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: truncate(folder / "result.json"),
        lambda folder: truncate(folder / "items.jsonl"),
        lambda folder: (folder / "predictions.jsonl").unlink(),
        lambda folder: edit(folder / "items.jsonl", '"unit"', '"unix"'),
        lambda folder: edit(folder / "result.json", '"asr-cer"', '"asr-new"'),
        lambda folder: edit(folder / "result.json", '"cer"', '"stoi"'),
    ],
)
def test_a_damaged_result_is_an_error_that_names_it(bench, damage):
    damage(scored("a", [1, 2], RESULTS / "broken").folder)
    finished = bench("leaderboard")
    assert (finished.status, PAGE.exists()) == (2, False)
    assert str(RESULTS / "broken") in finished.err


def test_nothing_that_a_card_names_is_imported(monkeypatch):
    write("named.py", "open('imported', 'w')")
    monkeypatch.syspath_prepend(".")
    scored("a", [1, 2], card={"name": "a", "python": "named:System"})
    silentbench.leaderboard()
    assert not Path("imported").exists()


@pytest.mark.slow
def test_two_wenet_decodings_share_a_rank(real_data):
    folder = real_data / "aishell1" / "scoring"
    for name in ("wenet-attention", "wenet-ctc-greedy"):
        files = {"references": folder / "test-reference.txt", "out": RESULTS / name}
        silentbench.score("asr-cer", folder / f"{name}.txt", **files)
    found = [(row["rank"], round(float(row["cer"]) * 104_765)) for row in rows_of(*built_boards())]
    assert found == [("1", 5103), ("1", 5137)]
