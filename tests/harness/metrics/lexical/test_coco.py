import pytest
from hypothesis import given, settings, strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.rouge.rouge import Rouge

import isicbench
from helpers import ROOT, values
from isicbench import load_task
from isicbench.metrics.lexical.coco import tokenise

WORDS = st.sampled_from(["the", "author", "is", "bad", "it", "weather", "for", ".", ",", "isn't", "Rain"])


def assert_as_pycocoevalcap(split, texts):
    ours = values(isicbench.score(texts, split.task, metrics="coco"))
    references = {item: [" ".join(tokenise(text)) for text in split.references(item)] for item in texts}
    predictions = {item: [" ".join(tokenise(text))] for item, text in texts.items()}
    theirs = [
        *Bleu(4).compute_score(references, predictions, verbose=0)[0],
        Rouge().compute_score(references, predictions)[0],
    ]
    names = "coco_bleu1", "coco_bleu2", "coco_bleu3", "coco_bleu4", "coco_rougeL"
    assert [ours[name] for name in names] == pytest.approx([100 * score for score in theirs], abs=1e-5)
    return ours


@pytest.mark.slow
@settings(max_examples=15)
@given(st.lists(st.lists(WORDS, max_size=20).map(" ".join), min_size=12, max_size=12))
def test_the_scores_equal_pycocoevalcaps(texts):
    split = load_task("muse-mini").split()
    assert_as_pycocoevalcap(split, dict(zip(split.ids, texts, strict=True)))


def test_they_do_on_real_predictions_where_rouge_l_is_far_from_the_papers(real_data):
    split = load_task("muse").split()
    texts = isicbench.validate(ROOT / "submissions/reference/muse/exmore.jsonl").texts
    ours = assert_as_pycocoevalcap(split, texts)
    assert abs(ours["coco_rougeL"] - values(isicbench.score(texts, metrics="rougeL"))["rougeL"]) > 2


def test_the_tokens_are_nltks():
    assert tokenise("Mr. Lee isn't happy. It's \"fine\"!") == [
        "mr.",
        "lee",
        "is",
        "n't",
        "happy",
        ".",
        "it",
        "'s",
        "``",
        "fine",
        "''",
        "!",
    ]
