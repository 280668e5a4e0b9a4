"""Store what this CPU computes in float32 as the outcomes that `isicbench selftest` expects.

Run it after changing a case or a model on purpose, on a machine where `isicbench check` passes.
"""

import json
import sys

from isicbench.selftest import checks

stored = json.loads(checks.EXPECTED.read_bytes()) if checks.EXPECTED.exists() else {}
for profile in sys.argv[1:] or ("cpu", "paper"):
    with checks.prepared("cpu", profile) as setup:
        stored[profile] = {case.name: checks.compute(case, setup) for case in checks.all_cases()}

# A line per case, so that a diff shows which have changed.
lines = {
    profile: ",\n".join(f"{json.dumps(name)}: {json.dumps(outcome)}" for name, outcome in cases.items())
    for profile, cases in stored.items()
}
checks.EXPECTED.write_text("{" + ",\n".join(f'"{profile}": {{\n{text}\n}}' for profile, text in lines.items()) + "}\n")
