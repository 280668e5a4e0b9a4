"""Prints the table of docs/metrics.md, and fails where `meaning` misses a target.

A whole run also stores its figures for the site.
"""

import argparse
import os
import sys
from pathlib import Path

from perf import measure
from validity import edits, figures, hedges, rated, reader
from validity.people import metaphor_correlation, sign_wins
from validity.probes import probes
from validity.table import Table

SCORES = "meaning rewrite entailment contradiction bleu4 rougeL meteor bertscore_f1"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("scores", nargs="*", help="the columns beside meaning")
parser.add_argument("--judge", metavar="DIR", help="a chat system, whose ratings are measured too")
arguments = parser.parse_args()
is_whole = not (arguments.scores or arguments.judge)
names = list(dict.fromkeys(["meaning", *(SCORES.split() if is_whole else arguments.scores)]))
folder = Path(os.environ["ISICBENCH_VALIDITY"]) if os.environ.get("ISICBENCH_VALIDITY") else None
split, table = measure.ready_task("muse").split("val"), Table(names, arguments.judge)

if folder:
    rated.add_systems(table, folder)
rated.add_controls(table, split)
right, wrong, exmore = probes(split)
for label, texts in right.items():
    table.add_texts("right", label, texts, at_least=75)
if folder:
    rated.add_styles(table, folder)
    wrong = rated.wrong_twins(folder) | wrong
for label, texts in wrong.items():
    table.add_texts("wrong", label, texts, under=25)
edits.add_best_gains(table, split, {"`exmore`": exmore, "literal": wrong["literal"], "right": right["right, terse"]})
hedges.add_rows(table, split, right["right, terse"], wrong["literal"])

if folder:
    table.add("people", "metaphors: Spearman's ρ", metaphor_correlation(folder, names), digits=2, at_least=0.7)
    table.add("people", "SIGN: % won by a person", sign_wins(folder, names), at_least=90)
    if is_whole:
        birds = measure.ready_task("isic-cub").language
        claims = [reader.human_captions(), reader.model_captions(birds), *reader.chat_replies(birds)]
        figures.store({"claims": claims, "meaning": table.rows})
        print(f"\nStored in {figures.PATH.name}, with the claim reader's counts:", *claims, sep="\n")
else:
    print("\nThe rated sets were not run. Set ISICBENCH_VALIDITY; see docs/development.md.")

print("", *table.notes, "\nmeaning", sep="\n")
for label, value, target in table.targets:
    measure.report(label, value, **target)
sys.exit(f"\nMissed: {'; '.join(measure.missed)}" if measure.missed else 0)
