"""What a prompted model is asked. It holds the declared inputs, and never an id or a file's name."""

import re

from isicbench.errors import InputError
from isicbench.tasks import Item
from isicbench.tasks.base import DESCRIBE as DESCRIBE
from isicbench.tasks.isic.cub import as_question as as_question


def default_template(item: Item) -> str:
    return item.default_prompt()


def prompt_for(item: Item, template: str) -> str:
    """`template` with the item's fields filled in. Any other braces stay."""
    fields = item.prompt_fields()

    def filled(match: re.Match[str]) -> str:
        if (text := fields.get(match[1], match[0])) is None:
            raise InputError(f"The prompt has {match[0]}, which this task and the system's `uses` do not give.")
        return text

    return re.sub(r"\{(\w+)\}", filled, template)
