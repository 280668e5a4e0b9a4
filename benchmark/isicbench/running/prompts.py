"""Filling in a prompt's template."""

import re

from isicbench.errors import InputError
from isicbench.tasks import Item


def prompt_for(item: Item, template: str) -> str:
    """`template` with the item's fields filled in. Braces around anything but a word stay, as in JSON."""
    fields = item.prompt_fields()

    def filled(match: re.Match[str]) -> str:
        if match[1] not in fields:
            if template[: match.start()].endswith("{") and template.startswith("}", match.end()):
                return match[1]
            offered = ", ".join(f"{{{name}}}" for name, text in fields.items() if text is not None) or "none"
            raise InputError(
                f"The prompt has {match[0]}, which is no field. This task and the system's `uses` give: {offered}. "
                f"To send the braces themselves, write {{{match[0]}}}."
            )
        if (text := fields[match[1]]) is None:
            raise InputError(f"The prompt has {match[0]}, which this task and the system's `uses` do not give.")
        return text

    return re.sub(r"\{(\w+)\}", filled, template)
