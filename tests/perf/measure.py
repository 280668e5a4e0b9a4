import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from isicbench import MissingResource, load_task
from isicbench.support import paths

BASELINE_COMMIT = "9ff3187"
ROOT = Path(__file__).parents[2]

missed = []

# Linux counts a parent's memory towards its child's peak, so a small process stands between us and the command.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9)
sys.exit(status != 0)
"""


class Finished(NamedTuple):
    seconds: float
    gigabytes: float
    output: str


def report(what, value, unit="", *, at_least=None, under=None):
    assert unit != "s" or at_least is under is None, "a time depends on the machine, so only a ratio has a target"
    met = (at_least is None or value >= at_least) and (under is None or value < under)
    target = f"at least {at_least}" if at_least is not None else f"under {under}" if under is not None else ""
    print(f"  {what:<66}{value:>9.2f} {unit:<3}{target and f'{target}: ' + ('met' if met else 'MISSED')}", flush=True)
    if not met:
        missed.append(what)


def python(*arguments):
    """Run Python as a whole command."""
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    finished = subprocess.run(command, capture_output=True, text=True)
    if finished.returncode:
        sys.exit(finished.stderr)
    output, _, last_line = finished.stdout.rstrip().rpartition("\n")
    return Finished(*map(float, last_line.split()), output)


def command(*arguments):
    return python("-m", "isicbench", *arguments)


def in_own_process(function, *arguments):
    """The JSON value that `function` returns, and its process's peak memory."""
    call = f"import json, {function.__module__} as m; print(json.dumps(m.{function.__name__}(*{arguments!r})))"
    finished = python("-c", call)
    return json.loads(finished.output), finished.gigabytes


def timed(function, *arguments, **options):
    start = time.perf_counter()
    value = function(*arguments, **options)
    return time.perf_counter() - start, value


def ready_task(name, images=False):
    task = load_task(name)
    if not task.is_ready(images):
        if not paths.mirror():
            raise MissingResource(f"run `isicbench data prepare {name}`, or set ISICBENCH_MIRROR.")
        task.prepare(images=images)
    return task


@contextmanager
def cold_home(*kept):
    """A cache that holds only the named parts of the real one."""
    with tempfile.TemporaryDirectory() as folder:
        for part in kept:
            if (paths.home() / part).exists():
                Path(folder, part).symlink_to(paths.home() / part)
        with mock.patch.dict(os.environ, ISICBENCH_HOME=folder):
            yield Path(folder)


@contextmanager
def baseline_commit():
    """Commands and processes that start inside it run that commit's code, from the repository's history."""
    archive = subprocess.run(["git", "archive", BASELINE_COMMIT], cwd=ROOT, capture_output=True)
    if archive.returncode:
        raise MissingResource(f"the comparison needs commit {BASELINE_COMMIT}. Run `git fetch --unshallow`.")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        path = os.pathsep.join([f"{folder}/benchmark", f"{folder}/reference_systems", str(ROOT / "tests")])
        with mock.patch.dict(os.environ, PYTHONPATH=path):
            yield
