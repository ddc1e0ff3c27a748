import re

import numpy as np
import pytest
from makers import write, write_wav

from silentbench import BenchError, Data, Input, run
from silentbench.media.audio import read_audio
from silentbench.tasks.sources import Samples
from silentbench_baselines import recogniser


@pytest.mark.hub
@pytest.mark.slow
def test_whisper_reads_real_mandarin_and_goes_on_past_30_seconds(hub, real_data):
    hub("openai/whisper-tiny")
    sound = read_audio(real_data / "aishell1/wav/BAC009S0764W0121.wav")
    last = read_audio(real_data / "aishell1/wav/BAC009S0724W0121.wav")
    write_wav("short.wav", sound)
    write_wav("long.wav", np.r_[sound, np.zeros(27 * 16_000), last])
    write("m.csv", "path,text\nshort.wav,甚至出现交易几乎停滞的情况\nlong.wav,不论")
    result = run("whisper-tiny", "asr-cer", Data(path="m.csv"))
    assert result.rows[1]["errors"] <= 4
    assert "分析" in result.predictions["long"]
    assert len(result.record.models["openai/whisper-tiny"]) == 40


@pytest.mark.hub
def test_any_recogniser_runs_by_name(hub):
    overrides = [f"system.model={hub('facebook/wav2vec2-base-960h')}"]
    result = run("huggingface", "asr-cer", limit=1, overrides=overrides)
    assert result.record.failed == 0
    assert all(text.isupper() for text in result.predictions.values())  # It knows only English.


def test_the_general_card_asks_for_a_name():
    with pytest.raises(BenchError, match=r"system\.model=NAME"):
        run("huggingface", "asr-cer", limit=1)


@pytest.mark.hub
@pytest.mark.slow
def test_a_loop_is_read_again_without_its_repeats_and_other_text_is_left_alone(hub, monkeypatch):
    system = recogniser.Recogniser("en", "cpu", model=hub("openai/whisper-tiny"))
    (looped,) = system.pipeline.tokenizer.encode(" go", add_special_tokens=False)

    def loop(_module, _inputs, logits):
        logits[..., looped] += 1000

    silence = [Input("a", "speech", Samples(np.zeros(16_000, "f4")))]
    plain = system.predict(silence)
    with system.pipeline.model.proj_out.register_forward_hook(loop):
        assert "go " * 5 not in system.predict(silence)[0]
        monkeypatch.setattr(recogniser, "LOOP", re.compile("never"))
        assert system.predict(silence)[0].split() == ["go"] * 25  # One second's bound.
    assert system.predict(silence) == plain
