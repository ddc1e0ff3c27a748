"""What a training saw is counted, and a result that is known to be invalid does not rank."""

import shutil
from pathlib import Path

import pytest
from board_makers import rows_of
from makers import babble, card, write, write_wav

import silentbench
from silentbench import BenchError, Data, leaderboard, run, submit, train, verify

OPEN = "licence: MIT\ntraining_data: none\n"
PARROT = """
class System:
    def train(self, train, dev, out):
        (out / "w").write_text([*train, *dev][-1].normalised)
    def load(self, checkpoint):
        self.answer = (checkpoint / "w").read_text()
    def predict(self, inputs):
        return [self.answer] * len(inputs)
"""


def corpus(folder, *rows):
    """Each row is a sound's seed, its text and its split."""
    for number, (seed, _, _) in enumerate(rows):
        write_wav(f"{folder}/{number}.wav", babble(seed, 0.5))
    lines = [f"{number}.wav,{text},{split}" for number, (_, text, split) in enumerate(rows)]
    return Data(path=write(f"{folder}/manifest.csv", "\n".join(["path,text,split", *lines])))


def counts(result):
    return result.record.seen_in_training, result.record.recordings_seen, result.record.leaked


@pytest.mark.parametrize(
    ("task", "taught", "tested"),
    [
        ("asr-wer", "Bin blue at F2 now", "bin blue at f two now"),
        ("asr-cer", "這個很好。", "这个 很好"),
        ("asr-cer", "12", "十二"),
    ],
)
def test_another_spelling_is_the_same_sentence_and_a_corpus_may_share_it(task, taught, tested):
    data = corpus("d", (0, taught, "train"), (1, tested, "test"))
    result = run(card("s", PARROT, extra=OPEN), task, data)
    assert counts(result) == (1, 0, 0)
    assert silentbench.check_data(data).test_sentences_in_training == 1
    submit(result)
    assert rows_of(leaderboard().boards[0])[0]["rank"] == "1"


def test_a_system_that_trained_on_the_test_recordings_does_not_rank(bench):
    system = card("s", PARROT, extra=OPEN)
    weights = train(system, "asr-wer", corpus("copy", (1, "other words", "train")), out="w")
    data = corpus("d", (0, "a", "train"), (1, "b c", "test"), (2, "d", "test"))
    leaked = run(system, "asr-wer", data, checkpoint=weights, out="results/leaked")
    assert counts(leaked) == (1, 1, 1)
    with pytest.raises(BenchError, match="trained on 1 of its 2 test items"):
        submit(leaked)
    assert verify("results")[0].faults == ["it trained on 1 of its 2 test items"]
    assert "cannot rank" in bench("show results/leaked").out
    assert [row["rank"] for row in rows_of(leaderboard("results").boards[0])] == [""]
    run(system, "asr-wer", data, out="results/fair")
    assert [row["rank"] for row in rows_of(leaderboard("results").boards[0])] == ["1", ""]
    assert "trained on 1 of its 2" in Path("leaderboard/README.md").read_text("utf-8")


def test_stretches_of_one_file_are_seen_only_where_they_overlap():
    write_wav("d/long.wav", babble(0, 3))
    rows = ["a,x,train,0,1", "b,y,test,0.5,1.5", "c,z,test,0.95,2"]
    lines = ["path,id,text,split,start,end", *(f"long.wav,{row}" for row in rows)]
    result = run(card("s", PARROT), "asr-wer", write("d/manifest.csv", "\n".join(lines)))
    assert counts(result) == (1, 1, 1)


def test_text_from_elsewhere_counts_and_so_does_an_earlier_stage():
    reads = PARROT + "    extra_texts = ['The secret, sentence.']\n"
    data = corpus("d", (0, "plain", "train"), (1, "the secret sentence", "test"))
    first = train(card("s", reads), "asr-wer", data, out="first")
    second = train(card("s", PARROT), "asr-wer", data, checkpoint=first, out="second")
    assert counts(run("s/card.yaml", "asr-wer", data, checkpoint=second)) == (1, 0, 1)


def test_a_sentence_that_is_shared_by_chance_is_no_leak():
    data = corpus("d", *((n, f"line {'x' * n}", "test") for n in range(1, 31)))
    weights = train(card("s", PARROT), "asr-wer", corpus("t", (0, "line x", "train")), out="w")
    assert counts(run("s/card.yaml", "asr-wer", data, checkpoint=weights)) == (1, 0, 0)


def test_the_dev_split_counts_for_the_test_split_alone():
    data = corpus("d", (0, "a", "train"), (1, "b", "dev"), (1, "c", "test"))
    assert counts(run(card("s", PARROT), "asr-wer", data)) == (1, 1, 1)
    assert counts(run("s/card.yaml", "asr-wer", data, split="dev")) == (0, 0, 0)


def test_the_speech_corpus_loses_the_test_items_from_its_dev_split_too():
    data = corpus("d", (0, "a", "train"), (1, "the secret", "test"))
    speech = corpus("sp", (2, "more", "train"), (3, "the secret", "dev"), (1, "renamed", "dev"))
    weights = train(card("s", PARROT), "asr-wer", data, speech=speech.path)
    result = run("s/card.yaml", "asr-wer", data, checkpoint=weights)
    assert result.predictions == {"1": "more"} and counts(result) == (0, 0, 0)


def test_an_object_is_known_by_what_it_trained_on():
    class Learner:
        def train(self, train, dev, out):
            self.answer = train[0].text

        def predict(self, inputs):
            return [self.answer] * len(inputs)

    train(learner := Learner(), "asr-wer", corpus("t", (1, "a", "train")))
    assert counts(run(learner, "asr-wer", corpus("d", (1, "a", "test")))) == (1, 1, 1)


def test_other_recordings_of_one_script_get_another_board_and_a_copy_does_not():
    system = card("s", "class System:\n    def predict(self, i): return ['a'] * len(i)", extra=OPEN)
    clean, noisy = corpus("clean", (0, "a", "test")), corpus("noisy", (1, "a", "test"))
    shutil.copytree("clean", "copy")
    for name in ("clean", "noisy", "copy"):
        run(system, "asr-wer", name, out=f"results/{name}")
    titles = [board.title for board in leaderboard("results").boards]
    assert len(set(titles)) == len(titles) == 2
    with pytest.raises(BenchError, match="different recordings"):
        silentbench.compare("results/clean", "results/noisy")
    assert "other recordings" in verify("results/clean", noisy)[0].faults[0]
    assert verify("results/copy", clean)[0].scored_again
    bare = silentbench.score("asr-wer", {"0": "b"}, references={"0": "a"})
    assert silentbench.compare("results/clean", bare).metrics["wer"].difference == -1


def test_no_file_in_a_submission_says_that_it_was_scored_again(monkeypatch, tmp_path, bench):
    data = corpus("d", (0, "a b", "test"))
    system = card("s", "class System:\n    def predict(self, i): return ['a'] * len(i)", extra=OPEN)
    folder = submit(run(system, "asr-wer", data))
    assert "Could not check its counts of errors" in bench("verify").out
    before = sorted(folder.iterdir())
    assert verify(folder, data)[0].scored_again and sorted(folder.iterdir()) == before
    assert rows_of(leaderboard().boards[0])[0]["scored_again"] == "yes"
    monkeypatch.setenv("SILENTBENCH_CACHE", str(tmp_path / "another user"))
    assert not leaderboard(check=True).outdated
    assert rows_of(leaderboard().boards[0])[0]["scored_again"] == "no"


def test_a_run_in_which_every_item_crashes_fails_with_the_first_cause(bench):
    card("s", "class System:\n    def predict(self, inputs):\n        import no_such_module")
    corpus("d", (0, "a", "test"), (1, "b", "test"))
    done = bench("run --system s/card.yaml --task asr-wer --data d --out r")
    assert done.status == 2 and not Path("r/result.json").exists()
    assert "every item" in done.err and "no_such_module" in done.err.splitlines()[-1]
