"""The one error that users are expected to meet."""

import difflib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """A file or argument cannot be used. The message is one line: the file, the cause, the remedy."""


@contextmanager
def reading(path: Path | str, kind: str) -> Iterator[None]:
    """Turn whatever a file library raises on a bad file into an `InputError` that names the file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:160] or type(error).__name__
        raise InputError(
            f"{path} cannot be read as {kind} ({cause}). It is damaged, or in a form that dmssn does not know."
        ) from error


def require(condition: object, message: str) -> None:
    """Raise `InputError(message)` unless the condition holds."""
    if not condition:
        raise InputError(message)


def require_known(function: str, given: Collection[str], *kinds: type) -> None:
    """Refuse a keyword that is in none of these `TypedDict`s, as Python would, with the likeliest meaning."""
    known = [name for kind in kinds for name in kind.__annotations__]
    for name in set(given) - set(known):
        near = difflib.get_close_matches(name, known, 1)
        raise InputError(f"{function} has no option {name}=." + (f" Did you mean {near[0]}=?" if near else ""))


def require_choice(name: str, value: str, choices: Collection[str]) -> None:
    """Refuse an option that is not one of its choices."""
    require(
        isinstance(value, str) and value in choices, f"Unknown {name} {value!r}. Choose from: {', '.join(choices)}."
    )
