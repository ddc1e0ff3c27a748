import csv
from dataclasses import replace
from pathlib import Path

import pytest
from makers import TONE_READER, card, tone_corpus

from silentbench import BenchError, new_system, run, score_dev, train
from silentbench.datasets import demo
from silentbench.tasks.task import OUR_TASKS


def curve(folder):
    series = {}
    with Path(folder, "training-curve.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            series.setdefault(row["series"], {})[float(row["step"])] = float(row["value"])
    return series


@pytest.fixture
def few_items(monkeypatch):
    whole = demo.load_demo

    def first_of_each_split(name):
        every, counts = whole(name), {"train": 4, "dev": 1, "test": 1}
        return replace(every, items=[i for s, n in counts.items() for i in every.split(s)[:n]])

    monkeypatch.setattr(demo, "load_demo", first_of_each_split)


@pytest.mark.slow
@pytest.mark.parametrize("task", OUR_TASKS, ids=lambda task: task.name)
def test_each_tasks_template_trains_and_plots_its_metric(task, few_items, bench):
    assert bench("new-system mine --task", task.name).status == 0
    workers = int(task.name in ("lip-wer", "vibration-cer"))  # Each takes seconds to start.
    overrides = ["system.epochs=4", f"system.workers={workers}"]
    series = curve(train("mine.yaml", task.name, out="weights", overrides=overrides))
    assert series["loss"][4] < series["loss"][1]
    assert list(series[f"{task.ranking.label} on dev"]) == [1, 2, 3, 4]
    assert Path("weights/training-curve.png").stat().st_size > 5000


@pytest.mark.slow
def test_a_stopped_template_ends_with_the_same_weights(few_items, monkeypatch):
    system, overrides = new_system("mine", task="asr-wer"), ["system.epochs=3", "system.workers=0"]
    whole = train(system, "asr-wer", out="whole", overrides=overrides)

    def stop_in_the_second(system, dev, epoch):
        if epoch == 2:
            raise KeyboardInterrupt
        score_dev(system, dev, epoch)

    with monkeypatch.context() as patch:
        patch.setattr("silentbench.score_dev", stop_in_the_second)
        with pytest.raises(KeyboardInterrupt):
            train(system, "asr-wer", out="stopped", overrides=overrides)
    stopped = train(system, "asr-wer", out="stopped", overrides=overrides)
    assert curve(stopped) == curve(whole)
    assert not run(system, "asr-wer", checkpoint=stopped).record.failed


def test_the_dev_score_is_the_one_that_run_gives():
    data = tone_corpus("corpus", train=["甲"], dev=["甲乙", "丙丙甲", "乙"])
    Path(data).write_text(Path(data).read_text("utf-8").replace("丙丙甲", "丙乙"), "utf-8")
    trains = """
    def train(self, train, dev, out):
        import silentbench
        silentbench.score_dev(self, dev, 7)
"""
    system = card("system", TONE_READER + trains)
    found = curve(train(system, "asr-cer", data))["CER on dev"][7]
    assert found == run(system, "asr-cer", data, split="dev").metrics["cer"].value == 2 / 5
    with pytest.raises(BenchError, match="inside a system's train"):
        score_dev(None, [], 1)
