"""Prints the table of docs/metrics.md, and fails where `meaning` misses a target. Arguments choose the scores."""

import os
import sys
from pathlib import Path

import isicbench
from perf import measure
from validity.people import metaphor_correlation, sign_wins
from validity.probes import probes, read_lines

# One or two of each family that reads the reference or the caption.
SCORES = (
    "meaning rewrite entailment contradiction bleu4 corpus_bleu4 rougeL meteor bertscore_f1 sentbert "
    "pos_noun_overlap_syn copy_rate"
)
names = list(dict.fromkeys(["meaning", *(sys.argv[1:] or SCORES.split())]))
targets = []


def row(label, estimates, digits=1, **target):
    cells = [
        f"{round(one.value, digits) + 0.0:.{digits}f}&nbsp;±{(one.high - one.low) / 2:.{digits}f}" if one else "–"
        for one in map(estimates.get, names)
    ]
    print(f"| {label} | {' | '.join(cells).replace('-', '−')} |", flush=True)
    if target:
        targets.append((label, estimates["meaning"].value, target))


def scores(texts):
    return isicbench.score(texts, "muse", "val", metrics=names, partial=True).scores


def compare(right, system, wrong, guesses=None):
    ((system_label, system_texts),) = system.items()
    baseline = scores(system_texts)
    for label, texts in right.items():
        row(label, scores(texts), at_least=round(baseline["meaning"].value + 10, 2))
    row(system_label, baseline)
    for label, texts in (guesses or {}).items():
        row(label, scores(texts), under=round(baseline["meaning"].value, 2))
    for label, texts in wrong.items():
        row(label, scores(texts), under=3)


split = measure.ready_task("muse").split("val")
print(f"| texts | {' | '.join(f'`{name}`' for name in names)} |\n| --- |{' ---: |' * len(names)}")
row("the references", scores({post.id: post.explanation for post in split.posts.values()}), at_least=95)
compare(*probes(split))

if os.environ.get("ISICBENCH_VALIDITY"):
    folder = Path(os.environ["ISICBENCH_VALIDITY"])
    records = read_lines(folder / "more_val_probes.jsonl")
    labels = {"understands": "right", "exmore": "`exmore`", "literal": "literal"}
    compare(
        *({f"48 posts: {label}": {record["id"]: record[key] for record in records}} for key, label in labels.items())
    )
    row("metaphors: Spearman's ρ", metaphor_correlation(folder, names), digits=2, at_least=0.7)
    row("SIGN: % won by a person", sign_wins(folder, names, with_sources=True), at_least=90)
    row("the same without `sources`", sign_wins(folder, names, with_sources=False))
else:
    print("\nThe sets with people's judgements were not run. Set ISICBENCH_VALIDITY; see docs/development.md.")

print("\nmeaning")
for label, value, target in targets:
    measure.report(label, value, **target)
sys.exit(f"\nMissed: {'; '.join(measure.missed)}" if measure.missed else 0)
