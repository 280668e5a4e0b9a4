"""What a prompted model is asked. It holds the declared inputs, and never an id or a file's name."""

import re

from isicbench.errors import InputError
from isicbench.tasks import Item

_DEFAULTS = {
    "caption": (
        "This image was posted with a sarcastic caption: {caption}\n"
        "In one short sentence, explain what the author really means."
    ),
    "question": "{question} Answer with one short sentence that describes the image.",
}
DESCRIBE = "Describe the image in one short sentence."


def default_template(item: Item) -> str:
    return next((_DEFAULTS[name] for name, text in _words(item).items() if text is not None), DESCRIBE)


def prompt_for(item: Item, template: str) -> str:
    """`template` with `{caption}` or `{question}` filled in."""

    def filled(match: re.Match[str]) -> str:
        if (text := _words(item)[match[1]]) is None:
            raise InputError(f"The prompt has {match[0]}, which this task and the system's `uses` do not give.")
        return text

    return re.sub(r"\{(caption|question)\}", filled, template)


def _words(item: Item) -> dict[str, str | None]:
    inputs = item.to_json()
    return {"caption": inputs.get("caption"), "question": inputs.get("issue") and as_question(inputs["issue"])}


def as_question(issue: str) -> str:
    """`has_wing_color` is asked as "What is the bird's wing color?"."""
    if " " in issue or issue.endswith("?"):
        return issue
    owner = "bird" if issue.startswith("has_") else "object"
    return f"What is the {owner}'s {issue.removeprefix('has_').replace('_', ' ')}?"
