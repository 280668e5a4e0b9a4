"""RSA over SmolVLM at its default settings, with its caches against without."""

from isicbench.running.launch import launch
from perf.measure import report, timed

# Of one pool, whose images the cached speaker encodes once. The other shares nothing, so one item gives its rate.
ITEMS = {True: 8, False: 1}


def main():
    found = []
    for cache, count in ITEMS.items():
        launched = launch("vlm_s1_c_h", "isic-shapes", "cpu", "auto", 0, {"cache": cache})
        launched.task.prepare()
        items = launched.task.split().items(launched.uses)
        items = [item for item in items if item.pool is items[0].pool][:count]
        launched.load(items)
        seconds, texts = timed(launched.system.predict, items)
        found.append((seconds / count, texts[0]))
    (cached, text), (uncached, expected) = found
    report(f"seconds an item: {uncached:.1f} uncached over {cached:.1f} cached", uncached / cached, "×", at_least=5)
    report("identical captions", 100 * (text == expected), "%", at_least=100)
