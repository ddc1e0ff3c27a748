"""What is assumed of transformers, on tiny models with random weights."""

import json
import shutil
from pathlib import Path

import pytest
import torch
import transformers
from makers import babble, write
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models

from silentbench import BenchError, Input
from silentbench.tasks.sources import Samples
from silentbench_baselines.recogniser import Recogniser
from silentbench_baselines.vsg.encoders import load_encoder

SPEECH = [Input("a", "speech", Samples(babble(0)))]
SMALL = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}


def letters(letter):
    return {"<pad>": 0, "<unk>": 1, "|": 2, letter: 3}


def wav2vec2(vocabulary, target_lang=None, **config):
    """It is saved in `model`, with the files of its processor."""
    file = write("vocab.json", json.dumps(vocabulary))
    transformers.Wav2Vec2CTCTokenizer(file, target_lang=target_lang).save_pretrained("model")
    transformers.Wav2Vec2FeatureExtractor().save_pretrained("model")
    shape = {"num_hidden_layers": 1, "conv_dim": [8] * 7, "num_conv_pos_embeddings": 16}
    config = transformers.Wav2Vec2Config(vocab_size=4, **SMALL, **shape, **config)
    model = transformers.Wav2Vec2ForCTC(config)
    model.lm_head.bias.data[3] = 100
    model.save_pretrained("model")
    return model


def edit_weights(folder, edit):
    path = Path(folder, "model.safetensors")
    save_file(edit(load_file(path)), path, {"format": "pt"})


def words(*tokens):
    vocabulary = {token: number for number, token in enumerate(["<pad>", "<unk>", *tokens])}
    inner = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=inner, pad_token="<pad>", unk_token="<unk>"
    )


def test_a_recogniser_without_its_head_is_refused():
    wav2vec2(letters("a")).wav2vec2.save_pretrained("model")
    with pytest.raises(BenchError, match=r"lacks 2 .* lm_head"):
        Recogniser("en", "cpu", model="model")


def test_a_head_of_another_size_is_refused():
    wav2vec2(letters("a"))
    edit_weights("model", lambda weights: weights | {"lm_head.bias": torch.zeros(9)})
    with pytest.raises(BenchError, match=r"lm_head\.bias"):
        Recogniser("en", "cpu", model="model")


def test_float16_weights_without_the_training_mask_run_in_float32():
    wav2vec2(letters("a")).half().save_pretrained("model")
    edit_weights("model", lambda weights: {k: v for k, v in weights.items() if "masked" not in k})
    system = Recogniser("en", "cpu", model="model")
    assert system.predict(SPEECH) == ["a"]
    assert system.pipeline.model.dtype == torch.float32


def test_an_encoder_with_other_keys_is_refused(tiny_hubert):
    shutil.copytree(tiny_hubert, "model")
    edit_weights("model", lambda weights: {f"w2v.{k}": v for k, v in weights.items()})
    with pytest.raises(BenchError, match="lacks"):
        load_encoder("model")


def test_whispers_encoder_needs_no_decoder(tiny_whisper):
    shutil.copytree(tiny_whisper, "model")
    edit_weights("model", lambda weights: {k: v for k, v in weights.items() if "decoder" not in k})
    sound = [torch.from_numpy(babble(0))[None]]
    assert torch.equal(load_encoder("model")(sound)[0], load_encoder(tiny_whisper)(sound)[0])


def test_mms_gets_the_letters_and_the_layers_of_the_tasks_language():
    vocabulary = {"eng": letters("a"), "cmn-script_simplified": letters("甲") | {"乙": 4}}
    model = wav2vec2(vocabulary, "eng", adapter_attn_dim=4, do_stable_layer_norm=True)
    for language, known in vocabulary.items():
        head = {"lm_head.weight": torch.zeros(len(known), 16)}
        head["lm_head.bias"] = torch.arange(len(known)).float()
        save_file(model._get_adapters() | head, f"model/adapter.{language}.safetensors")
    assert Recogniser("en", "cpu", model="model").predict(SPEECH) == ["a"]
    assert Recogniser("zh", "cpu", model="model").predict(SPEECH) == ["乙"]
    with pytest.raises(BenchError, match="no language 'fr'"):
        Recogniser("fr", "cpu", model="model")


def decoder_inputs(system, decoder):
    seen = []
    with decoder.embed_tokens.register_forward_pre_hook(lambda _, ids: seen.append(ids[0])):
        (text,) = system.predict(SPEECH)
    return system.pipeline.tokenizer.convert_ids_to_tokens(seen[0][0].tolist()), text


def test_seamless_is_told_the_language():
    shape = {"hidden_size": 16, "speech_encoder_intermediate_size": 16, "decoder_ffn_dim": 16}
    shape |= {"speech_encoder_layers": 1, "decoder_layers": 1, "vocab_size": 6}
    model = transformers.SeamlessM4Tv2ForSpeechToText(transformers.SeamlessM4Tv2Config(**shape))
    model.generation_config = transformers.GenerationConfig(
        text_decoder_lang_to_code_id={"eng": 4, "cmn": 5},
        decoder_start_token_id=3,
        max_new_tokens=2,
    )
    for part in model, words("a", "</s>", "eng", "cmn"), transformers.SeamlessM4TFeatureExtractor():
        part.save_pretrained("model")
    system = Recogniser("zh", "cpu", model="model")
    assert decoder_inputs(system, system.pipeline.model.text_decoder)[0] == ["</s>", "cmn"]


def test_a_model_with_a_prompt_gets_the_language_in_it_and_the_text_lacks_it():
    encoder = SMALL | {"num_hidden_layers": 1, "subsampling_conv_channels": 4}
    config = transformers.CohereAsrConfig(
        encoder_config=encoder, vocab_size=8, num_hidden_layers=1, **SMALL
    )
    model = transformers.CohereAsrForConditionalGeneration(config)
    model.proj_out.bias.data[7] = 100
    model.save_pretrained("model")
    tokenizer = words("<s>", "</s>", "▁", "<|en|>", "<|zh|>", "甲")
    extractor = transformers.CohereAsrFeatureExtractor()
    transformers.CohereAsrProcessor(extractor, tokenizer).save_pretrained("model")
    system = Recogniser("zh", "cpu", model="model")
    prompt, text = decoder_inputs(system, system.pipeline.model.model.decoder)
    assert "<|zh|>" in prompt
    assert set(text.split()) == {"甲"}
