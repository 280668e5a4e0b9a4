"""The layout that docs/architecture.md describes. import-linter holds the order of the packages."""

import ast
import re
from collections import defaultdict
from graphlib import TopologicalSorter

import grimp

from helpers import ROOT
from isicbench.metrics.registry import FAMILIES, metric_class
from isicbench.tasks import all_tasks

PACKAGES = {"harness": ROOT / "benchmark/isicbench", "systems": ROOT / "reference_systems/isicbench_systems"}
MAY_NAME_THEM = re.compile(r"/isicbench/(tasks/|metrics/|study/(isic|muse)\.py|inspect/__init__)")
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


def test_no_class_name_is_defined_twice():
    homes = defaultdict(list)
    for path in (path for package in PACKAGES.values() for path in package.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(path.name)
    # Released system.toml files name both speakers as their entries.
    assert {name: sorted(own) for name, own in homes.items() if own[1:]} == {"Speaker": ["speakers.py", "systems.py"]}


def test_no_import_forms_a_circle_even_through_a_packages_own_module():
    graph = grimp.build_graph("isicbench", "isicbench_systems", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 200


def test_a_package_has_few_loose_modules_and_its_tests_mirror_its_folders():
    for tests, package in PACKAGES.items():
        assert len(list(package.glob("*.py"))) <= 5
        folders = {path.parent.relative_to(ROOT / "tests" / tests) for path in (ROOT / "tests" / tests).rglob("*.py")}
        assert [folder for folder in folders if not (package / folder / "__init__.py").exists()] == []


def test_the_architecture_page_names_every_package_and_only_files_that_exist():
    named = set(re.findall(r"`([\w/]+(?:/|\.pyi?))`", (ROOT / "docs/architecture.md").read_text()))
    assert {f"{path.parent.name}/" for path in PACKAGES["harness"].glob("*/__init__.py")} <= named
    folders = [*PACKAGES.values(), ROOT / "tests"]
    missing = [name for name in named if not any(next(folder.rglob(name), None) for folder in folders)]
    assert [name for name in missing if not (ROOT / name).exists()] == []
