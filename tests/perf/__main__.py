import importlib
import os
import platform
import sys

from isicbench import MissingResource
from perf import measure

BENCHMARKS = (
    "cli",
    "decoder",
    "launches",
    "isic_scoring",
    "muse_scoring",
    "baselines",
    "explainer",
    "site",
    "vlm",
    "vqa",
)

chosen = sys.argv[1:] or BENCHMARKS
if unknown := set(chosen) - set(BENCHMARKS):
    sys.exit(f"Unknown benchmark {', '.join(unknown)}. Choose from: {', '.join(BENCHMARKS)}.")
print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
for name in chosen:
    print(f"\n{name}", flush=True)
    try:
        importlib.import_module(f"perf.{name}").main()
    except MissingResource as error:
        print(f"  not run: {error}")
sys.exit(f"\nMissed: {'; '.join(measure.missed)}" if measure.missed else 0)
