"""Score the controls of the named tasks (default: all) on test, into leaderboard/results/."""

import json
import sys

from isicbench import files, load_task, paths
from isicbench.data.catalogue import task_specs
from isicbench.scoring.controls import control_submission, score_control


def main(names: list[str]) -> None:
    for task in map(load_task, names or task_specs()):
        if not task.can_score():
            task.prepare(images=False)
        for name in task.spec.controls:
            result = score_control(control_submission(task.split("test"), name))
            path = paths.shipped(f"leaderboard/results/{task.name}/controls/{name}.json")
            files.write_bytes(path, json.dumps(result.to_json(), indent=1).encode() + b"\n")
            print(path)


if __name__ == "__main__":
    main(sys.argv[1:])
