"""The fast decoder against the plain one, for s1_c_h."""

from dataclasses import replace

from isicbench.running.launch import launch
from isicbench.running.runner import batches
from perf.measure import in_own_process, ready_task, report, timed

TASK = "isic-cub50"
PLAIN_STRIDE = 5  # the plain decoder shares nothing between items, so a sample gives its time per item


def loaded(decoder):
    launched = launch("s1_c_h", TASK, "cpu", "auto", 0, {"decoder": decoder})
    items = launched.task.split().items(launched.folder.manifest.uses)
    launched.system.load(items)
    return launched.system, items


def decode(system, items):
    return {item.id: text for batch in batches(items) for item, text in zip(batch, system.predict(batch), strict=True)}


def run(decoder, stride):
    system, items = loaded(decoder)
    return timed(decode, system, items[::stride])


def run_tenfold():
    """Each pool gets ten times its targets: other images of the split, so that no caption comes for free."""
    system, items = loaded("fast")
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
    loaded("fast")


def main():
    ready_task(TASK, images=True)
    in_own_process(encode_images)
    (fast_seconds, fast), gigabytes = in_own_process(run, "fast", 1)
    (plain_seconds, plain), _ = in_own_process(run, "plain", PLAIN_STRIDE)
    tenfold_seconds, tenfold_gigabytes = in_own_process(run_tenfold)
    fast_rate, plain_rate = len(fast) / fast_seconds, len(plain) / plain_seconds
    report(f"fast, all {len(fast):,} items", fast_seconds, "s")
    report(f"plain, {len(plain):,} of them", plain_seconds, "s")
    report("items a second, fast over plain", fast_rate / plain_rate, "×", at_least=25)
    report(
        "identical captions", 100 * sum(fast[item] == plain[item] for item in plain) / len(plain), "%", at_least=99.5
    )
    report("peak memory", gigabytes, "GB", under=3)
    report("time at ten times the items", tenfold_seconds / fast_seconds, "×", under=10)
    report("peak memory at ten times the items", tenfold_gigabytes, "GB", under=3)
