"""What keeps the harness open: it knows no task, kind or score by name."""

import ast
import re

from helpers import ROOT
from isicbench.metrics.registry import FAMILIES, metric_class
from isicbench.tasks import all_tasks

MAY_NAME_THEM = re.compile(r"/isicbench/(tasks/|metrics/|study/(isic|muse)\.py)")
# Ordinary words too: a field of a post, a key of a study's files, and the pointer-generator's coverage vector.
ORDINARY = {"explanation", "answers", "coverage"}


def test_no_other_code_names_a_task_a_kind_or_a_score():
    names = {name for task in all_tasks() for name in (task.name, task.kind)}
    names |= {*FAMILIES, *(score.name for family in FAMILIES for score in metric_class(family).columns)}
    found = [
        f"{path.name}: {node.value}"
        for package in ("benchmark", "reference_systems")
        for path in (ROOT / package).rglob("*.py")
        if not MAY_NAME_THEM.search(path.as_posix())
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and node.value in names - ORDINARY
    ]
    assert not found


def test_every_built_in_score_says_what_it_means():
    scores = [score for family in FAMILIES for score in metric_class(family).columns]
    assert len(scores) > 50
    assert not [score.name for score in scores if not score.meaning.endswith(".")]
