"""The names that a release's user docs show keep working."""

import json
from pathlib import Path

import pytest

from released import freeze


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*/interface.jsonl")), ids=lambda path: path.parent.name)
def released(request):
    parts = {}
    for part, name, facts in map(json.loads, request.param.read_text().splitlines()):
        parts.setdefault(part, {})[name] = facts
    return parts


def breaks(released, today):
    """How a call that fitted the released parameters may fail with today's."""
    by_name = {name: (kind, default) for name, kind, default in today}
    positional = [[name for name, kind, _ in side if kind.startswith("POSITIONAL")] for side in (released, today)]
    if positional[1][: len(positional[0])] != positional[0]:
        yield "the positional parameters have moved"
    for name, _, default in released:
        if name not in by_name or default not in (None, by_name.pop(name)[1]):
            yield f"{name} is gone, or has another default"
    yield from (
        f"{name} is new and required" for name, (kind, default) in by_name.items() if not default and "VAR" not in kind
    )


def test_functions_classes_and_arguments(released):
    today = freeze.python_interface()
    assert released["python"].keys() - today.keys() == set()
    faults = {name: list(breaks(then, today[name])) for name, then in released["python"].items() if then is not None}
    assert {name: found for name, found in faults.items() if found} == {}


@pytest.mark.parametrize(
    "changed",
    [lambda b, a=1: 0, lambda a: 0, lambda a, b=2: 0, lambda a, b: 0, lambda a, b=1, *, c: 0, lambda a, *, b=1: 0],
)
def test_a_changed_signature_is_noticed(changed):
    released = freeze.parameters(lambda a, b=1: 0)
    assert list(breaks(released, freeze.parameters(changed)))
    assert not list(breaks(released, freeze.parameters(lambda a, b=1, c=2, *, d=3: 0)))


def test_commands_and_flags(released):
    today = freeze.commands()
    for command, parameters in released["commands"].items():
        for name, then in parameters.items():
            now = today[command][name]
            assert set(then["choices"]) <= set(now["choices"]) or not now["choices"], (command, name)
            assert now["required"] <= then["required"], (command, name)
            # A flag that is off has the default None or False, by click's version.
            assert all((now[fact] or None) == (then[fact] or None) for fact in ("flag", "many", "default")), (
                command,
                name,
            )
        assert not [name for name in today[command].keys() - parameters.keys() if today[command][name]["required"]]


def test_systems_and_their_settings(released):
    today = freeze.systems()
    for name, then in released["systems"].items():
        assert today[name]["entry"] == then["entry"]
        assert set(then["tasks"]) <= set(today[name]["tasks"])
        assert set(then["settings"]) <= set(today[name]["settings"])
