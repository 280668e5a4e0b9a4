"""What a prompted model is asked. It holds the declared inputs, and never an id or a file's name."""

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


def prompt_for(item: Item, template: str = "") -> str:
    """`template` with `{caption}` or `{question}` filled in. Without one, the task's own prompt."""
    inputs = item.to_json()
    words = {"caption": inputs.get("caption"), "question": inputs.get("issue") and as_question(inputs["issue"])}
    prompt = template or next((_DEFAULTS[name] for name, text in words.items() if text is not None), DESCRIBE)
    for name, text in words.items():
        if text is None and f"{{{name}}}" in prompt:
            raise InputError(f"The prompt has {{{name}}}, which this task and the system's `uses` do not give.")
    for name, text in words.items():
        prompt = prompt.replace(f"{{{name}}}", text) if text is not None else prompt
    return prompt


def as_question(issue: str) -> str:
    """`has_wing_color` is asked as "What is the bird's wing color?"."""
    if " " in issue or issue.endswith("?"):
        return issue
    owner = "bird" if issue.startswith("has_") else "object"
    return f"What is the {owner}'s {issue.removeprefix('has_').replace('_', ' ')}?"
