"""Prints the table of docs/metrics.md, and fails where `meaning` misses a target. Arguments choose the scores.

A whole run also stores its figures for the site.
"""

import os
import sys
from pathlib import Path

import isicbench
from perf import measure
from validity import figures, reader
from validity.people import metaphor_correlation, sign_wins
from validity.probes import probes, read_lines

# One or two of each family that reads the reference or the caption.
SCORES = (
    "meaning rewrite entailment contradiction bleu4 corpus_bleu4 rougeL meteor bertscore_f1 sentbert "
    "pos_noun_overlap_syn copy_rate"
)
names = list(dict.fromkeys(["meaning", *(sys.argv[1:] or SCORES.split())]))
targets, rows = [], []


def row(group, label, estimates, digits=1, **target):
    known = {name: estimates[name] for name in names if name in estimates}
    own = {
        name: [round(one.value, digits) + 0.0, round((one.high - one.low) / 2, digits)] for name, one in known.items()
    }
    rows.append({"label": label, "group": group, "digits": digits, "scores": own})
    print(figures.line(rows[-1], names), flush=True)
    if target:
        targets.append((label, estimates["meaning"].value, target))


def scores(texts):
    return isicbench.score(texts, "muse", "val", metrics=names, partial=True).scores


def compare(right, system, wrong, guesses=None):
    ((system_label, system_texts),) = system.items()
    baseline = scores(system_texts)
    for label, texts in right.items():
        row("right", label, scores(texts), at_least=round(baseline["meaning"].value + 10, 2))
    row("system", system_label, baseline)
    for label, texts in (guesses or {}).items():
        row("guess", label, scores(texts), under=round(baseline["meaning"].value, 2))
    for label, texts in wrong.items():
        row("wrong", label, scores(texts), under=3)


split = measure.ready_task("muse").split("val")
print(figures.heading(names))
row("right", "the references", scores({post.id: post.explanation for post in split.posts.values()}), at_least=95)
compare(*probes(split))

if os.environ.get("ISICBENCH_VALIDITY"):
    folder = Path(os.environ["ISICBENCH_VALIDITY"])
    records = read_lines(folder / "more_val_probes.jsonl")
    labels = {"understands": "right", "exmore": "`exmore`", "literal": "literal"}
    compare(
        *({f"48 posts: {label}": {record["id"]: record[key] for record in records}} for key, label in labels.items())
    )
    row("people", "metaphors: Spearman's ρ", metaphor_correlation(folder, names), digits=2, at_least=0.7)
    row("people", "SIGN: % won by a person", sign_wins(folder, names, with_sources=True), at_least=90)
    row("people", "the same without `sources`", sign_wins(folder, names, with_sources=False))
    if not sys.argv[1:]:
        birds = measure.ready_task("isic-cub").language
        claims = [reader.human_captions(), reader.model_captions(birds)]
        figures.store({"claims": claims, "meaning": rows})
        print(f"\nStored in {figures.PATH.name}, with the claim reader's counts:", *claims, sep="\n")
else:
    print("\nThe sets with people's judgements were not run. Set ISICBENCH_VALIDITY; see docs/development.md.")

print("\nmeaning")
for label, value, target in targets:
    measure.report(label, value, **target)
sys.exit(f"\nMissed: {'; '.join(measure.missed)}" if measure.missed else 0)
