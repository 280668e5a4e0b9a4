"""One self-contained page that shows how a speaker chose its caption."""

import math
from pathlib import Path
from typing import Any

from isicbench.running.tracing import Reasoning, Trace
from isicbench.site.rendering import STATIC, templates
from isicbench.support import outputs
from isicbench.tasks.item import Setting

MADE_BY = {"command": "explain"}  # a page is made again in a moment, so any later one may replace it


def write_explanation(
    trace: Trace | Reasoning, title: str, system: str, out: Path, setting: Setting | None = None, *, force: bool = False
) -> None:
    steps = _steps(trace) if isinstance(trace, Trace) else None
    page = templates().get_template("reasoning.html" if steps is None else "word_by_word.html")
    style = (STATIC / "site.css").read_text(encoding="utf-8")
    html = page.render(trace=trace, title=title, system=system, setting=setting, steps=steps, style=style)
    outputs.write(out, html.encode(), MADE_BY, force=force)


def _steps(trace: Trace) -> list[dict[str, Any]]:
    steps = []
    for candidates in trace.steps:
        literal = max(candidates, key=lambda candidate: candidate.literal)
        # Only differences between candidates matter, so each pull is shown against S0's own choice.
        rows = [
            {
                "word": candidate.word,
                "chosen": candidate.chosen,
                "literal_choice": candidate is literal,
                "p": 100 * math.exp(candidate.literal),
                "pulls": [
                    candidate.literal - literal.literal,
                    trace.alpha * (1 - trace.beta) * (candidate.informativeness - literal.informativeness),
                    trace.alpha * trace.beta * (candidate.entropy - literal.entropy),
                    candidate.score - literal.score,
                ],
            }
            for candidate in candidates
        ]
        said = next(candidate for candidate in candidates if candidate.chosen)
        steps.append({"word": said.word, "instead_of": None if said is literal else literal.word, "rows": rows})
    return steps
