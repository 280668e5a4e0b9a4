"""The fast decoder against the plain one, for s1_c_h over each S0."""

import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace

import torch
from torch.utils.flop_counter import FlopCounterMode

from isicbench.running.launch import launch
from isicbench.running.runner import batches
from perf.measure import FIRST_RELEASE, first_release, in_own_process, ready_task, report, timed

TASK = "isic-cub50"
LSTM, TRANSFORMER = "s1_c_h", "s1_c_h_transformer"
PLAIN_STRIDE = 5  # the plain decoder shares nothing between items, so a sample gives its time per item
REPEATS = 3


def loaded(name, decoder="fast"):
    launched = launch(name, TASK, "cpu", "auto", 0, {"decoder": decoder})
    items = launched.task.split().items(launched.folder.manifest.uses)
    launched.system.load(items)
    return launched.system, items


def decode(system, items):
    return {item: text for texts in system.stream(batches(items)) for item, text in texts.items()}


def run(name, decoder="fast", stride=1):
    """Both decoders get pools side by side."""
    system, items = loaded(name, decoder)
    return timed(decode, system, items[::stride])


def lstm_seconds(threads=0):
    system, items = loaded(LSTM)
    torch.set_num_threads(threads or torch.get_num_threads())
    return min(timed(decode, system, items)[0] for _ in range(REPEATS))


def operations(name):
    """The floating-point operations of the fast decoder's matrix products."""
    system, items = loaded(name)
    torch.set_num_threads(1)  # the counter sees its own thread only

    def addmm(_, left, right, **__):
        return 2 * left[0] * left[1] * right[1]

    with FlopCounterMode(display=False, custom_mapping={torch.ops.aten.addmm_: addmm}) as counter:
        decode(system, items)
    return counter.get_total_flops()


def product_rate():
    """Operations a second, in large products on all threads."""
    square = torch.randn(2048, 2048)
    return 2 * 2048**3 / min(timed(torch.mm, square, square)[0] for _ in range(20))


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
    system, items = loaded(LSTM)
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
    for name in (LSTM, TRANSFORMER):
        loaded(name)


def main():
    ready_task(TASK, images=True)
    in_own_process(encode_images)
    rate = in_own_process(product_rate)[0]
    report("the machine's rate in large matrix products, in GFLOP/s", rate / 1e9)
    against_plain(TRANSFORMER, rate, speed_up=10, memory=4)
    seconds = against_plain(LSTM, rate, speed_up=None, memory=3)

    now = in_own_process(lstm_seconds)[0]
    with first_release():
        then = in_own_process(lstm_seconds)[0]
    report(f"{LSTM}: {now:.1f} s, over {then:.1f} s at {FIRST_RELEASE}", now / then, "×", under=1)
    alone = in_own_process(lstm_seconds, 1)[0]
    with busy_core():
        beside = in_own_process(lstm_seconds)[0]
    report(f"beside a busy process: {beside:.1f} s, over {alone:.1f} s on one thread", beside / alone, "×", under=1.3)
    tenfold_seconds, tenfold_gigabytes = in_own_process(run_tenfold)
    report("time at ten times the items", tenfold_seconds / seconds, "×", under=10)
    report("peak memory at ten times the items", tenfold_gigabytes, "GB", under=3)


def against_plain(name, rate, speed_up, memory):
    (seconds, fast), gigabytes = in_own_process(run, name)
    (plain_seconds, plain), _ = in_own_process(run, name, "plain", PLAIN_STRIDE)
    report(f"{name}: fast, all {len(fast):,} items", seconds, "s")
    report(f"plain, {len(plain):,} of them", plain_seconds, "s")
    report("items a second, fast over plain", len(fast) / seconds * plain_seconds / len(plain), "×", at_least=speed_up)
    identical = 100 * sum(fast[item] == plain[item] for item in plain) / len(plain)
    report("identical captions", identical, "%", at_least=99.5)
    report("peak memory", gigabytes, "GB", under=memory)
    report("share of the machine's rate", 100 * in_own_process(operations, name)[0] / seconds / rate, "%")
    return seconds
