"""Controls as submissions, scored as any other."""

from collections.abc import Sequence

from isicbench.metrics import select
from isicbench.scoring.results import Result
from isicbench.scoring.scorer import score_submission
from isicbench.submissions.submission import Header, Submission
from isicbench.tasks import Split


def control_submission(split: Split, name: str) -> Submission:
    control = split.task.control(name)
    header = Header(uses=list(control.uses), description=control.description)
    return Submission(split, name, header, control.predict(split))


def score_control(submission: Submission, metrics: str | Sequence[str] = "all", device: str = "auto") -> Result:
    meaningless = submission.split.task.control(submission.system).without
    return score_submission(submission, select(submission.split, metrics, device, without=meaningless))
