"""`data export`: a split's inputs for a system that runs elsewhere, or its conversations for training."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from isicbench.data.pictures import Picture
from isicbench.errors import InputError, MissingResource
from isicbench.running.choosing import available_items
from isicbench.running.prompting.conversation import Messages, pictures_in
from isicbench.running.prompting.split_conversations import SplitConversations
from isicbench.submissions.submission import FORMAT, json_lines
from isicbench.support import console, files, outputs
from isicbench.tasks import Split
from isicbench.tasks.item import pictures_of
from isicbench.tasks.sealing import export_sealed

_EXPORT = {"command": "data export"}  # it holds no work, so any later export may replace it


def export_inputs(split: Split, out: Path, *, force: bool) -> None:
    outputs.write(out, json_lines(out, split.export()), _EXPORT, force=force)
    console.note(f"Wrote {console.counted(len(split), 'item')} to {out}.")
    try:
        split.task.image_files.require(split.pictures(), download=False)
        console.note(f"Its images are named relative to {split.task.image_files.path}.")
    except MissingResource as error:
        console.warn(str(error))


def export_sealed_inputs(split: Split, uses: list[str], out: Path, *, force: bool) -> None:
    outputs.check(out, _EXPORT, force=force)
    items, folder = available_items(split, uses), _image_folder(out)
    split.task.image_files.require(pictures := pictures_of(items))
    sealed = export_sealed(split, items, out.parent, folder.name)
    outputs.write(out, json_lines(out, (item.to_json() for item in sealed)), _EXPORT, force=force)
    console.note(f"Wrote {len(items):,} sealed items to {out}.")
    if pictures:
        count = console.counted(len(pictures_of(sealed)), "image")
        console.note(f"Put {count} in {folder}. The file names them by paths relative to itself.")
    header = {"isicbench": FORMAT, "system": "NAME", "uses": uses}
    console.note(f"To declare these inputs, start the predictions with the line {json.dumps(header)}")


def export_messages(split: Split, uses: Sequence[str], settings: Mapping[str, Any], out: Path, *, force: bool) -> None:
    """Write TRL's conversational format. Test gets no answers, so that nobody trains on them by accident."""
    outputs.check(out, _EXPORT, force=force)
    conversations, is_answered = SplitConversations(split, uses, settings), split.name != "test"
    by_id = {item.id: conversations.messages(item) for item in conversations.items}
    if is_answered:
        answers = {item: answer for item in by_id if (answer := split.model_answer(item))}
        if not answers:
            raise InputError(f"{split.task.name} {split.name} has no answers. Prepare it from a copy with its labels.")
        if lacking := len(by_id) - len(answers):
            console.warn(f"{lacking:,} of {len(by_id):,} items have no labelled answer, and are left out.")
        by_id = {item: [*by_id[item], {"role": "assistant", "content": answer}] for item, answer in answers.items()}

    pictures = {picture for messages in by_id.values() for picture in pictures_in(messages)}
    paths = _write_images(pictures, conversations.conversation.image_side, _image_folder(out))
    as_columns: Callable[[Messages], dict[str, Any]] = (lambda own: _with_images(own, paths)) if paths else _as_text
    records = ({"id": item, "split": split.name, **as_columns(messages)} for item, messages in by_id.items())
    outputs.write(out, json_lines(out, records), _EXPORT, force=force)
    with_answers = "with their answers" if is_answered else "without answers, since they are of test"
    console.note(f"Wrote {console.counted(len(by_id), 'conversation')} to {out}, {with_answers}.")
    if paths:
        reach = "" if out.is_absolute() else " Their paths start from this folder, so read the file from here."
        console.note(f"Put {console.counted(len(set(paths.values())), 'image')} in {_image_folder(out)}.{reach}")


def _image_folder(out: Path) -> Path:
    return out.with_name(f"{out.name.partition('.')[0]}-images")


def _write_images(pictures: set[Picture], side: int, folder: Path) -> dict[Picture, str]:
    """Write the JPEGs that an endpoint gets. They are named by content, so that exports can share a folder."""
    paths = {picture: folder / f"{files.digest([picture.digest, side])[:24]}.jpg" for picture in pictures}
    if paths:
        files.hide_from_git(folder)
    with console.progress("Writing images", len(paths)) as advance:
        for picture, path in paths.items():
            if not path.exists():
                with files.atomic(path) as scratch:
                    scratch.write_bytes(picture.jpeg(side))
            advance(1)
    return {picture: path.as_posix() for picture, path in paths.items()}


def _with_images(messages: Messages, paths: Mapping[Picture, str]) -> dict[str, Any]:
    """Every content is a list of parts, since a column of `datasets` has one type."""

    def parts(content: Any) -> list[dict[str, str]]:
        if isinstance(content, str):
            return [{"type": "text", "text": content}]
        return [{"type": "image"} if isinstance(part, Picture) else part for part in content]

    turns = [message | {"content": parts(message["content"])} for message in messages]
    return {"messages": turns, "images": [paths[picture] for picture in pictures_in(messages)]}


def _as_text(messages: Messages) -> dict[str, Any]:
    """Every content is a string, which is all that a text model's chat template takes."""

    def text(content: Any) -> str:
        return content if isinstance(content, str) else "".join(part["text"] for part in content)

    return {"messages": [message | {"content": text(message["content"])} for message in messages]}
