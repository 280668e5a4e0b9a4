from perf.measure import cold_home, command, python, report


def main():
    report("isicbench --help", min(command("--help").seconds for _ in range(5)), "s")
    check = "import sys, isicbench.cli; print(sum(name.startswith('torch') for name in sys.modules))"
    report("torch modules that it imports", int(python("-c", check).output), under=1)
    with cold_home() as home:
        run = command("run", "--system", "s1_c_h", "--task", "isic-shapes", "--out", home / "out.jsonl")
    report("make run: draw, train, decode and score, from an empty cache", run.seconds, "s")
