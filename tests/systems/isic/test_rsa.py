import itertools
import math

import pytest
import torch
from hypothesis import given, strategies as st

from isicbench_systems.isic.beam_decoder import decode_beams
from isicbench_systems.isic.decoding import Rationality, Scene
from isicbench_systems.isic.fast.decoder import decode_fast
from isicbench_systems.isic.lrcn import Lrcn, LrcnConfig
from isicbench_systems.isic.plain_decoder import decode_plain
from isicbench_systems.isic.rsa import scores_from_summary, speaker_scores, summarise
from isicbench_systems.vocabulary import END, START, UNKNOWN

seeds, alphas, betas = st.integers(0, 10**6), st.floats(0, 10), st.floats(0, 1)


@st.composite
def pools(draw, sharpness=3):
    """Log-probabilities of a cell, with the target first, and of its distractors."""
    generator = torch.Generator().manual_seed(draw(seeds))
    sizes = draw(st.integers(1, 6)), draw(st.integers(0, 6))
    return [(sharpness * torch.randn(size, 7, generator=generator).double()).log_softmax(-1) for size in sizes]


@given(pools(), alphas, betas)
def test_the_step_is_the_papers_equation(pool, alpha, beta):
    cell, distractors = pool
    for word, score in enumerate(speaker_scores(cell, distractors, alpha, beta).tolist()):
        inside, outside = cell[:, word].exp().tolist(), distractors[:, word].exp().tolist()
        u1 = math.log(sum(inside) / (sum(inside) + sum(outside)))
        u2 = -sum(p / sum(inside) * math.log(p / sum(inside)) for p in inside)
        assert score == pytest.approx(math.log(inside[0]) + alpha * ((1 - beta) * u1 + beta * u2), abs=1e-9)


@given(pools(), alphas, betas, st.booleans())
def test_a_summary_gives_the_same_scores_and_counts_the_target_once(pool, alpha, beta, in_pool):
    cell, distractors = pool
    summary = summarise(torch.cat([cell if in_pool else cell[1:], distractors]), len(cell) - (not in_pool))
    scores = scores_from_summary(cell[0], torch.tensor(in_pool), summary, alpha, beta)
    assert torch.allclose(scores, speaker_scores(cell, distractors, alpha, beta), atol=1e-9)


@given(pools(sharpness=500), alphas, betas)
def test_vanishing_probabilities_give_finite_scores(pool, alpha, beta):
    cell, distractors = (side.float() for side in pool)
    assert speaker_scores(cell, distractors, alpha, beta).isfinite().all()
    summary = summarise(torch.cat([cell, distractors]), len(cell))
    assert scores_from_summary(cell[0], torch.tensor(True), summary, alpha, beta).isfinite().all()


@given(pools(), betas)
def test_alpha_0_is_the_literal_speaker(pool, beta):
    assert torch.equal(speaker_scores(*pool, 0, beta), pool[0][0])


@pytest.mark.slow
@given(seeds, st.integers(0, 5), st.integers(0, 5), alphas, betas)
def test_the_fast_decoder_equals_the_plain_one(seed, cell_size, distractors, alpha, beta):
    torch.manual_seed(seed)
    model = Lrcn(LrcnConfig(vocabulary_size=9, feature_size=5, word_width=6, width=4)).double().eval()
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter)
    # Some targets are in the cell, some are not, and one comes twice.
    scene = Scene(
        torch.randn(20, 5).double(), [*range(9), 3], list(range(cell_size)), list(range(10, 10 + distractors))
    )
    speaker = Rationality(alpha, beta, max_words=6)
    captions = decode_fast(model, [scene], speaker)
    assert captions == decode_plain(model, scene, speaker)
    assert all(caption and min(caption) > UNKNOWN for caption in captions)


@pytest.mark.parametrize("beams", [1, 3])
def test_the_hook_gets_the_probability_of_each_beams_own_words(beams):
    torch.manual_seed(0)
    model = Lrcn(LrcnConfig(vocabulary_size=7, feature_size=5, word_width=6, width=4)).eval().requires_grad_(False)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter)
    model.output.bias[END] = -20
    features, seen = torch.randn(4, 5), []

    def literal(log_p, so_far, cell_size):
        seen.append((log_p.reshape(-1, 4, 7).clone(), so_far.reshape(-1, 4)))
        return log_p[..., 0, :]

    (decode_beams if beams > 1 else decode_plain)(
        model, Scene(features, [0], [1], [2, 3]), Rationality(0, 0, 4, beams, literal)
    )
    # At the fourth word, each beam's pair must be that of one prefix of three words.
    expected = []
    for prefix in itertools.product(range(UNKNOWN + 1, 7), repeat=3):
        log_p = model(features, torch.tensor([START, *prefix]).expand(4, -1))[0].log_softmax(-1)
        expected.append(torch.cat([log_p[:, 3, 4], log_p[:, range(3), prefix].sum(1)]))
    for log_p, so_far in zip(*seen[3], strict=True):
        assert any(torch.allclose(torch.cat([log_p[:, 4], so_far]), one, atol=1e-4) for one in expected)
