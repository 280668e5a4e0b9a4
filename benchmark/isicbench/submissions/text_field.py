"""Which field of a file holds the predictions. It is chosen once for the file, or the file is refused."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from isicbench.submissions.field_paths import Columns
from isicbench.submissions.ids import Ids
from isicbench.submissions.records import ParsedFile
from isicbench.support import console

# These match the last name in a field's path, in lower case and with spaces between its words.
_PREDICTED = r"pred(ict(ed|ions?)?|s)?|gen(erat(ed|ions?))?|hyp(s|othes[ie]s)?"
_GENERATED = rf"{_PREDICTED}|outputs?|resp(onse)?s?|completions?|reply|results?"
_WRITTEN = rf"{_GENERATED}|answers?|explanations?"
_USUAL = rf"{_WRITTEN}|texts?|captions?|content|parts"
_INPUT_OR_GOLD = (
    "prompts?|questions?|query|inputs?|instructions?|ocr|gold|gts?|truth|ref(erence)?s?|targets?|labels?|expected"
)
_REASONING = "reasoning|think(ing)?|thoughts?"
_WORDS = re.compile(r"[^\W\d_]\W*\s\W*[^\W\d_]|[^\x00-\x7f]")
_IMAGE_FILE = re.compile(r"\.(jpe?g|png|webp)\Z", re.IGNORECASE)
EXMORE_COLUMNS = ["1", "2", "3", "4"]  # ExMore's table has no header: id, caption, reference and prediction
NEARLY_ALL = 0.9
SHORTEST_QUOTED = 8  # characters; a shorter text may be inside another by chance


class Known(NamedTuple):
    """An item's texts, as `plain` gives them."""

    inputs: set[str]
    references: set[str]
    answers: set[str]  # to its question, if it asks one. A good model gives these too, so they are no sign of gold


def choose_text_field(parsed: ParsedFile, columns: Columns, ids: Ids) -> str:
    others = {path: values for path, values in columns.items() if path not in ids.paths}
    if len(others) == 1 and not _is_named_as_no_prediction(only := next(iter(others))):
        return only
    known = known_texts(ids)
    for path, values in others.items():
        # Where a task asks for sentences, single words under that name are classes.
        if path.strip().lower() == "prediction" and (_has_words(values) or any(own.answers for own in known.values())):
            return path
    if parsed.header and "text" in others and "prediction" not in others:
        return "text"

    texts = _text_fields(others, known)
    if len(texts) == 1 and has_usual_name(texts[0]) and not _is_named_as_no_prediction(texts[0]):
        return texts[0]
    rest = [path for path in texts if not _holds_inputs_or_gold(path, others, known)]
    if len(texts) == len(rest) == 1:
        return rest[0]
    rest = [path for path in rest if has_usual_name(path) or not _is_a_detail_of_the_run(others[path])]
    usual = [path for path in rest if has_usual_name(path)]
    is_exmore = list(columns) == EXMORE_COLUMNS and texts == ["2", "3", "4"] and rest == ["4"]
    is_plain_text = len(usual) == 1 and _name(usual[0]) == "text" and not _may_be_a_prompt(others[usual[0]], known)
    if is_plain_text or (len(rest) == 1 and (usual or is_exmore)):
        console.note(f"{parsed.label}: the predictions are in `{(usual or rest)[0]}`.")
        return (usual or rest)[0]
    cause = "the predictions could be in several fields" if rest[1:] else "no field is clearly the predictions"
    shown = {path: others[path] for path in dict.fromkeys([*rest, *texts]) or others}
    raise parsed.refusal(None, f"{cause}. Add the option for the one that is meant:{choices(shown)}")


def has_usual_name(path: str) -> bool:
    return _has(path, _USUAL)


def choices(columns: Columns) -> str:
    """Return a line for each field, with the option that picks it and a sample."""
    options = {f"--text-field {shlex.quote(path)}": _strings(values) for path, values in columns.items()}
    return "".join(f"\n  {option:<32} {console.shorten(texts[0], 70)}" for option, texts in options.items() if texts)


def known_texts(ids: Ids) -> dict[int, Known]:
    """Return the inputs and the gold of each row in the sample."""
    if not ids.join:
        return {}
    split, known = ids.join.task.split(ids.join.split), {}
    for row, item in ids.items.items():
        setting, key = split.setting(item, ""), split.answer_key(item)
        inputs = [split.source(item), *([setting.question, item.rpartition("#")[2]] if setting else [])]
        answers = [split.model_answer(item), *(key.get("values") or ())] if setting else []
        kinds = inputs, key.get("references") or split.references(item), answers
        known[row] = Known(*({plain(text) for text in texts if text} - {""} for texts in kinds))
    return known


def plain(text: Any) -> str:
    """Return the same for a text and its tokenised form."""
    return re.sub(r"[\W_]+", "", str(text).casefold())


def quotes(text: str, known: Iterable[str]) -> list[str]:
    return [one for one in known if one == text or (len(one) >= SHORTEST_QUOTED and one in text)]


def _text_fields(columns: Columns, known: Mapping[int, Known]) -> list[str]:
    """Leave out numbers, file names and labels such as "stop". Of fields with equal texts, one stands for all."""
    found: dict[tuple[str, ...], str] = {}
    clearest_first = sorted(columns, key=lambda path: [not _has(path, own) for own in (_GENERATED, _WRITTEN, _USUAL)])
    for path, values in ((path, columns[path]) for path in clearest_first):
        is_answer = re.fullmatch(_USUAL, _name(path).rpartition(" ")[2]) or any(
            plain(values[row]) in own.answers for row, own in known.items()
        )
        is_unanswered = re.fullmatch(_GENERATED, _name(path)) and all(value in (None, "") for value in values)
        if is_unanswered or (_strings(values) and (is_answer or _has_words(values))):
            found.setdefault(tuple(map(str, values)), path)
    return [path for path in columns if path in found.values()]


def _holds_inputs_or_gold(path: str, columns: Columns, known: Mapping[int, Known]) -> bool:
    if _is_named_as_no_prediction(path):
        return True
    if _has(path, _PREDICTED):
        return False
    texts = {row: plain(columns[path][row]) for row in known}
    around = Counter[str]()  # a prompt is one template around each item's own text
    for row, own in known.items():
        may_hold = own.references if _has(path, _WRITTEN) else own.references | own.inputs  # a model may copy its input
        around.update({texts[row].replace(one, "") for one in may_hold if one in texts[row]})
    is_answer_key = bool(known) and all(texts[row] in own.answers for row, own in known.items())
    if is_answer_key and not _has(path, _GENERATED) and any(_has(other, _GENERATED) for other in columns):
        return _name(path) == "answer" or not has_usual_name(path)
    return max(around.values(), default=0) > NEARLY_ALL * len(known)


def _is_named_as_no_prediction(path: str) -> bool:
    is_thinking = _has(path, _REASONING) and path.lower() != "reasoning"  # that name may hold the explanation itself
    is_error = bool(re.search(r"\berrors?\b", path, re.IGNORECASE))
    return is_thinking or is_error or (_has(path, _INPUT_OR_GOLD) and not _has(path, _PREDICTED))


def _has_words(values: Sequence[Any]) -> bool:
    return any(_WORDS.search(text) and not _IMAGE_FILE.search(text) for text in _strings(values))


def _is_a_detail_of_the_run(values: Sequence[Any]) -> bool:
    """Return whether a field is one text throughout, as a model's name is, or mostly missing, as an error is."""
    texts = _strings(values)
    return 2 * len(texts) < len(values) or (len(texts) > 2 and len(set(texts)) == 1)


def _may_be_a_prompt(values: Sequence[Any], known: Mapping[int, Known]) -> bool:
    quoting = sum(bool(quotes(plain(values[row]), own.inputs | own.references)) for row, own in known.items())
    asking = sum("?" in text for text in _strings(values))
    return 2 * quoting > len(known) or 2 * asking > len(values) or _is_a_detail_of_the_run(values)


def _strings(values: Sequence[Any]) -> list[str]:
    return [value for value in values if isinstance(value, str) and value.strip()]


def _name(path: str) -> str:
    last = next((part for part in reversed(path.split(".")) if not part.lstrip("-").isdigit()), "")
    return " ".join(re.findall("[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", last).lower()))


def _has(path: str, words: str) -> bool:
    return bool(re.search(rf"\b({words})\b", _name(path)))
