"""The fast decoder against the plain and the beam decoder, over each kind of captioner."""

import json
import os
import subprocess
import sys
import threading
from dataclasses import replace
from itertools import pairwise

import pytest
import torch
from hypothesis import given, settings, strategies as st

from helpers import ROOT
from isicbench_systems.isic.beam_decoder import decode_beams
from isicbench_systems.isic.decoding import Rationality, Scene
from isicbench_systems.isic.fast import decoder, transformer_pool, trie
from isicbench_systems.isic.fast.decoder import decode_fast
from isicbench_systems.isic.lrcn import Lrcn, LrcnConfig
from isicbench_systems.isic.plain_decoder import decode_plain
from isicbench_systems.isic.transformer import RegionTransformer, TransformerConfig
from isicbench_systems.threads import map_on_threads, prefetched
from isicbench_systems.vocabulary import END, START
from perf.launches import Counted

WORDS, IMAGES = 12, 14
ON_A_DEVICE = """
import itertools, json, pretend_device, torch
from isicbench_systems.isic.decoding import Rationality, Scene
from isicbench_systems.isic.fast import scorers
from isicbench_systems.selftest.speakers import incremental_scores
from perf.launches import counted, narrow

pretend_device.install()

def show(kind, beams=1, word_scores=None):
    model, features = narrow(kind, images=20)
    scenes = [Scene(features, [first, first + 1], [first + 1, first + 2], [first + 3]) for first in range(0, 16, 4)]
    print(json.dumps(counted(model, scenes, Rationality(10, 0.4, 4, beams, word_scores, repeats=False))))

for way in itertools.product(("s0", "s0_transformer"), (1, 3), (None, incremental_scores)):
    show(*way)
pretend_device.MEMORY = 10**6
show("s0")
summarise = scorers.summarise
scorers.summarise = lambda log_p, cell_size: log_p.nonzero() is None or summarise(log_p, cell_size)
show("s0")
"""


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


def plainly(model, scenes, speaker):
    decode = decode_beams if speaker.beams > 1 else decode_plain
    return [caption for scene in scenes for caption in decode(model, scene, speaker)]


def incremental(log_p, so_far, cell_size):
    posterior = (so_far[..., None] + log_p.clamp(min=-60)).log_softmax(-2)
    return log_p[..., 0, :] + 5 * posterior[..., :cell_size, :].logsumexp(-2)


def scenes_of(features, cell, distractors):
    """Three pools of one shape and one of another. Some targets are in the cell, and one comes twice."""
    others = list(range(IMAGES - distractors, IMAGES))
    alike = [([*range(7), 3], 0), ([2], 1), ([1, 8], 4)]
    scenes = [Scene(features, targets, list(range(first, first + cell)), others) for targets, first in alike]
    return [scenes[0], Scene(features, [0, 5], [5], [9]), *scenes[1:]]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["lstm", "transformer", "transformer as on a GPU", "own"])
@pytest.mark.parametrize("beams", [1, 3])
@pytest.mark.parametrize("word_scores", [None, incremental])
@settings(max_examples=12, deadline=None)
@given(
    seed=st.integers(0, 1000),
    sizes=st.tuples(st.integers(0, 4), st.integers(0, 4)),
    alpha=st.sampled_from([10, 0]),
    repeats=st.booleans(),
    room=st.builds(decoder.Room, st.sampled_from([10**9, 10**6, 20_000, 0]), st.sampled_from([1000, 30, 0])),
)
def test_the_fast_decoder_says_what_the_equations_do(kind, beams, word_scores, seed, sizes, alpha, repeats, room):
    model, features = captioner(kind, seed)
    scenes, speaker = scenes_of(features, *sizes), Rationality(alpha, 0.4, 5, beams, word_scores, repeats)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoder.Room, "on", lambda *arguments: room)
        patch.setattr(trie, "_CPU_TILE", 3)
        patch.setattr(transformer_pool, "_USUAL_WORDS", 2)  # so that the cache has to grow
        patch.setattr(transformer_pool, "_CPU_LOGITS_AT_ONCE", 200)
        if kind == "transformer as on a GPU":
            patch.setattr(transformer_pool, "SparseAttention", transformer_pool.MaskedAttention)
        fast = decode_fast(model, scenes, speaker)
    assert fast == plainly(model, scenes, speaker)


def by_position(log_p, so_far, cell_size):
    """It counts on the greedy decoder's two dimensions, and reduces over both."""
    return log_p[0] + 3 * (log_p[:cell_size].mean(0) - log_p[cell_size:].mean(0)) * log_p.max().exp()


def branching(log_p, so_far, cell_size):
    so_far -= 1  # as the fast decoder tries it twice, it must get fresh arguments
    return log_p[0] if float(so_far.diff()[0]) > 0 else log_p.numpy()[0] - log_p.numpy()[-1]


def by_beam(log_p, so_far, cell_size):
    return log_p[:, 0] - log_p[:, -1] * so_far.softmax(1)[:, :1]


def across_beams(log_p, so_far, cell_size):
    return log_p[:, 0] - log_p[:, -1].mean(0) * so_far[:, 1].softmax(0)[:, None]


@pytest.mark.parametrize("end_bias", [0, 3])
@pytest.mark.parametrize(("word_scores", "beams"), [(by_position, 1), (branching, 1), (by_beam, 3), (across_beams, 3)])
def test_a_variant_written_for_one_item_at_a_time_runs_unchanged(word_scores, beams, end_bias):
    model, features = captioner("lstm", 1)
    model.output.bias[END] += end_bias  # so that some beams end before others
    scenes, speaker = scenes_of(features, 3, 2), Rationality(0, 0, 6, beams, word_scores)
    expected = plainly(model, scenes, speaker)
    assert decode_fast(model, scenes, speaker) == expected != plainly(model, scenes, Rationality(0, 0, 6, beams))


def test_a_variants_own_error_is_raised():
    model, features = captioner("lstm", 1)
    with pytest.raises(ZeroDivisionError):
        decode_fast(model, scenes_of(features, 3, 2), Rationality(0, 0, 6, 1, lambda *arguments: 1 / 0))


def test_batches_shrink_when_the_device_runs_out_of_memory():
    model, features = captioner("own", 2)
    scenes, speaker, step, most_rows = scenes_of(features, 3, 2), Rationality(10, 0.4, 6), model.step, 12
    expected = plainly(model, scenes, speaker)

    def limited(words, state):
        if len(words) > most_rows:
            raise torch.OutOfMemoryError
        return step(words, state)

    model.step = limited
    assert decode_fast(model, scenes, speaker) == expected
    most_rows = 4  # not even one target's pool
    with pytest.raises(torch.OutOfMemoryError):
        decode_fast(model, scenes, speaker)


@pytest.mark.slow
def test_on_a_device_a_step_waits_once_and_batches_follow_its_memory():
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "tests")}
    printed = subprocess.check_output([sys.executable, "-c", ON_A_DEVICE], env=environment, text=True)
    *roomy, cramped, planted = (Counted(*json.loads(line)) for line in printed.splitlines())
    assert len(roomy) == 8
    assert {(one.batches, one.waits / one.steps) for one in roomy} == {(1, 1)}
    assert (cramped.batches > 2, cramped.waits) == (True, cramped.steps)
    assert planted.waits > planted.steps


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
            for caption in decode_fast(model, [scene], replace(speaker, repeats=repeats)):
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


def test_workers_stay_a_few_jobs_ahead_and_a_fault_comes_in_its_turn():
    started, second_has_begun = [], threading.Event()

    def work(job):
        started.append(job)
        if job == 1:
            second_has_begun.set()
        return 1 / (job - 3)

    results = prefetched(work, range(100))
    assert next(results) == -1 / 3
    assert second_has_begun.wait(30)
    assert [next(results), next(results)] == [-1 / 2, -1]
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert len(started) < 20
