"""What a model's raw output holds beside its answer. Texts are scored as written, so these only warn."""

import re
from collections.abc import Iterator, Mapping

from isicbench.submissions.records import shorten

_CAUSES = {
    "hold a model's reasoning, such as `{}`. Keep only what follows it": re.compile(
        r"</?(think|thinking|thought|reasoning)>|\[/?THINK\]|<\|channel\|>analysis|◁/?think▷|</?answer>"
    ),
    "hold special tokens, such as `{}`. Decode with skip_special_tokens=True": re.compile(
        r"</?s>|<(pad|eos|bos|end_of_\w{1,20})>|<\|\w{1,30}\|>|\[(CLS|SEP|PAD)\]"
    ),
    "repeat the prompt, going by `{}`. Decode only the new tokens": re.compile(
        r"\b(USER|ASSISTANT):|(?m:^)(Assistant:|(assistant|model)\n)|\[/INST\]|### (Instruction|Response):"
    ),
    "are an API's error message, such as `{}`. Ask for those items again": re.compile(
        r"(?i)^\W{0,3}(failed to (obtain|get|generate) (an? )?(answer|response)|(api )?error( code)? ?[:\]]"
        r"|[\w.]{0,40}(ratelimit|apiconnection|timeout|badrequest)error)"
    ),
}


def artefact_warnings(texts: Mapping[str, str]) -> Iterator[str]:
    distinct = dict.fromkeys(texts.values())
    for cause, pattern in _CAUSES.items():
        if found := {text: match for text in distinct if (match := pattern.search(text))}:
            count, example = sum(text in found for text in texts.values()), next(iter(found.values()))[0]
            yield f"{count:,} of {len(texts):,} texts {cause.format(shorten(example))}; they are scored as written."
