"""Text metrics on other tasks and with several references, and metrics from a file."""

from pathlib import Path

import pytest
import sacrebleu
from nltk.translate.bleu_score import sentence_bleu
from pycocoevalcap.cider.cider import Cider
from rouge_score.rouge_scorer import RougeScorer

import isicbench
from helpers import EXAMPLE, cli, control_texts, example_texts, values
from isicbench import load_task
from isicbench.metrics.lexical.cider import tokenise


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_bleu_and_rouge_on_isic_equal_their_libraries():
    split, texts = load_task("isic-shapes").split("val"), control_texts("isic-shapes", "oracle", "val")
    pairs = [(text, list(split.references(item))) for item, text in texts.items()]
    result = isicbench.score(texts, metrics="bleu2,corpus_bleu4,rougeL")
    rouge = RougeScorer(["rougeL"], use_stemmer=True)
    expected = {
        "bleu2": sum(sentence_bleu([one.split() for one in own], text.split(), (0.5, 0.5)) for text, own in pairs) / 8,
        "corpus_bleu4": sacrebleu.corpus_bleu(
            list(texts.values()), list(zip(*(own for _, own in pairs), strict=True))
        ).score,
        "rougeL": sum(rouge.score_multi(own, text)["rougeL"].fmeasure for text, own in pairs) / 8,
    }
    assert values(result) == pytest.approx(expected)
    assert "references-" in result.signatures["bleu"]


def test_cider_on_muse_equals_pycocoevalcap():
    split, texts = load_task("muse-mini").split(), example_texts()
    sides = (
        {post: [" ".join(tokenise(text(post)))] for post in texts}
        for text in (lambda post: split.references(post)[0], texts.get)
    )
    assert values(isicbench.score(texts, metrics="cider"))["cider"] == pytest.approx(Cider().compute_score(*sides)[0])


def test_a_metric_that_the_task_cannot_have_is_refused():
    assert "mean nothing" in cli("control", "human", "--task", "isic-shapes", "--metrics", "bleu4", status=2).stderr
    assert "Unknown metric" in cli("score", EXAMPLE, "--metrics", "resolution", status=2).stderr
    assert (
        "no such source" in cli("control", "oracle", "--task", "isic-shapes", "--metrics", "rewrite", status=3).stderr
    )


@pytest.mark.slow
def test_a_text_that_matches_any_one_reference_is_right():
    references = [["the soup was cold.", "the waiter was rude."], ["the bus is late.", "the author hates rain."]]
    scored = isicbench.score_texts(
        ["the waiter was rude.", "the bus is late."], references, metrics="meaning,sentbert,nli"
    )
    assert min(scored.scores[name] for name in ("meaning", "sentbert", "entailment")) > 90
    assert scored.scores["contradiction"] < 5


METRIC = """import isicbench
class Mine(isicbench.ItemMetric):
    family = "mine"
    columns = (isicbench.Score("letters", "Letters", "How long.", digits=4),)
    def score_item(self, item, text):
        return [1 / 3]
"""


@pytest.mark.parametrize("table_format", ["text", "markdown", "latex"])
def test_a_metric_from_a_file_is_in_every_table(table_format):
    Path("mine.py").write_text(METRIC)
    printed = cli("score", EXAMPLE, "--metrics", "mine.py", "--format", table_format).stdout
    assert "Letters" in printed and "0.3333" in printed
    assert "0.3333" in cli("compare", EXAMPLE, EXAMPLE, "--metrics", "mine.py", "--format", table_format).stdout


def test_a_metric_that_only_lists_its_names_gets_plain_columns():
    Path("mine.py").write_text(METRIC.replace(METRIC.splitlines()[3], "    names = ('letters',)"))
    assert "letters" in cli("score", EXAMPLE, "--metrics", "mine.py").stdout


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("import isicbench", "import nothing_such", "cannot be imported: ModuleNotFoundError"),
        ('family = "mine"', "", "defines no subclass of isicbench.Metric with a `family`"),
        ('"mine"', '"bleu"', "the name bleu is taken"),
        ('"letters"', '"bleu1"', "Two metrics of muse-mini have a score named bleu1"),
        ("columns =", "other =", "has no scores"),
        ("score_item", "score", "must define score_item"),
        ("digits=4),)", "digits=4))", "`columns` must be a list"),
        ("digits=4", "digits=9", "Scale its values"),
        ("[1 / 3]", "[1]\n    def reduce(self, sums): return {'letters': sums[0] / sums[1]}", "sums[..., 0]"),
        ("[1 / 3]", "[1, 2]", "gave 2 numbers for 1 columns"),
        ("1 / 3", "float('nan')", "finite numbers"),
    ],
)
def test_a_faulty_metric_is_refused_with_its_cause(old, new, cause):
    Path("mine.py").write_text(METRIC.replace(old, new))
    assert cause in cli("score", EXAMPLE, "--metrics", "mine.py", status=2).stderr
