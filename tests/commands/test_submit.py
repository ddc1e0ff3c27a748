import gzip
import json
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from makers import babble, babble_corpus, card, tone_corpus, write, write_wav

from silentbench import BenchError, Data, compare, read_result, run, score, submit, verify
from silentbench.evaluation.score import summarise
from silentbench.tasks.task import TASKS

ABOUT = {"licence": "MIT", "training_data": "none"}
HEAD = "name: x\naccepts: speech\nproduces: text\nlicence: MIT\ntraining_data: none\n"


def demo_submission():
    items = Data().load("demo-english").split("test")
    write("p", "\n".join(f"{item.id} {item.text.replace('red', 'blue')}" for item in items))
    return submit(score("asr-wer", "p"), **ABOUT)


def edit(file, change):
    if file.suffix == ".gz":
        rows = change(
            [json.loads(line) for line in gzip.decompress(file.read_bytes()).splitlines()]
        )
        file.write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))
    else:
        record = json.loads(file.read_text("utf-8"))
        change(record)
        write(file, json.dumps(record))


def faults(*arguments, **options):
    return " ".join(fault for verdict in verify(*arguments, **options) for fault in verdict.faults)


@pytest.mark.parametrize("kind", ["compiled", "own environment"])
def test_another_program_reaches_a_board_and_passes(bench, kind):
    if kind == "compiled":
        write(
            "s/a.c",
            "#include <stdio.h>\nint main(int n, char **a) { char id[99], path[999];"
            'FILE *in = fopen(a[1], "r"), *out = fopen(a[2], "w");'
            'while (fscanf(in, "%s %[^\\n]", id, path) == 2) fprintf(out, "%s 甲\\n", id); }',
        )
        subprocess.run(["cc", "s/a.c", "-o", "s/a"], check=True)
        program = "./a"
    else:
        venv.create("s/env", symlinks=sys.platform != "win32")
        write(
            "s/a.py",
            "import importlib.util, sys\nassert not importlib.util.find_spec('numpy')\n"
            "with open(sys.argv[2], 'w', encoding='utf-8') as out:\n"
            "    for line in open(sys.argv[1]): print(line.split()[0], '甲', file=out)",
        )
        program = "env/bin/python, a.py"
    system = write("s/card.yaml", HEAD + f"command: [{program}, '{{inputs}}', '{{outputs}}']")
    run(system, "asr-cer", Data(path=tone_corpus("d", test=["甲", "甲乙"])), out="r")
    folder = Path(bench("submit r --json").json["submission"])
    assert bench("verify").out.endswith("1 result, 0 failed, 1 not scored again\n")
    assert read_result(folder).metrics["cer"].value == 1 / 3


def test_a_file_of_predictions_is_submitted_whole_and_the_same_each_time():
    folder = demo_submission()
    files = {file.name: file.read_bytes() for file in folder.iterdir()}
    assert files == {file.name: file.read_bytes() for file in demo_submission().iterdir()}
    assert read_result(folder).predictions == score("asr-wer", "p").predictions
    assert read_result(folder).was_scored_again
    assert faults() == ""


@pytest.mark.parametrize(
    ("name", "change", "reason"),
    [
        ("result.json", lambda r: r["metrics"]["wer"].update(value=0.01), "wer value is 0.01"),
        ("result.json", lambda r: r["metrics"]["wer"].update(high=0.05), "wer high is 0.05"),
        ("result.json", lambda r: r.update(protocol=0), "protocol 0"),
        ("result.json", lambda r: r.update(synthetic=False), "synthetic is False"),
        ("result.json", lambda r: r.update(dataset="grid-s1"), "test set of grid-s1 has 105"),
        ("result.json", lambda r: r.update(dataset="grid-4"), "another test set"),
        ("result.json", lambda r: r.update(system="other"), "its card is of 'p'"),
        ("result.json", lambda r: r.update(dataset="aishell1 "), "is unknown"),
        ("result.json", lambda r: r.update(simulation={"seed": 0}), "labelled simulated"),
        ("result.json", lambda r: r.update(role="ceiling"), "is no ceiling"),
        ("result.json", lambda r: r["card"].update(licence="other"), "not the card in"),
        ("items.jsonl.gz", lambda rows: [r | {"errors": 0} for r in rows], "not those of their"),
        ("items.jsonl.gz", lambda rows: [r | {"unit": "one"} for r in rows], "resampling units"),
        ("items.jsonl.gz", lambda rows: [r | {"unit": None} for r in rows], "damaged"),
        ("predictions.jsonl.gz", lambda rows: rows[1:], "same 64 items"),
        ("predictions.jsonl.gz", lambda rows: [r | {"text": "x"} for r in rows], "wer value"),
        ("references.jsonl.gz", lambda rows: [r | {"text": "x"} for r in rows], "another test set"),
        ("references.jsonl.gz", lambda rows: [r | {"hash": "x"} for r in rows], "hashes are not"),
    ],
)
def test_an_edited_submission_fails_with_the_reason(bench, name, change, reason):
    folder = demo_submission()
    edit(folder / name, change)
    done = bench("verify")
    assert (done.status, reason in done.err) == (2, True), done.err
    assert "same 64" in reason or not read_result(folder).was_scored_again


def test_dropping_an_item_from_every_file_is_found_too():
    items = Data().load("demo-english").split("test")
    for split, chosen in (("test", items[1:]), ("dev", items[:1])):
        write(f"splits/{split}.txt", "\n".join(item.id for item in chosen))
    result = score("asr-wer", write("p", f"{items[1].id} a"), Data(splits="splits"), out="r")
    assert "it has 63 items, and the test set of demo has 64" in faults("r")
    with pytest.raises(BenchError, match="63 items"):
        submit(result, **ABOUT)


def test_aishell1s_test_set_is_known_without_the_corpus(real_data):
    folder = real_data / "aishell1/scoring"
    lines = (folder / "test-reference.txt").read_text("utf-8").splitlines()
    for extra, expected in (
        ("", ""),
        ("好", "its items are another test set than that of aishell1"),
    ):
        references = write("r", "\n".join(lines) + extra)
        system = write("card.yaml", HEAD)
        score(
            "asr-cer", folder / "wenet-attention.txt", references=references, system=system, out="o"
        )
        edit(Path("o/result.json"), lambda r: r.update(dataset="aishell1", origin="recorded"))
        assert faults("o") == expected


def test_missing_metadata_and_a_limit_are_refused():
    result = score("asr-cer", write("p", "a 一"), references=write("r", "a 一"))
    with pytest.raises(
        BenchError, match=r"no licence; its card states no training_data.*--licence"
    ):
        submit(result)
    code = "class System:\n def predict(self, inputs): return [''] * len(inputs)"
    with pytest.raises(BenchError, match="--limit"):
        submit(run(card("s", code), "asr-wer", limit=1), **ABOUT)
    assert not Path("leaderboard").exists()


def test_verifying_runs_none_of_the_submitters_code():
    folder = demo_submission()
    write(folder / "evil.py", "open('ran', 'w')")
    with (folder / "card.yaml").open("a") as file:
        file.write("python: evil:System\n")
    assert faults() == ""
    write(folder / "card.yaml", "name: !!python/object/apply:os.mkdir [ran]")
    assert "not YAML" in faults()
    assert not Path("ran").exists()


def test_speech_is_checked_by_its_hashes_and_scored_again_when_its_sound_is_given():
    babble_corpus("r", 2)
    for number in range(2):
        write_wav(f"p/{number}.wav", babble(number) + babble(9))
    folder = submit(score("vibration-audio", "p", references="r", floors=True), **ABOUT)
    assert not list(Path("leaderboard").rglob("*.wav"))
    assert [(v.faults, v.scored_again) for v in verify()] == [([], False)] * 6
    assert not verify(folder, predictions="p")[0].scored_again
    assert not read_result(folder).was_scored_again
    assert verify(folder, predictions="p", references="r")[0].scored_again
    assert read_result(folder).was_scored_again

    # Scores that agree with each other, and with the hashes, but not with the sound.
    better = submit(score("vibration-audio", "r", references="r"), **ABOUT)
    hashes = [{"sha256": row["sha256"]} for row in read_result(folder).rows]
    edit(better / "items.jsonl.gz", lambda rows: [r | h for r, h in zip(rows, hashes, strict=True)])
    assert faults(better, predictions="p") == ""
    assert "not those of their sounds" in faults(better, predictions="p", references="r")
    shutil.copy("r/0.wav", "p/0.wav")
    assert "the sounds of 0 are not those" in faults(folder, predictions="p")


def test_a_missing_sound_cannot_pass_for_an_answer():
    babble_corpus("r", 2)
    write_wav("p/0.wav", babble(0))
    folder = submit(score("vibration-audio", "p", references="r"), **ABOUT)
    edit(folder / "items.jsonl.gz", lambda rows: [row | {"failure": None} for row in rows])
    edit(folder / "result.json", lambda record: record.update(failed=0))
    assert "1 had no sound" in faults()


def test_two_results_of_one_name_are_two_rows():
    for text in ("一", "二"):
        submit(score("asr-cer", write("p", f"a {text}"), references=write("r", "a 一")), **ABOUT)
    assert len(verify()) == 2


@pytest.fixture
def withheld():
    data = Data(path=tone_corpus("d", test=["甲乙丙丙", "丙乙"]))
    return submit(score("asr-cer", write("p", "test0 甲丁丙\ntest1 丙丁"), data, out="r"), **ABOUT)


def test_a_submission_holds_no_reference_and_is_scored_again_only_with_the_corpus(bench, withheld):
    lines = b"".join(gzip.decompress(file.read_bytes()) for file in withheld.glob("*.gz"))
    assert "乙" not in lines.decode() + (withheld / "result.json").read_text("utf-8")
    assert read_result(withheld).metrics == read_result("r").metrics

    def mark():
        assert bench("leaderboard").status == 0
        page = Path("leaderboard/README.md").read_text("utf-8")
        return next(row for row in page.splitlines() if "| p " in row).split("|")[-2].strip()

    assert ("not scored again" in bench("verify").out, mark()) == (True, "no")
    demo_submission().rename("elsewhere")
    assert bench("verify --data d").out.endswith("scored again\n1 result, 0 failed\n")
    assert mark() == "yes"
    assert not compare(withheld, withheld).first.worst
    assert compare(withheld, "r").first.worst == compare("r", "r").first.worst != []
    assert "another test set" in faults(withheld, Data(path=tone_corpus("e", test=["甲", "丙"])))


@pytest.mark.parametrize(
    ("counts", "needs_corpus"),
    [
        ({"errors": 0}, False),
        ({"errors": 1, "deletions": 0}, False),
        ({"errors": 0, "substitutions": 0, "deletions": 0, "length": 3}, False),
        ({"errors": 1, "substitutions": 0}, True),
    ],
)
def test_false_counts_are_found_by_the_hash_or_else_by_the_corpus(withheld, counts, needs_corpus):
    edit(withheld / "items.jsonl.gz", lambda rows: [rows[0] | counts, rows[1]])
    rows = read_result(withheld).rows
    scores = {"cer": summarise(TASKS["asr-cer"], rows)["cer"].model_dump()}
    edit(withheld / "result.json", lambda record: record.update(metrics=scores))
    assert ("not those of their predictions" in faults()) != needs_corpus
    assert "not those of their predictions" in faults(withheld, Data(path="d"))
    assert not read_result(withheld).was_scored_again


def test_references_that_may_be_published_can_stay(bench, withheld):
    assert "holds no references" in bench("submit --with-references", withheld).err
    line = "submit r --out open --with-references --licence MIT --training-data none --json"
    kept = read_result(bench(line).json["submission"])
    assert (kept.references, kept.was_scored_again) == (read_result("r").references, True)
