"""The form in which `meaning` reads a text: without case, markup, gender or masked account names."""

import re
import unicodedata

_INVISIBLE = ("Cf", "Mn")  # format characters, and accents once they are split off
_PLAIN_SIGNS = str.maketrans("‘’ʼ“”«»–—", '\'\'\'""""--')
# Only a model that has seen MORE's references would write its mask, so it is dropped from both sides.
_ACCOUNT = re.compile(r"(?:< ?user ?>|@user\b)(?: ?'s\b)?")
_LINE_WITHOUT_A_STOP = re.compile(r"(?<=\w)[ *]*\n")
_MARKUP = re.compile(r"""[^\w.,;:!?'"$£€%&/()+=-]|_|(?<!\w)-+(?!\w)""")
_RUN_OF_STOPS = re.compile(r" ?([.,;:!?])[ .,;:!?]*(?= |$)")
_PRONOUN = re.compile(r"\b(?:s?he|they)\b(?: (is|was|has|does)(?=(?:n't)?\b)|('s)\b)?")
_PLURAL_VERBS = {"is": " are", "was": " were", "has": " have", "does": " do", "'s": "'re", None: ""}
# "her" is both "him" and "his", so all these need one form.
_OBJECT_OR_POSSESSIVE = re.compile(r"\b(?:him|his|hers?|them|theirs?)\b")
_REFLEXIVE = re.compile(r"\b(?:him|her|them)sel(?:f|ves)\b")


def plain_form(text: str) -> str:
    """One line in lower case. It is empty for a text without a word."""
    letters = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN_SIGNS)
    visible = "".join(letter for letter in letters if unicodedata.category(letter) not in _INVISIBLE)
    sentences = _LINE_WITHOUT_A_STOP.sub(". ", _ACCOUNT.sub(" ", visible).replace("\r", ""))
    line = _RUN_OF_STOPS.sub(r"\1", " ".join(_MARKUP.sub(" ", sentences).split())).strip(" .,;:!?")
    return f"{_without_gender(line)}." if re.search(r"\w", line) else ""


def _without_gender(line: str) -> str:
    line = _PRONOUN.sub(lambda found: "they" + _PLURAL_VERBS[found[1] or found[2]], line)
    return _OBJECT_OR_POSSESSIVE.sub("their", _REFLEXIVE.sub("themselves", line))
