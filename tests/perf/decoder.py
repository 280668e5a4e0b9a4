"""The fast decoder against the plain one: s1_c_h over each S0, a variant of RSA, and the puzzles' small pools."""

import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import torch

from isicbench.running.launch import launch
from isicbench.running.runner import batches
from perf.measure import ROOT, in_own_process, ready_task, report, timed
from perf.products import operations_of, report_share

BIRDS, PUZZLES = "isic-cub50", "isic-puzzles"
LSTM, TRANSFORMER, ON_PUZZLES = ("s1_c_h", BIRDS), ("s1_c_h_transformer", BIRDS), ("s1_c_h", PUZZLES)
PLAIN_STRIDE = 10  # the plain decoder shares nothing between items, so a sample gives its time per item
REPEATS = 3


def loaded(name, task, decoder="fast"):
    launched = launch(name, task, "cpu", "auto", 0, {"decoder": decoder})
    items = launched.task.split().items(launched.uses)
    launched.system.load(items)
    return launched.system, items


def decode(system, items, size=256):
    return {item: text for texts in system.stream(batches(items, size)) for item, text in texts.items()}


def run(name, task, decoder="fast", first=0, stride=1):
    """Both decoders get batches side by side."""
    system, items = loaded(name, task, decoder)
    return timed(decode, system, items[first::stride])


def best_run(name, task, threads=0, size=256):
    system, items = loaded(name, task)
    torch.set_num_threads(threads or torch.get_num_threads())
    return min((timed(decode, system, items, size) for _ in range(REPEATS)), key=lambda run: run[0])


def operations(name, task):
    system, items = loaded(name, task)
    torch.set_num_threads(1)  # the counter sees its own thread only
    return operations_of(decode, system, items)


@contextmanager
def documented_variant():
    """The folder of the variant that docs/extending.md shows."""
    with tempfile.TemporaryDirectory() as folder:
        for block in (ROOT / "docs/extending.md").read_text().split("```"):
            if (place := block.partition("\n# ")[2].partition("\n")[0]).startswith("incremental/"):
                Path(folder, Path(place).name).write_text(block.partition("\n")[2])
        yield folder


@contextmanager
def busy_core():
    process = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        yield
    finally:
        process.kill()
        process.wait()


def run_tenfold():
    """Each pool gets ten times its targets: other images of the split, so that no caption comes for free."""
    system, items = loaded(*LSTM)
    images = list(dict.fromkeys(item.image for item in items))
    more = []
    for pool in dict.fromkeys(item.pool for item in items):
        members = [item for item in items if item.pool is pool]
        allowed = [image for image in images if image not in pool.distractors]
        # A pool with more targets than there are images takes them again, under a key of its own.
        for number in range(10 * len(members)):
            again = replace(pool, key=f"{pool.key}/{number // len(allowed)}")
            more.append(replace(members[0], id=str(len(more)), image=allowed[number % len(allowed)], mention=again))
    return timed(decode, system, more)[0]


def encode_images():
    for setting in (LSTM, TRANSFORMER, ON_PUZZLES):
        loaded(*setting)


def main():
    for task in (BIRDS, PUZZLES):
        ready_task(task, images=True)
    in_own_process(encode_images)
    against_plain(TRANSFORMER[0], TRANSFORMER, speed_up=10)
    with documented_variant() as folder:
        against_plain("the variant of extending.md", (folder, BIRDS), speed_up=4)
    seconds = against_plain(LSTM[0], LSTM, speed_up=None)

    (alone, _), _ = in_own_process(best_run, *LSTM, 1)
    with busy_core():
        (beside, _), _ = in_own_process(best_run, *LSTM)
    report(f"beside a busy process: {beside:.1f} s, over {alone:.1f} s on one thread", beside / alone, "×", under=1.3)
    tenfold_seconds, tenfold_gigabytes = in_own_process(run_tenfold)
    report("time at ten times the items", tenfold_seconds / seconds, "×", under=10)
    report("peak memory at ten times the items", tenfold_gigabytes, "GB", under=3)
    across_pools()


def against_plain(title, setting, speed_up):
    """They take turns, twice, since a shared machine's speed drifts."""
    seconds, plain_seconds, plain, firsts = 0, 0, {}, (0, PLAIN_STRIDE // 2)
    for first in firsts:
        (whole, fast), gigabytes = in_own_process(run, *setting)
        (part, texts), _ = in_own_process(run, *setting, "plain", first, PLAIN_STRIDE)
        seconds, plain_seconds, plain = seconds + whole / len(firsts), plain_seconds + part, plain | texts
    report(f"{title}: fast, all {len(fast):,} items", seconds, "s")
    report(f"plain, {len(plain):,} of them", plain_seconds, "s")
    report("items a second, fast over plain", len(fast) / seconds * plain_seconds / len(plain), "×", at_least=speed_up)
    report_rest(setting, seconds, gigabytes, fast, plain)
    return seconds


def across_pools():
    (seconds, together), gigabytes = in_own_process(best_run, *ON_PUZZLES)
    # Threads that take such small jobs wait for Python's lock, so the baseline gets the better of both ways.
    runs = [in_own_process(best_run, *ON_PUZZLES, threads, 1)[0] for threads in (0, 1)]
    apart_seconds, apart = min(runs, key=lambda run: run[0])
    what = f"the puzzles: {apart_seconds:.1f} s a pool at a time, over {seconds:.2f} s across pools"
    report(what, apart_seconds / seconds, "×", at_least=5)
    report_rest(ON_PUZZLES, seconds, gigabytes, together, apart)


def report_rest(setting, seconds, gigabytes, found, expected):
    identical = 100 * sum(found[item] == expected[item] for item in expected) / len(expected)
    report("identical captions", identical, "%", at_least=99.5)
    report("peak memory", gigabytes, "GB", under=4 if setting == TRANSFORMER else 3)
    report_share(in_own_process(operations, *setting)[0], seconds)
