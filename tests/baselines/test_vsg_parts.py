import itertools

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from makers import tones
from torch import nn
from transformers import AutoModel, NoRepeatNGramLogitsProcessor, WhisperFeatureExtractor

from silentbench_baselines.vsg.decoding import (
    ban_repeats,
    beam_search,
    by_position,
    is_decided,
    rover,
)
from silentbench_baselines.vsg.encoders import load_encoder, mask_time_indices, pad
from silentbench_baselines.vsg.reader import EOS, PADDING, UNK, Vocabulary
from silentbench_baselines.vsg.settings import SearchSettings
from silentbench_baselines.vsg.shrinkage import Shrinkage
from silentbench_baselines.vsg.transformer import Block, Decoder, smoothed_loss


def test_shrinkage_is_a_convolution_and_the_papers_soft_threshold():
    torch.manual_seed(0)
    module, sound = Shrinkage(8, 17), torch.randn(1, 400)
    for weights in module.parameters():
        nn.init.normal_(weights, std=0.1)
    x = nn.functional.conv1d(sound, module.bands + 0.05 * module.tuning, padding="same")
    threshold = (x.abs().mean(1) * module.share(x.abs().mean(1)))[:, None]
    shrunk = x.sign() * (x.abs() - threshold).relu()
    expected = (1 + 20 * module.merge) @ (x + 20 * module.gate * shrunk)
    torch.testing.assert_close(module(sound)[0], expected, atol=1e-4, rtol=1e-4)


def test_the_decoder_trains_on_what_it_computes_in_a_search():
    torch.manual_seed(0)
    decoder, tokens = Decoder(9, 12, 2, 16, 4, 20, dropout=0), torch.randint(9, (2, 5))
    heard = torch.randn(2, 30, 12), torch.arange(30) < torch.tensor([[30], [11]])
    found = []
    for is_training in (True, False):
        out = decoder.train(is_training)(tokens, decoder.listen(*heard))
        found.append([out, *torch.autograd.grad(out[..., 0].sum(), list(decoder.parameters()))])
    torch.testing.assert_close(*found, atol=1e-5, rtol=1e-4)


def test_shrinkage_starts_as_the_identity_and_can_learn_to_denoise():
    torch.manual_seed(0)
    clean = torch.from_numpy(tones("甲乙"))[None]
    noisy = clean + 0.2 * torch.randn_like(clean)
    module = Shrinkage(32, 65)
    torch.testing.assert_close(module(noisy), noisy, atol=1e-5, rtol=0)
    optimiser = torch.optim.Adam(module.parameters(), 0.003)
    for _ in range(40):
        optimiser.zero_grad()
        (loss := (module(noisy) - clean).square().mean()).backward()
        optimiser.step()
    assert loss < 0.2 * 0.2**2
    assert all(weights.grad.any() for weights in module.parameters())


def test_whisper_on_30_seconds_is_transformers_own(tiny_whisper):
    sound = np.random.default_rng(0).uniform(-1, 1, 480_000).astype("f4") * np.hanning(480_000)
    features = WhisperFeatureExtractor()(sound, sampling_rate=16_000, return_tensors="pt")
    theirs = AutoModel.from_pretrained(tiny_whisper).encoder(features.input_features)[0]
    ours = load_encoder(tiny_whisper)([torch.from_numpy(sound).float()[None]])[0]
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=0)


def test_whisper_hears_past_30_seconds(tiny_whisper):
    features, is_real = load_encoder(tiny_whisper)([torch.rand(1, 496_000), torch.rand(1, 16_000)])
    assert (is_real.sum(1).tolist(), bool(features.isfinite().all())) == ([1550, 50], True)


def test_hubert_with_a_mask_is_transformers_own(tiny_hubert):
    sound = nn.functional.layer_norm(torch.randn(1, 16_000), [16_000])
    is_real = torch.ones(1, 49, dtype=torch.bool)
    encoder = load_encoder(tiny_hubert)
    torch.manual_seed(0)
    masked = mask_time_indices(is_real, 0.5)
    torch.manual_seed(0)
    ours = encoder([sound], mask=0.5)[0]
    theirs = AutoModel.from_pretrained(tiny_hubert)(sound, mask_time_indices=masked)[0]
    assert masked.any()
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)


@pytest.mark.parametrize("is_whisper", [False, True])
def test_features_do_not_depend_on_the_batch_or_on_train_mode(
    is_whisper, tiny_whisper, tiny_hubert
):
    encoder = load_encoder(tiny_whisper if is_whisper else tiny_hubert)
    short, long, tiny = torch.randn(1, 5000), torch.randn(2, 9000), torch.randn(1, 3)
    alone = encoder([short])[0][0]
    together, is_real = encoder.train()([short, long, tiny])
    torch.testing.assert_close(together[0][is_real[0]], alone, atol=1e-4, rtol=0)


def test_a_block_is_torchs_pre_norm_layer():
    ours = Block(16, 4, 24, 0).eval()
    theirs = nn.TransformerDecoderLayer(16, 4, 24, 0, batch_first=True, norm_first=True).eval()
    for mine, other in [(ours.to_text, theirs.self_attn), (ours.to_sound, theirs.multihead_attn)]:
        other.in_proj_weight.data = torch.cat([mine.query.weight, mine.key_value.weight])
        other.in_proj_bias.data = torch.cat([mine.query.bias, mine.key_value.bias])
        other.out_proj = mine.out
    theirs.linear1, theirs.linear2 = ours.feed[0], ours.feed[2]
    x, (sound, is_real) = torch.randn(2, 5, 16), pad([torch.randn(7, 16), torch.randn(3, 16)])
    future = torch.ones(5, 5, dtype=torch.bool).triu(1)
    expected = theirs(x, sound, future, memory_key_padding_mask=~is_real)
    torch.testing.assert_close(ours(x, None, ours.to_sound.remember(sound), is_real)[0], expected)


def small_decoder(seed):
    torch.manual_seed(seed)
    decoder = Decoder(4, 6, blocks=2, width=8, heads=2, inner=8, dropout=0).eval()
    decoder.out.weight.data *= 4
    return decoder.requires_grad_(False)


def test_the_cache_gives_what_a_whole_pass_gives():
    decoder, tokens = small_decoder(0), torch.randint(4, (2, 6))
    heard = pad([torch.randn(7, 6), torch.randn(3, 6)])
    cache = decoder.listen(*heard)
    steps = torch.cat([decoder(token, cache) for token in tokens.split(1, dim=1)], dim=1)
    torch.testing.assert_close(steps, decoder(tokens, decoder.listen(*heard)))


@pytest.mark.parametrize("voters", [1, 2])
@pytest.mark.parametrize("alpha", [0, 1, 3])
@pytest.mark.parametrize("seed", range(2))
def test_a_wide_beam_finds_what_brute_force_finds(seed, alpha, voters):
    decoder = small_decoder(seed)
    groups = [[torch.randn(frames, 6) for _ in range(voters)] for frames in (8, 5)]

    def merit(group, tokens):
        scores = decoder(torch.tensor([[EOS, *tokens]] * voters), decoder.listen(*pad(group)))
        scores = scores.mean(0).log_softmax(1)
        total = sum(scores[place, token] for place, token in enumerate([*tokens, EOS]))
        return total / ((5 + len(tokens) + 1) / 6) ** alpha

    def search(sounds, beam):
        how = SearchSettings(beam=beam, length_penalty=alpha)
        return beam_search(decoder, *pad(sounds), 5, how, voters)

    every = [list(t) for n in range(5) for t in itertools.product([1, 2, 3], repeat=n)]
    expected = [max(every, key=lambda tokens: merit(group, tokens)) for group in groups]
    assert search([*groups[0], *groups[1]], 81) == expected
    assert search([*groups[0], *groups[1]], 2) == [search(group, 2)[0] for group in groups]


@given(st.lists(st.integers(0, 2), min_size=1, max_size=12), st.integers(1, 3))
def test_repeats_are_banned_as_transformers_bans_them(said, longest):
    prefixes, steps = torch.tensor([said, said[::-1]]), torch.zeros(2, 3)
    expected = NoRepeatNGramLogitsProcessor(longest + 1)(prefixes, steps.clone())
    ban_repeats(steps, prefixes, longest)
    assert torch.equal(steps, expected)


def test_smoothing_gives_neighbours_five_to_two():
    log_probabilities = torch.zeros(2, 5, 9, requires_grad=True)
    labels = torch.tensor([[1, 2, 3, 4, 5], [7] + [PADDING] * 4])
    smoothed_loss(log_probabilities, labels, 0.8).backward()
    targets = (-6 * log_probabilities.grad).numpy()  # six tokens count
    np.testing.assert_allclose(targets[0, 2, 1:6], [0.4 / 14, 1 / 14, 0.8, 1 / 14, 0.4 / 14], 1e-5)
    np.testing.assert_allclose(targets[0, 0, 1:4], [0.8, 1 / 7, 0.4 / 7], 1e-5)
    assert (targets[1, 0, 7], targets[1].sum()) == pytest.approx((1, 1))


def test_a_grown_vocabulary_keeps_its_tokens():
    old = Vocabulary().extended(["乙丁"])
    assert old.extended(["一甲"]).encode("乙丁") == old.encode("乙丁")
    assert old.encode("甲") == [UNK, EOS]


def test_voting_by_position_takes_the_commonest_token():
    assert by_position(["甲乙丙", "甲丁丙戊", "己乙丙"]) == "甲乙丙"


def test_rover_survives_the_insertions_that_derail_position():
    texts = ["x甲乙丙丁", "y甲乙丙丁", "乙丙丁", "甲乙丙丁", "甲乙丙"]
    assert rover(texts) == "甲乙丙丁" != by_position(texts)


@given(st.text("abc", max_size=6), st.text("abc", max_size=6), st.permutations(range(3)))
def test_a_majority_wins_either_vote(text, other, order):
    texts = [[text, text, other][index] for index in order]
    assert by_position(texts) == rover(texts) == text


@given(st.lists(st.text("ab", max_size=3), min_size=1, max_size=5), st.integers(0, 2))
@example(["ab"] * 3, 2)
def test_no_further_signal_can_change_a_decided_vote(texts, unread):
    others = [
        "".join(letters) for size in range(5) for letters in itertools.product("ab", repeat=size)
    ]
    outcomes = {by_position([*texts, *more]) for more in itertools.product(others, repeat=unread)}
    if is_decided(texts, unread):
        assert outcomes == {by_position(texts)}
    else:
        assert len(set(texts)) > 1 or len(texts) <= unread
