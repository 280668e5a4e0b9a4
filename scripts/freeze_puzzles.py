"""Builds the val and test puzzles of isic-puzzles anew. A changed file needs new pins and a new task version."""

import csv

from isicbench import load_task
from isicbench.tasks.isic.puzzles.birds import FROZEN, BirdPuzzles

task = load_task("isic-puzzles")
assert isinstance(task, BirdPuzzles)
with FROZEN.open("w", encoding="ascii") as file:
    table = csv.writer(file, lineterminator="\n")
    table.writerow(["split", "issue", "value", "lead", "cell", "distractors"])
    for split in map(task.source.split, ("val", "test")):
        numbers = {image: str(place) for place, image in enumerate(split.images)}
        for puzzle in task.build_puzzles(split):
            sides = (" ".join(numbers[image] for image in side) for side in (puzzle.cell, puzzle.distractors))
            table.writerow([split.name, puzzle.issue, puzzle.value, puzzle.lead, *sides])
