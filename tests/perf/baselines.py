"""From a wheel: a table of a file that is already scored, beside stored baselines."""

import contextlib
import subprocess
import sys

from helpers import install
from perf.measure import ROOT, cold_home, ready_task, report, timed

BASELINES = ("bart_context", "exmore", "transformer")
MODEL_LIBRARIES = {"torch", "transformers", "spacy"}


def main():
    ready_task("muse")
    with cold_home("data", "resources") as home, contextlib.chdir(home):
        install("wheel")
        mine = ROOT / "submissions/points/muse/strong_model.jsonl"

        def table(*arguments, options=()):
            command = ["env/bin/python", "-I", *options, "-m", "isicbench", "table", *arguments]
            done = subprocess.run(command, capture_output=True, text=True)
            return done.stderr if not done.returncode else sys.exit(done.stderr)

        scoring, _ = timed(table, mine)
        by_name = mine, *BASELINES, "--baseline", "exmore"
        stored, _ = timed(table, *by_name)
        imported = {
            line.rpartition("|")[2].strip() for line in table(*by_name, options=["-X", "importtime"]).splitlines()
        }
    report(f"a scored file beside {len(BASELINES)} stored baselines, with paired tests", stored, "s")
    report(f"its speed over scoring that one file ({scoring:.0f} s)", scoring / stored, "×", at_least=10)
    report("model libraries that it imports", len(imported & MODEL_LIBRARIES), under=1)
