"""The paper's MuSE metrics on test, against the stock packages."""

from unittest import mock

import isicbench
from isicbench.metrics.muse.bertscore import BertScore
from isicbench.metrics.muse.neural import Transformer
from isicbench.metrics.muse.sentbert import SentBert
from isicbench.scoring.controls import control_submission
from perf.measure import cold_home, command, python, ready_task, report, timed
from perf.stock import stock_scorer

PAPER_METRICS = "bleu,rouge,meteor,bertscore,sentbert"


def main():
    split = ready_task("muse").split()
    references = [post.explanation for post in split.posts.values()]
    # Other posts' explanations have the length and variety of a trained system's output.
    others = [post.explanation for post in split.task.split("train").posts.values()]
    typical = control_submission(split, "nearest_neighbour")
    second, copy = dict(zip(split.ids, others[::-8], strict=False)), control_submission(split, "copy").texts

    stock = stock_scorer()
    models = {kind.transformer.weights: kind.transformer.load("cpu") for kind in (BertScore, SentBert)}
    gaps = []

    def race(what, texts, target):
        ours, result = timed(isicbench.score, texts, "muse", "test", metrics=PAPER_METRICS, device="cpu")
        theirs, expected = timed(stock, list(texts.values()), references)
        gaps.extend(abs(result.scores[name].value - value) for name, value in expected.items())
        report(f"{what}: stock {theirs:.1f} s, ours {ours:.1f} s", theirs / ours, "×", at_least=target)

    with mock.patch.object(Transformer, "load", lambda self, device: models[self.weights]):
        with cold_home("data", "resources"):  # so that neither side pays for imports or first touches
            isicbench.score(dict(list(copy.items())[:2]), metrics=PAPER_METRICS, partial=True, device="cpu")
            stock(others[:2], others[2:4])
        with cold_home("data", "resources"):
            race("typical output, cold cache", typical.texts, 1)
            race("a second submission", second, 1.8)
        with cold_home("data", "resources"):
            race("copy, cold cache", copy, 2)
    report("largest difference in any score, in thousandths", 1000 * max(gaps), under=10)

    with cold_home("data", "resources") as home:
        typical.write(path := home / "typical.jsonl")
        script = f"""if True:
            import sys; from isicbench.cli import main
            main(["score", {str(path)!r}, "--metrics", "lexical"], standalone_mode=False)
            print(int("torch" in sys.modules))"""
        lexical = python("-c", script)
        report("isicbench score --metrics lexical, cold cache", lexical.seconds, "s", under=6)
        report("whether that imports torch", int(lexical.output[-1]), under=1)
        everything = command("score", path)
        report("isicbench score, then the other metrics", everything.seconds, "s")
        report("its peak memory", everything.gigabytes, "GB", under=3)
        report("isicbench score, the unchanged file", command("score", path).seconds, "s", under=2)
