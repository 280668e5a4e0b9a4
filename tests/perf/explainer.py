"""ExMore's decoding against the released code's way, and the memory of its training."""

import torch

from isicbench import MissingResource
from isicbench.running.launch import launch
from isicbench_systems.muse.exmore import MAX_TOKENS
from isicbench_systems.muse.model import Example
from perf.measure import in_own_process, ready_task, report, timed
from perf.products import operations_of, report_share

SLOW_STRIDE = 8  # one post at a time shares nothing, so a sample gives its time per post


def exmore():
    return launch("exmore", "muse", "cpu", "auto", 0, {})


def train_on_the_longest_posts():
    """Training's memory peaks on its longest batch, once the optimiser has its moments."""
    launched = exmore()
    system = launched.system
    model = system.build({}).to(system.device).train()
    posts = launched.task.split("train").posts.values()
    examples = [Example(post.caption, torch.zeros(49, system.grid_channels), "", post.explanation) for post in posts]
    longest = sorted(examples, key=model.length)[-system.settings.batch_size :]
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    for _ in range(2):
        loss = model.loss(longest)[0]
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


def loaded():
    launched = exmore()
    items = launched.task.split("val").items(["caption", "image"])
    launched.system.load(items)
    return launched.system, items


def decode_val():
    system, items = loaded()
    system.predict(items)


def main():
    ready_task("muse", images=True)
    report(
        "peak memory of training, on the longest posts", in_own_process(train_on_the_longest_posts)[1], "GB", under=8
    )
    if not exmore().system.is_trained():
        raise MissingResource(
            "decoding is timed on trained weights. Run `isicbench train --system exmore --task muse`."
        )
    system, items = loaded()
    system.predict(items[:1])
    fast_seconds, fast = timed(system.predict, items)
    operations = operations_of(system.predict, items)
    system.model.pad_captions_to = MAX_TOKENS
    slow_seconds, slow = timed(lambda: [system.predict([item])[0] for item in items[::SLOW_STRIDE]])
    report(f"batched, all {len(fast)} val posts", fast_seconds, "s")
    report(f"one at a time and padded, {len(slow)} of them", slow_seconds, "s")
    report(
        "posts a second, batched over padded", len(fast) / fast_seconds / (len(slow) / slow_seconds), "×", at_least=4
    )
    same = sum(one == other for one, other in zip(fast[::SLOW_STRIDE], slow, strict=True))
    report("identical explanations", 100 * same / len(slow), "%", at_least=100)
    report("peak memory of decoding", in_own_process(decode_val)[1], "GB", under=4)
    report_share(operations, fast_seconds)
