"""The errors that users see."""

import difflib
from collections.abc import Iterable

USER_ERROR_EXIT = 2
TRANSIENT_ERROR_EXIT = 75  # EX_TEMPFAIL


class MunseoError(Exception):
    """A mistake that the user can fix. The command line prints it without a traceback."""

    exit_code = USER_ERROR_EXIT

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause} {remedy}".strip())


class TransientError(MunseoError):
    """A fault that may pass by itself, such as a server that is down. Scheduled runs retry it."""

    exit_code = TRANSIENT_ERROR_EXIT


def suggest(name: str, choices: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest choice, or else all of them."""
    known = [str(choice) for choice in choices]
    near = difflib.get_close_matches(str(name), known, n=1, cutoff=0.6)
    if near:
        return f"Did you mean '{near[0]}'?"
    return f"Choose from: {', '.join(known)}." if known else "None is defined yet."
