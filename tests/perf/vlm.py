"""The systems over SmolVLM at their default settings: prompted against stock transformers, and RSA's caches."""

from collections import ChainMap

import torch
import transformers

from isicbench.running.launch import launch
from isicbench.running.prompting.conversation import pictures_in
from isicbench.running.runner import batches
from isicbench_systems.vlm.model import SMOLVLM
from perf.measure import cold_home, in_own_process, ready_task, report, timed
from perf.products import operations_of, report_share

POSTS = 32
# Of one pool, whose images the cached speaker encodes once. The other shares nothing, so one item gives its rate.
ITEMS = {True: 8, False: 1}


def prompted():
    launched = launch("vlm_prompted", "muse", "cpu", "auto", 0, {})
    warm_up, *items = launched.task.split().items(launched.uses)[: 1 + POSTS]
    launched.load(items)
    return launched.system, warm_up, items


def predict(system, items):
    texts = ChainMap(*system.stream(batches(items, system.batch_items)))  # they come in the order of their lengths
    return [texts[item.id] for item in items]


def ours():
    system, warm_up, items = prompted()
    predict(system, [warm_up])
    return timed(predict, system, items)


def operations():
    system, _, items = prompted()
    return operations_of(predict, system, items)


def one_at_a_time():
    """The stock model on the same inputs, which have one tile where the stock processor would make up to 17."""
    system, warm_up, items = prompted()
    model = transformers.AutoModelForImageTextToText.from_pretrained(SMOLVLM.verified_folder(), dtype=torch.float32)

    def answer(item):
        messages = system.messages(item)
        inputs = system.model.chat_inputs([messages], system.model.decode_images(pictures_in(messages)))
        tokens = model.generate(**inputs, do_sample=False, max_new_tokens=system.settings.max_tokens)
        return system.model.text(tokens[0, inputs["input_ids"].shape[1] :])

    answer(warm_up)
    return timed(lambda: list(map(answer, items)))


def speaker(cache):
    launched = launch("vlm_s1_c_h", "isic-shapes", "cpu", "auto", 0, {"cache": cache})
    launched.task.prepare()
    items = launched.task.split().items(launched.uses)
    items = [item for item in items if item.pool is items[0].pool][: ITEMS[cache]]
    launched.load(items)
    seconds, texts = timed(launched.system.predict, items)
    return seconds / len(items), texts[0]


def main():
    ready_task("muse", images=True)
    with cold_home("data", "verified"):
        (seconds, texts), gigabytes = in_own_process(ours)
    (stock_seconds, expected), _ = in_own_process(one_at_a_time)
    what = f"{POSTS} posts: {stock_seconds:.0f} s one at a time, over {seconds:.0f} s of vlm_prompted"
    report(what, stock_seconds / seconds, "×", at_least=2)
    report("identical texts", 100 * sum(map(str.__eq__, texts, expected)) / POSTS, "%", at_least=100)
    report("peak memory", gigabytes, "GB", under=4)
    report_share(in_own_process(operations)[0], seconds)

    ((cached, text), gigabytes), ((uncached, expected), _) = (in_own_process(speaker, cache) for cache in ITEMS)
    what = f"vlm_s1_c_h, seconds an item: {uncached:.1f} uncached over {cached:.1f} cached"
    report(what, uncached / cached, "×", at_least=5)
    report("identical captions", 100 * (text == expected), "%", at_least=100)
    report("peak memory", gigabytes, "GB", under=4)
