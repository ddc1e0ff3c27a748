import json
from pathlib import Path

import pytest
from makers import TONE_READER, card, tone_corpus, truncate, write

from silentbench import BenchError, Data, read_result, run, simulate_data, train

TEXTS = ["甲乙丙", "乙", "丙甲", "甲甲乙乙"]
SMALL = ["camera.width=24", "camera.height=24", "camera.fps=2000", "object.motion=0.05"]


@pytest.fixture
def data():
    return Data(path=tone_corpus("d", train=["甲", "乙"], dev=["丙"], test=TEXTS))


def reader(predict, **options):
    body = "".join(f"\n        {line}" for line in predict.split("\n"))
    return card(
        "s", f"{TONE_READER}\nclass System:\n    def predict(self, inputs):{body}", **options
    )


def test_the_text_comes_from_the_vibration(data):
    system = card("s", TONE_READER, "vibration")
    moving = run(system, "vibration-cer", data, overrides=SMALL)
    still = run(system, "vibration-cer", data, overrides=[*SMALL, "object.motion=0"])
    assert (moving.metrics["cer"].errors, moving.record.origin) == (0, "simulated")
    assert still.metrics["cer"].errors >= 3
    assert moving.folder != still.folder


def test_written_videos_are_the_streamed_ones_and_stay_labelled_simulated(data):
    system = reader(
        "return [str(sum(int(f.sum()) for f in i.frames())) for i in inputs]", accepts="vibration"
    )
    streamed = run(system, "vibration-cer", data, overrides=SMALL)
    simulate_data(data, "v", overrides=SMALL)
    simulate_data(data, "v", split="train", overrides=SMALL)
    written = run(system, "vibration-cer", Data(path="v"))
    assert written.predictions == streamed.predictions
    assert len(set(written.predictions.values())) == 4
    assert (written.record.origin, written.record.simulation) == (
        "simulated",
        streamed.record.simulation,
    )
    assert len(Data(path="v").load().items) == 6
    with pytest.raises(BenchError, match="another condition"):
        simulate_data(data, "v")
    Path("v/silentbench-simulation.json").unlink()
    assert run(system, "vibration-cer", Data(path="v")).record.origin == "recorded"


def test_a_damaged_file_costs_its_item_alone(data):
    truncate("d/test0.wav")
    result = run(card("s", TONE_READER), "asr-cer", data)
    assert (result.record.items, result.record.failed) == (4, 1)
    assert (result.metrics["cer"].deletions, result.metrics["cer"].value) == (3, 0.3)
    assert [row["failure"] for row in result.rows] == ["bad input", None, None, None]


@pytest.mark.parametrize("fault", ["1 / 0", "None", "exit(1)", "b'x'"])
def test_a_fault_of_the_system_costs_its_item_alone(data, fault):
    system = reader(f"return [{fault} if read(i) == '乙' else read(i) for i in inputs]")
    result = run(system, "asr-cer", data)
    assert (result.record.failed, result.metrics["cer"].errors) == (1, 1)


def test_too_few_outputs_are_never_matched_to_the_wrong_items(data):
    result = run(reader("return [read(i) for i in inputs if read(i) != '乙']"), "asr-cer", data)
    assert (result.record.failed, result.metrics["cer"].errors) == (1, 1)


INTERRUPTED = """from pathlib import Path
with open('calls', 'a') as file: file.write('x')
if Path('calls').read_text() == 'xxx': raise KeyboardInterrupt
return [read(i) for i in inputs]"""


def test_an_interrupted_run_goes_on_where_it_stopped(data):
    system = reader(INTERRUPTED, extra="batch: 1")
    with pytest.raises(KeyboardInterrupt):
        run(system, "asr-cer", data, out="r")
    assert not Path("r/result.json").exists()
    result = run(system, "asr-cer", data, out="r")
    assert (Path("calls").read_text(), result.metrics["cer"].errors) == ("xxxxx", 0)


def test_an_edited_system_does_not_inherit_an_interrupted_runs_answers(data):
    with pytest.raises(KeyboardInterrupt):
        run(reader(INTERRUPTED, extra="batch: 1"), "asr-cer", data)
    result = run(reader("return [''] * len(inputs)", extra="batch: 1"), "asr-cer", data)
    assert result.metrics["cer"].value == 1


def test_a_result_reads_back_whole_and_holds_no_absolute_path(data):
    code = TONE_READER + "    def __init__(self, model): pass"
    system = card("s", code, extra=f"settings: {{model: {Path.cwd() / 'model.bin'}}}")
    truncate("d/test0.wav")
    result = run(system, "asr-cer", data, limit=3, out="r")
    assert read_result("r") == result
    assert (result.record.items, result.record.limited) == (3, True)
    assert result.record.settings == {"model": ".../model.bin"}
    assert not any(str(Path.cwd()) in file.read_text("utf-8") for file in Path("r").iterdir())


def test_a_result_of_a_newer_format_asks_for_an_upgrade():
    with pytest.raises(BenchError, match="Upgrade"):
        read_result(write("r/result.json", json.dumps({"format": 99})).parent)


def test_out_keeps_an_earlier_result_and_a_users_files(data):
    system = card("s", TONE_READER)
    for _ in range(2):
        good = run(system, "asr-cer", data, out="r")
    assert not Path("r/earlier").exists()
    run(reader("return [''] * len(inputs)"), "asr-cer", data, out="r")
    assert read_result("r").metrics["cer"].value == 1
    assert read_result("r/earlier/1").record == good.record
    write("mine/items.jsonl", "precious")
    write("mine/predictions.jsonl", "precious")
    with pytest.raises(BenchError, match="would be overwritten"):
        run(system, "asr-cer", data, out="mine")


MEMORISER = """
class System:
    def __init__(self, repeat=1):
        self.repeat, self.known = repeat, ""

    def train(self, train, dev, out):
        with open("trainings", "a") as file:
            file.write("x")
        (out / "known").write_text(self.known + "".join(sorted(e.text for e in train)), "utf-8")

    def load(self, checkpoint, device):
        self.known = (checkpoint / "known").read_text("utf-8")

    def predict(self, inputs):
        return [self.known * self.repeat] * len(inputs)
"""


def test_run_trains_once_for_each_setting_and_never_on_test_items(data):
    system = card("s", MEMORISER, extra="settings: {repeat: 1}")
    for _ in range(2):
        result = run(system, "asr-cer", data)
    assert set(result.predictions.values()) == {"乙甲"}
    assert (Path("trainings").read_text(), result.record.seen_in_training) == ("x", 1)
    run(system, "asr-cer", data, overrides=["system.repeat=2"])
    assert Path("trainings").read_text() == "xx"


def test_a_checkpoint_brings_its_settings_and_remembers_every_stage(data):
    system = card("s", MEMORISER, extra="settings: {repeat: 1}")
    first = train(system, "asr-cer", data, out="first", overrides=["system.repeat=2"])
    more = Data(path=tone_corpus("more", train=["丙甲"]))
    second = train(system, "asr-cer", more, checkpoint=first, out="second")
    result = run(system, "asr-cer", data, checkpoint=second)
    assert set(result.predictions.values()) == {"乙甲丙甲" * 2}
    assert result.record.seen_in_training == 2
    with pytest.raises(BenchError, match="other settings, code or data"):
        train(system, "asr-cer", more, out="first")


def test_with_nothing_to_train_on_run_names_data_split():
    data = Data(path=tone_corpus("d", test=TEXTS))
    with pytest.raises(BenchError, match="bench data split"):
        run("vsg-base", "asr-cer", data, overrides=["recipe=quick"])


def test_editing_what_a_system_imports_trains_again_and_editing_other_files_does_not(data):
    system = card("s", MEMORISER + "\ndef later():\n    from lib.net import WIDTH")
    for name, code, trainings in [
        ("lib/net", "1", "x"),
        ("plot", "1", "x"),
        ("lib/net", "2", "xx"),
    ]:
        write(f"s/{name}.py", f"WIDTH = {code}")
        run(system, "asr-cer", data)
        assert Path("trainings").read_text() == trainings


def test_a_speech_corpus_never_brings_held_out_sentences(data):
    system = card("s", MEMORISER, "[vibration, speech]")
    speech = tone_corpus("speech", test=["丙丙", "丙", "丙甲"])
    folder = train(system, "vibration-cer", data, speech=speech)
    assert (folder / "known").read_text("utf-8") == "丙丙乙甲"


def test_training_stays_out_of_a_folder_of_other_files(data):
    write("mine/sentences.txt", "precious")
    with pytest.raises(BenchError, match="holds other files"):
        train(card("s", MEMORISER), "asr-cer", data, out="mine")


def test_a_systems_own_attributes_do_not_cost_the_result(data):
    system = card("s", TONE_READER + "    models = ['a']\n    def parameter_count(self): pass")
    assert run(system, "asr-cer", data).record.models == {}
