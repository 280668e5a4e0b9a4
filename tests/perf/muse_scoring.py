"""The paper's MuSE metrics on test, against the stock packages."""

import warnings
from dataclasses import replace
from unittest import mock

from nltk.corpus.reader.wordnet import WordNetCorpusReader

import isicbench
from helpers import EXAMPLE
from isicbench.data.resources import wordnet_folder
from isicbench.metrics.lexical.meteor import load_wordnet
from isicbench.metrics.neural.embeddings import BertScore, SentBert
from isicbench.metrics.neural.inference import MetricModel
from isicbench.scoring.scorer import control_submission
from perf.measure import BASELINE_COMMIT, ROOT, baseline_commit, cold_home, command, python, ready_task, report, timed
from perf.stock import stock_scorer

PAPER_METRICS = "bleu,rouge,meteor,bertscore,sentbert"
CHANGED_STRIDE = 16


def main():
    split = ready_task("muse").split()
    references = [post.explanation for post in split.posts.values()]
    # Other posts' explanations have the length and variety of a trained system's output.
    typical, copy = (control_submission(split, name) for name in ("nearest_neighbour", "copy"))

    stock = stock_scorer()
    models = {kind.transformer.weights.signature: kind.transformer.load("cpu") for kind in (BertScore, SentBert)}
    stock_runs, gaps = {}, []

    def race(what, submission, target):
        texts = submission.texts
        with mock.patch.object(MetricModel, "load", lambda self, device: models[self.weights.signature]):
            ours, result = timed(isicbench.score, texts, "muse", "test", metrics=PAPER_METRICS, device="cpu")
        if submission.system not in stock_runs:  # they keep nothing between calls, so once is enough
            stock_runs[submission.system] = timed(stock, list(texts.values()), references)
        theirs, expected = stock_runs[submission.system]
        gaps.extend(abs(result.scores[name].value - value) for name, value in expected.items())
        report(f"{what}: stock {theirs:.1f} s, ours {ours:.1f} s", theirs / ours, "×", at_least=target)

    with cold_home("data", "resources"):  # so that neither side pays for imports or first touches
        with mock.patch.object(MetricModel, "load", lambda self, device: models[self.weights.signature]):
            isicbench.score(dict(list(copy.texts.items())[:2]), metrics=PAPER_METRICS, partial=True, device="cpu")
        stock(references[:2], references[2:4])
    with cold_home("data", "resources"):
        race("typical output, cold cache", typical, 1)
    with cold_home("data", "resources") as home:
        race("copy, cold cache", copy, 2)
        race("the typical output as a second submission", typical, 1.8)
        report("largest difference in any score, in thousandths", 1000 * max(gaps), under=10)

        # Memory peaks with a model and all the references' embeddings loaded, however many texts are new.
        changed = {post: f"{copy.texts[post]} really" for post in split.ids[::CHANGED_STRIDE]}
        replace(typical, texts={**typical.texts, **changed}).write(path := home / "typical.jsonl")
        whole_commands(path)
    against_the_baseline_commit()
    wordnet_index()


def against_the_baseline_commit():
    """Whole commands with a cold cache. The models are on disk."""
    path = ROOT / "submissions/reference/muse/exmore.jsonl"
    with baseline_commit(), cold_home("resources", "verified"):
        command("score", EXAMPLE, "--metrics", "meaning")  # fetches that commit's model
    for metrics, most in (("meaning", 0.5), ("all", 0.7)):
        with baseline_commit(), cold_home("data", "resources", "verified"):
            then = command("score", path, "--metrics", metrics)
        with cold_home("data", "resources", "verified"):
            now = command("score", path, "--metrics", metrics)
        what = f"a cold score, {metrics}: {now.seconds:.0f} s, over {then.seconds:.0f} s at {BASELINE_COMMIT}"
        report(what, now.seconds / then.seconds, "×", under=most)
    report("its peak memory", now.gigabytes, "GB", under=4)


def wordnet_index():
    """Our reader overrides two private methods of NLTK's, which must be worth that."""
    stock = type("Stock", (WordNetCorpusReader,), {"map_wn": lambda *arguments: None})
    ours = timed(load_wordnet.__wrapped__, wordnet_folder())[0]
    with warnings.catch_warnings(action="ignore"):
        theirs = timed(stock, str(wordnet_folder()), None)[0]
    report(f"loading WordNet: NLTK's own index {theirs:.1f} s, ours {ours:.1f} s", theirs / ours, "×", at_least=3)


def whole_commands(path):
    report("peak memory of isicbench score, with every model", command("score", path).gigabytes, "GB", under=3)
    report("isicbench score, the unchanged file", command("score", path).seconds, "s")
    script = f"""if True:
        import sys; from isicbench.cli import main
        main(["score", {str(path)!r}, "--metrics", "lexical"], standalone_mode=False)
        print(int("torch" in sys.modules))"""
    with cold_home("data", "resources"):
        lexical = python("-c", script)
    report("isicbench score --metrics lexical, cold cache", lexical.seconds, "s")
    report("whether that imports torch", int(lexical.output[-1]), under=1)
