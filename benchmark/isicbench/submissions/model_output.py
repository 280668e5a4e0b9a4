"""Taking the answer out of a model's raw output. Every text passes through here before a metric reads it."""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from isicbench.support import console

_TAG = "(?:seed:)?(?:think|thinking|thought|reasoning)"
_REASONING_START = re.compile(
    rf"<{_TAG}>|\[THINK\]|◁think▷|<\|channel>|<\|channel\|>analysis|<\|(?:begin_of_thought|START_THINKING)\|>"
    r"|<unused94>",
    re.I,
)
_REASONING_END = re.compile(
    rf"</{_TAG}>|\[/THINK\]|◁/think▷|<channel\|>|<\|channel\|>final<\|message\|>|assistantfinal"
    r"|<\|(?:end_of_thought|END_THINKING)\|>|<unused95>|\n\.\.\.done thinking\.\n",
    re.I,
)
_SPECIAL_TOKEN = re.compile(
    r"</?s>|<(?:pad|eos|bos|start|end|turn\||end_of_\w{1,20})>|<[|｜][\w▁]{1,30}[|｜]>|\[(?:CLS|SEP|PAD)\]"
    r"|\A<start_of_turn>model\n"
)
_USER_TURN = re.compile(r"\b(?:USER|User):|\[INST\]|### Instruction:|(?:^|>)user(?:\n|<)|<\|user\|>", re.MULTILINE)
_ASSISTANT_TURN = re.compile(
    r"\b(?:ASSISTANT|Assistant):|\[/INST\]|### Response:|<\|assistant\|>|(?<! )assistant\n\n"
    r"|(?:^|(?<=>))(?:assistant|model)(?:\n|(?=<))",
    re.MULTILINE,
)
# A model may also answer first, and then go on with a dialogue of its own.
_PROMPT_START = re.compile(
    r"(?:\s|<[^<>\s]{1,30}>)*?(?:USER:|User:|\[INST\]|### Instruction:|(?:user|system)[\n<]|<\|(?:user|system)\|>"
    r"|A chat between|Below is an instruction)"
)
_ANSWER_TAG = re.compile("</?(?:answer|conclusion)>", re.IGNORECASE)
_BOX = re.compile(r"<\|(?:begin|end)_of_box\|>")  # it may hold one word of a sentence
_WRAPPED = re.compile(r"```(?:\w*\n)?((?:(?!```).)*+)```|\$*\\boxed\{(?:\\text\{([^{}]*)\}|([^{}]*))\}\$*", re.DOTALL)
# Other keys, such as "wing color", are a part of what the text says.
_ANSWER_KEY = re.compile(
    r"(?:.*[ _])?(?:answer|explanation|caption|text|response|output|prediction|description|irony)", re.IGNORECASE
)
_REASONING_KEY = re.compile(_TAG + "s?", re.IGNORECASE)
_LEFTOVERS = {
    "hold a model's reasoning or several answers, going by `{}`. Keep only the answer": re.compile(
        f"{_REASONING_START.pattern}|{_ANSWER_TAG.pattern}", re.IGNORECASE
    ),
    "hold special tokens, such as `{}`. Decode only the new tokens, with skip_special_tokens=True": re.compile(
        rf"{_SPECIAL_TOKEN.pattern}|[Ġ▁]\w{{1,20}} ?[Ġ▁]"
    ),
    "repeat the prompt, going by `{}`. Decode only the new tokens": _ASSISTANT_TURN,
    "are JSON or a list with no single answer, starting with `{}`. Keep only the answer": re.compile(
        r"""\A\s*(?:```\w*\s*)?[\[{][\s\[{]*["'][^\n]{0,20}"""
    ),
    "are an API's error message, such as `{}`. Ask for those items again": re.compile(
        r"(?i)^\W{0,3}(failed to (obtain|get|generate) (an? )?(answer|response)|(api )?error( code)? ?[:\]]"
        r"|[\w.]{0,40}(ratelimit|apiconnection|timeout|badrequest)error)"
    ),
}
_ANY_MARK = re.compile(r"[<\[{◁Ġ▁`:]|assistant|model\n|done thinking")
_MOST_LAYERS = 8


def answer_in(output: str, prompt: str = "") -> str:
    """Return the answer without reasoning, an echoed prompt, special tokens and wrappers.

    Whatever has more than one reading stays, and a text with none of these is returned unchanged.
    """
    # A prompt such as "the wing is" starts the answer's own sentence.
    if re.search(r"[.?:\n]", prompt) and output.startswith(prompt) and output != prompt:
        output = output.removeprefix(prompt).strip()
    for _ in range(_MOST_LAYERS if _ANY_MARK.search(output) else 0):
        before = output
        for step in (_with_spaces, _without_reasoning, _without_prompt, _without_tags, _unwrapped):
            if (result := step(output)) != output:
                output = result.strip()
        if output == before:
            break
    return output


def note_changes(label: str, changed: int, total: int) -> None:
    if changed:
        what = "reasoning, a prompt, special tokens or a wrapper"
        console.note(f"{label}: took the answer out of {changed:,} of {total:,} texts, which held {what}.")


def leftovers(answers: Iterable[str]) -> Iterator[str]:
    """Yield a warning for each kind of thing that `answer_in` had to leave in."""
    counts = Counter(answers)
    for cause, pattern in _LEFTOVERS.items():
        if found := {text: match for text in counts if (match := pattern.search(text))}:
            count, example = sum(counts[text] for text in found), next(iter(found.values()))[0].strip()
            yield f"{count:,} of {counts.total():,} texts {cause.format(example)}; they are scored as written."


def _with_spaces(text: str) -> str:
    """Decode tokens that were joined with their tokeniser's marks for a space."""
    if " " in text:
        return text
    if "Ġ" in text[1:]:  # at the start of a word, it is a Maltese letter
        from tokenizers.decoders import ByteLevel

        return str(ByteLevel().decode([text]))
    return text.replace("▁", " ")


def _without_reasoning(text: str) -> str:
    """Remove a block of reasoning. Its end may stand alone, and a block with no end has no answer."""
    start, ends = _REASONING_START.search(text), list(_REASONING_END.finditer(text))
    before = text[: start.start()] if start else ""
    if ends:
        after = text[ends[-1].end() :]
        return after if _SPECIAL_TOKEN.sub("", after).strip() else before
    return "" if start and not before.strip() else text


def _without_prompt(text: str) -> str:
    *prompts, reply = _ASSISTANT_TURN.split(text)
    is_echo = len(prompts) == 1 and _PROMPT_START.match(text) and _USER_TURN.search(prompts[0])
    return reply if is_echo and not _USER_TURN.search(reply) else text


def _without_tags(text: str) -> str:
    text = _BOX.sub("", text)
    _, *tagged = _ANSWER_TAG.split(text)
    if tagged and "</" not in _ANSWER_TAG.findall(text)[0] and not _SPECIAL_TOKEN.sub("", "".join(tagged[1:])).strip():
        return tagged[0]
    between = [part for part in _SPECIAL_TOKEN.split(text) if part.strip()]
    return "".join(between) if len(between) < 2 and _SPECIAL_TOKEN.search(text) else text


def _unwrapped(text: str) -> str:
    if wrapped := _WRAPPED.fullmatch(text.strip()):
        return "".join(filter(None, wrapped.groups()))
    value = _literal(text.strip())
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, dict):
        texts = {str(key): one for key, one in value.items() if isinstance(one, str | list | dict)}
        keys = [key for key in texts if not _REASONING_KEY.fullmatch(key)]
        value = texts[keys[0]] if len(keys) == 1 and _ANSWER_KEY.fullmatch(keys[0]) else None
    return value if isinstance(value, str) else text


def _literal(text: str) -> Any:
    """Return the list or object that the text spells in JSON or Python, or None. Nothing is evaluated."""
    for parse in (json.loads, ast.literal_eval) if text.startswith(("[", "{")) else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return parse(text)
    return None
