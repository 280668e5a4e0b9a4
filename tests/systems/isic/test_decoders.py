"""The fast decoder against the plain and the beam decoder, over each kind of captioner."""

import threading
from dataclasses import replace
from itertools import pairwise

import pytest
import torch
from hypothesis import given, settings, strategies as st

from isicbench_systems.isic import decoding, fast_decoder
from isicbench_systems.isic.beam_decoder import decode_beams
from isicbench_systems.isic.decoding import Rationality, Scene
from isicbench_systems.isic.lrcn import Lrcn, LrcnConfig
from isicbench_systems.isic.plain_decoder import decode_plain
from isicbench_systems.isic.transformer import RegionTransformer, TransformerConfig
from isicbench_systems.threads import map_on_threads
from isicbench_systems.vocabulary import END, START

WORDS, IMAGES = 12, 14


class OnlyTheProtocol:
    def __init__(self, model):
        self.special, self.start, self.step, self.select = model.special, model.start, model.step, model.select


def captioner(kind, seed):
    """In float64, so that rounding tips no choice."""
    torch.manual_seed(seed)
    if kind == "lstm":
        model = Lrcn(LrcnConfig(WORDS, 6, 8, 10)).double().eval().requires_grad_(False)
        model.output.weight.mul_(10)
        return model, 3 * torch.randn(IMAGES, 6).double()
    model = RegionTransformer(TransformerConfig(WORDS, 3, 6, 16, 2, 1, 3)).double().eval().requires_grad_(False)
    model.embedding.weight.mul_(0.3)  # or each word would be followed by itself
    model.decoder.norm.weight.mul_(5)
    return OnlyTheProtocol(model) if kind == "own" else model, torch.randn(IMAGES, 3, 16).double()


@pytest.mark.parametrize("kind", ["lstm", "transformer", "own"])
@pytest.mark.parametrize(("beams", "repeats"), [(1, True), (3, True), (1, False), (3, False)])
@settings(max_examples=12, deadline=None)
@given(seed=st.integers(0, 1000), cell=st.integers(0, 4), distractors=st.integers(0, 4), alpha=st.sampled_from([0, 10]))
def test_the_fast_decoder_says_what_the_equations_do(kind, beams, repeats, seed, cell, distractors, alpha):
    model, features = captioner(kind, seed)
    scene = Scene(features, [*range(9), 3], list(range(cell)), list(range(IMAGES - distractors, IMAGES)))
    speaker = Rationality(alpha, 0.4, max_words=6, beams=beams, repeats=repeats)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "_CPU_ROWS_AT_ONCE", 16)
        patch.setattr(fast_decoder, "_TARGETS_AT_ONCE", 15)
        fast = fast_decoder.decode_fast(model, scene, speaker)
    assert fast == (decode_beams if beams > 1 else decode_plain)(model, scene, speaker)


@pytest.mark.parametrize("kind", ["lstm", "transformer"])
def test_those_captioners_share_prefixes_branch_and_end(kind):
    said = [
        tuple(caption)
        for seed in range(5)
        for model, features in [captioner(kind, seed)]
        for caption in decode_plain(model, Scene(features, list(range(9)), [0, 1], [12, 13]), Rationality(10, 0.4, 6))
    ]
    assert len({caption[0] for caption in said}) < len(set(said))
    assert len(set(map(len, said))) > 1


@pytest.mark.parametrize("beams", [1, 3])
def test_without_repeats_no_word_follows_itself_and_no_bigram_comes_twice(beams):
    def loops(repeats):
        for seed in range(5):
            model, features = captioner("lstm", seed)
            scene, speaker = Scene(features, list(range(9)), [0, 1], [12, 13]), Rationality(10, 0.4, 8, beams)
            for caption in fast_decoder.decode_fast(model, scene, replace(speaker, repeats=repeats)):
                bigrams = list(pairwise(caption))
                yield len(set(bigrams)) < len(bigrams) or any(first == second for first, second in bigrams)

    assert any(loops(repeats=True))
    assert not any(loops(repeats=False))


@pytest.mark.parametrize("kind", ["lstm", "transformer"])
def test_steps_give_what_training_does(kind):
    model, features = captioner(kind, 0)
    words = torch.tensor([START, 5, 7, 4, END]).repeat(IMAGES, 1)
    logits = model(features, words)[0] if kind == "lstm" else model.logits(model(features, words))
    state = model.start(features)
    for position in range(words.shape[1]):
        log_p, state = model.step(words[:, position], state)
        torch.testing.assert_close(log_p, logits[:, position].log_softmax(-1))


def test_jobs_run_side_by_side_on_a_thread_each_and_the_setting_comes_back():
    before, both = torch.get_num_threads(), threading.Barrier(2, timeout=30)

    def work(job):
        both.wait()
        return job, torch.get_num_threads()

    torch.set_num_threads(2)
    try:
        assert list(map_on_threads(work, "abcd")) == [(job, 1) for job in "abcd"]
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(before)
