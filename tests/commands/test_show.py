from pathlib import Path

import numpy as np
import pytest
from makers import tones, write, write_wav

import silentbench
from silentbench import BenchError

SAID = "甲乙丙甲"


def scored(header="room;Level;note", count=12, out="out"):
    """Item n lasts n + 1 tenths of a second, and in room b has n % 4 errors."""
    rows, heard = [f"path;text;speaker;{header}"], {}
    for n in range(count):
        write_wav(f"data/{n:02}.wav", tones("甲", (n + 1) / 10))
        room = "ab"[n % 2]
        rows.append(f"{n:02}.wav;{SAID};s{n % 3};{room};{n},5;{'007' if n else ''}")
        heard[f"{n:02}"] = SAID[n % 4 if room == "b" else 0 :]
    write("data/manifest.csv", "\n".join(rows))
    return silentbench.score("asr-cer", heard, "data", out=out)


def test_a_frame_has_the_scores_the_texts_and_the_users_columns():
    frame = scored().to_frame().set_index("id")
    assert frame.loc["03", ["cer", "errors", "length", "seconds"]].tolist() == [0.75, 3, 4, 0.4]
    assert frame.loc["03", ["speaker", "reference", "prediction"]].tolist() == ["s0", SAID, "甲"]
    assert frame.loc["03", ["room", "level", "note"]].tolist() == ["b", 3.5, "007"]


def test_a_users_column_never_replaces_a_score():
    result = scored("errors;length;cer")
    assert result.metrics["cer"].value == 0.25
    assert result.to_frame().loc[3, ["errors", "data_errors", "data_cer"]].tolist() == [
        3,
        "b",
        "007",
    ]


def test_a_group_has_the_score_and_interval_that_it_would_have_alone():
    result = scored()
    groups = silentbench.show("out", "Room").set_index("room")
    ids = [row["id"] for row in result.rows if row["room"] == "b"]
    texts = [{id: each[id] for id in ids} for each in (result.predictions, result.references)]
    alone = silentbench.score("asr-cer", texts[0], references=texts[1]).metrics["cer"]
    assert groups.loc["b"].tolist() == [6, 0, alone.value, alone.low, alone.high]
    assert (alone.value, groups.loc["a", "cer"]) == (0.5, 0) and alone.low < 0.5 < alone.high


def test_numbers_are_binned_in_order_and_no_item_is_lost():
    groups = silentbench.show(scored(count=15), "seconds")
    assert groups["seconds"].tolist()[::4] == ["0.1 to 0.3", "1.3 to 1.5"]
    assert groups["items"].tolist() == [3] * 5
    notes = silentbench.show("out", "note")
    assert notes[["note", "items"]].to_numpy().tolist() == [["007", 14], ["(none)", 1]]
    assert np.isnan(notes.loc[1, "cer_low"])


def test_the_command_prints_a_result_or_its_groups(bench):
    scored()
    assert "CER 25.00%" in bench("show out").out
    assert bench("show out --json").json["items"] == 12
    assert "50.00% (" in bench("show out --by room").out
    assert bench("show out --by note --json").json[1]["cer_low"] is None
    assert "Did you mean 'room'" in bench("show out --by rooms").err
    with pytest.raises(BenchError, match="Unknown column"):
        silentbench.show(
            silentbench.score("asr-cer", {"a": "甲"}, references={"a": "甲"}), "seconds"
        )


def test_a_submission_leaves_out_the_users_columns():
    about = {"licence": "MIT", "training_data": "none"}
    hidden = silentbench.read_result(silentbench.submit(scored(), "board", **about))
    assert "room" not in hidden.to_frame() and hidden.rows[0]["seconds"] == 0.1
    kept = silentbench.submit("out", Path("other"), with_references=True, **about)
    assert silentbench.read_result(kept).rows[0]["room"] == "a"
