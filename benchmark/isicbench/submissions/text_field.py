"""Which field of a file holds the predictions. It is chosen once for the file, or the file is refused."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from isicbench.console import shorten
from isicbench.submissions.columns import Columns
from isicbench.submissions.ids import Ids
from isicbench.submissions.records import ParsedFile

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
NEARLY_ALL = 0.9
SHORTEST_QUOTED = 8  # characters; a shorter text may be inside another by chance


class Known(NamedTuple):
    """An item's texts, as `plain` gives them."""

    inputs: set[str]
    gold: set[str]
    is_closed: bool  # whether it asks a question, to which a model can give the very gold


def choose_text_field(parsed: ParsedFile, columns: Columns, ids: Ids) -> str:
    others = {path: values for path, values in columns.items() if path not in ids.paths}
    for path, values in others.items():
        is_class = len(others) > 1 and not any(map(str.isalpha, "".join(_strings(values))))
        if path.strip().lower() == "prediction" and not is_class:
            return path
    if parsed.header and "text" in others:
        return "text"
    if len(others) == 1:
        return next(iter(others))

    known = known_texts(ids)
    texts = _text_fields(others, known)
    rest = [path for path in texts if not _holds_inputs_or_gold(path, others[path], known)]
    if len(texts) == 1 and (rest or has_usual_name(texts[0])):
        return texts[0]
    rest = [path for path in rest if has_usual_name(path) or not _is_a_detail_of_the_run(others[path])]
    if rest and not any(_has(path, _GENERATED) for path in rest):
        rest += [path for path in texts if path not in rest and _may_be_right_answers(path, rest, known)]
    usual = [path for path in rest if has_usual_name(path)]
    # ExMore's own table has no header: id, caption, reference and prediction.
    is_exmore = list(columns) == ["1", "2", "3", "4"] and texts == ["2", "3", "4"] and rest == ["4"]
    if len(rest) == 1 and (usual or is_exmore):
        return rest[0]
    if len(usual) == 1 and _name(usual[0]) == "text" and not _may_be_a_prompt(others[usual[0]], known):
        return usual[0]
    cause = "the predictions could be in several fields" if rest[1:] else "no field is clearly the predictions"
    shown = {path: others[path] for path in dict.fromkeys([*rest, *texts]) or others}
    raise parsed.refusal(None, f"{cause}. Add the option for the one that is meant:{choices(shown)}")


def has_usual_name(path: str) -> bool:
    return _has(path, _USUAL)


def choices(columns: Columns) -> str:
    """Return a line for each field, with the option that picks it and a sample."""
    options = {f"--text-field {shlex.quote(path)}": _strings(values) for path, values in columns.items()}
    return "".join(f"\n  {option:<32} {shorten(texts[0], 70)}" for option, texts in options.items() if texts)


def known_texts(ids: Ids) -> dict[int, Known]:
    """Return the inputs and the gold of each row in the sample."""
    if not ids.join:
        return {}
    split, known = ids.join.task.split(ids.join.split), {}
    for row, item in ids.items.items():
        setting, answers = split.setting(item, ""), split.answer_key(item).values()
        inputs = [split.source(item), *([setting.question, item.rpartition("#")[2]] if setting else [])]
        gold = [split.model_answer(item), *answers, *(one for own in answers if isinstance(own, list) for one in own)]
        given, right = ({plain(text) for text in texts if text} - {""} for texts in (inputs, gold))
        known[row] = Known(given, right, is_closed=bool(setting))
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
        texts = _strings(values)
        has_words = any(_WORDS.search(text) and not _IMAGE_FILE.search(text) for text in texts)
        is_answer = re.fullmatch(_USUAL, _name(path).rpartition(" ")[2]) or any(
            plain(values[row]) in own.gold for row, own in known.items()
        )
        if texts and (has_words or is_answer):
            found.setdefault(tuple(map(str, values)), path)
    return [path for path in columns if path in found.values()]


def _holds_inputs_or_gold(path: str, values: Sequence[Any], known: Mapping[int, Known]) -> bool:
    if _has(path, _REASONING) or _has(path, _PREDICTED):
        return _has(path, _REASONING)
    around = Counter[str]()  # a prompt is one template around each item's own text
    for row, own in known.items():
        text = plain(values[row])
        may_hold = own.gold if _has(path, _WRITTEN) else own.gold | own.inputs  # a model may copy its input
        around.update({text.replace(one, "") for one in may_hold if one in text})
    return _has(path, _INPUT_OR_GOLD) or max(around.values(), default=0) > NEARLY_ALL * len(known)


def _may_be_right_answers(path: str, rest: Sequence[str], known: Mapping[int, Known]) -> bool:
    """Return whether a field that holds the gold may be the work of a model that is always right."""
    is_closed = any(own.is_closed for own in known.values())
    names = _WRITTEN if any(_has(other, "explanations?") for other in rest) else _GENERATED
    return is_closed and _has(path, names) and not _has(path, f"{_INPUT_OR_GOLD}|{_REASONING}")


def _is_a_detail_of_the_run(values: Sequence[Any]) -> bool:
    """Return whether a field is one text throughout, as a model's name is, or mostly missing, as an error is."""
    texts = _strings(values)
    return 2 * len(texts) < len(values) or (len(texts) > 2 and len(set(texts)) == 1)


def _may_be_a_prompt(values: Sequence[Any], known: Mapping[int, Known]) -> bool:
    quoting = sum(bool(quotes(plain(values[row]), own.inputs | own.gold)) for row, own in known.items())
    asking = sum("?" in text for text in _strings(values))
    return 2 * quoting > len(known) or 2 * asking > len(values) or _is_a_detail_of_the_run(values)


def _strings(values: Sequence[Any]) -> list[str]:
    return [value for value in values if isinstance(value, str) and value.strip()]


def _name(path: str) -> str:
    last = next((part for part in reversed(path.split(".")) if not part.lstrip("-").isdigit()), "")
    return " ".join(re.findall("[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", last).lower()))


def _has(path: str, words: str) -> bool:
    return bool(re.search(rf"\b({words})\b", _name(path)))
