"""RSA over SmolVLM, with its caches against without."""

from isicbench.running.launch import launch
from perf.measure import report, timed

# Without caches every token costs a whole pass over every image, so the case is small. A larger one gains more.
SETTINGS = {"pool_size": 1, "max_tokens": 8}


def main():
    found = {}
    for cache in (True, False):
        launched = launch("vlm_s1_c_h", "isic-shapes", "cpu", "auto", 0, {**SETTINGS, "cache": cache})
        launched.task.prepare()
        items = launched.task.split().items(launched.uses)[:1]
        launched.load(items)
        found[cache] = timed(launched.system.predict, items)
    (cached, text), (uncached, expected) = found.values()
    report(f"one item, 3 images, 8 tokens: {uncached:.1f} s over {cached:.1f} s", uncached / cached, "×", at_least=5)
    report("identical captions", 100 * (text == expected), "%", at_least=100)
