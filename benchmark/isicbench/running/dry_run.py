"""`run --dry-run`: what a system would get, without loading a model or sending a request."""

import json
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from isicbench.data.pictures import Picture
from isicbench.running.launch import Launched
from isicbench.running.prompting.conversation import pictures_in
from isicbench.running.prompting.prompted_system import PromptedSystem
from isicbench.support import console, files, outputs
from isicbench.tasks import Item, Split

_SHOWN = 6  # conversations on the page


def dry_run(launched: Launched, split: Split, items: Sequence[Item], out: Path | None, *, force: bool) -> str:
    """Return the first request, or else the first item. For a prompted model, also write a page of conversations.

    `out` names that page only if it ends in .html, since it may name the submission that a real run would write.
    """
    system, inputs = launched.system, list(launched.inputs(split, items).values())
    if not isinstance(system, PromptedSystem):
        console.note(f"This is the first of {len(inputs):,} items. {launched.folder.name} was not loaded.")
        return json.dumps(inputs[0].to_json(), indent=1)
    launched.give_examples()
    system.conversation.check(inputs[0])
    requests = system.by_request(inputs)
    conversations = [system.messages(own[0]) for own in requests.values()]
    images = [len(pictures_in(messages)) for messages in conversations]
    totals = (
        f"{console.counted(len(inputs), 'item')}, {console.counted(len(requests), 'request')} and "
        f"{console.counted(sum(images), 'image')}, at most {max(images):,} in a request"
    )
    new = len(requests) - system.stored_answers(list(requests))

    if not (out and out.suffix.lower() in (".html", ".htm")):
        out = Path("runs", split.task.name, "dry-runs", f"{launched.name}.{split.name}.html")
        files.hide_from_git(out.parent)  # it holds a data set's images
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.tests["picture"] = lambda part: isinstance(part, Picture)
    page = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8")).render(
        title=f"{launched.name} on {split.task.name} {split.name}",
        totals=totals,
        uses=launched.uses,
        conversations=conversations[:_SHOWN],
        side=system.conversation.image_side,
    )
    outputs.write(out.expanduser(), page.encode(errors="backslashreplace"), {"command": "run --dry-run"}, force=force)
    console.note(f"This is the first of {len(requests):,} requests; {new:,} have no stored answer. None was sent.")
    console.note(f"The run has {totals}. {out} shows what the model will see.")
    return system.request_text(inputs[0])
