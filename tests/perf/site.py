"""Building the site from stored results, without any data."""

import random
import shutil
from dataclasses import replace

from isicbench.board.state import Board
from isicbench.board.stored import ItemScores
from isicbench.board.submitted import SubmissionFile
from isicbench.submissions.submission import json_lines
from isicbench.support import files, paths
from perf.measure import cold_home, command, report

ENTRIES = 200
PAIRS = {"muse": ("exmore", "bart_text"), "isic-cub50": ("s1_c", "s1_c_h")}


def crowd(root, task):
    """Entries that take each item from one of two real ones. Those alike make ranks slow, as each pair is tested."""
    pair = [entry for entry in Board(paths.shipped("")).entries_of(task) if entry.result.system in PAIRS[task]]
    pair = [entry for entry in pair if entry.result.rankable]
    texts, generator = [list(entry.texts.items()) for entry in pair], random.Random(0)
    for number in range(ENTRIES):
        sides = generator.choices((0, 1), k=len(texts[0]))

        def mixed(lists, sides=sides):
            return [lists[side][place] for place, side in enumerate(sides)]

        def mixed_scores(part):
            both = [getattr(entry.stored.items, part) for entry in pair]
            return {name: mixed([side[name] for side in both]) for name in both[0]}

        file, header = f"submissions/team{number}.jsonl", {"isicbench": 1, "uses": pair[0].source.header.uses}
        files.write_bytes(
            root / file, json_lines(root / file, [header, *({"id": item, "text": text} for item, text in mixed(texts))])
        )
        items = ItemScores(mixed_scores("values"), mixed_scores("weights"), pair[0].stored.items.subsets)
        result = replace(pair[0].result, system=f"team{number}")
        replace(
            pair[0].stored, result=result, file=file, digest=SubmissionFile.read(root, file).digest, items=items
        ).save(root)


def main():
    with cold_home() as home:
        for folder in ("submissions", "leaderboard/results"):
            shutil.copytree(paths.shipped(folder), home / "real" / folder)
        report("the real board", command("leaderboard", "build", "--root", home / "real").seconds, "s")
        for task in PAIRS:
            crowd(home / task, task)
            seconds = command("leaderboard", "build", "--root", home / task).seconds
            report(f"{ENTRIES} entries on {task}", seconds, "s")
            size = (home / task / "leaderboard/site" / task / "index.html").stat().st_size
            report("its table page", size / 1e6, "MB", under=1)
