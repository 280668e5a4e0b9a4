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
# Asked a question, small models reply "Black.", which names no part and so claims nothing.
_BIRDS = "Write one short sentence about the bird's {part} {aspect}. Begin it with \"The bird's {part}\"."
DESCRIBE = "Describe the image in one short sentence."


def default_template(item: Item) -> str:
    words = _words(item)
    if words["part"]:
        return _BIRDS
    return next((template for name, template in _DEFAULTS.items() if words[name] is not None), DESCRIBE)


def prompt_for(item: Item, template: str) -> str:
    """`template` with `{caption}`, `{question}` and, for birds, `{part}` and `{aspect}` filled in."""

    def filled(match: re.Match[str]) -> str:
        if (text := _words(item)[match[1]]) is None:
            raise InputError(f"The prompt has {match[0]}, which this task and the system's `uses` do not give.")
        return text

    return re.sub(r"\{(caption|question|part|aspect)\}", filled, template)


def _words(item: Item) -> dict[str, str | None]:
    inputs = item.to_json()
    issue = inputs.get("issue")
    bird = re.fullmatch(r"has_(\w+)_([a-z]+)", issue or "")
    part, aspect = (bird[1].replace("_", " "), bird[2]) if bird else (None, None)
    return {"caption": inputs.get("caption"), "question": issue and as_question(issue), "part": part, "aspect": aspect}


def as_question(issue: str) -> str:
    """`has_wing_color` is asked as "What is the bird's wing color?"."""
    if " " in issue or issue.endswith("?"):
        return issue
    owner = "bird" if issue.startswith("has_") else "object"
    return f"What is the {owner}'s {issue.removeprefix('has_').replace('_', ' ')}?"
