"""Why an ISIC item lost its points."""


def lost_because(*, claims: bool, on_issue: bool, right: bool, too_many: bool) -> str | None:
    """Return the first test that a caption fails: it claims something, about the issue, rightly, and no more."""
    passed = {"no claim": claims, "another part": on_issue, "wrong value": right, "too many claims": not too_many}
    return next((reason for reason, holds in passed.items() if not holds), None)
