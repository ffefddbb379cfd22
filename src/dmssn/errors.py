"""The one error that users are expected to meet."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from dmssn.wording import for_caller


class InputError(ValueError):
    """A file or argument cannot be used. The message is one line: the file, the cause, the remedy."""

    def __init__(self, message: str) -> None:
        super().__init__(for_caller(message))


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


def reachable(path: Path) -> Path:
    """The path, unless permissions hide it: `exists`, `is_file` and `is_dir` would answer as if nothing were there."""
    try:
        path.stat()
    except PermissionError as error:
        raise InputError(f"{path} cannot be reached: permission denied. Get access to its folder.") from error
    except OSError, ValueError:  # missing, or no possible name: the caller says what it wanted
        pass
    return path


def require_exists(path: Path) -> None:
    """Refuse a path that is neither a file nor a folder."""
    require(reachable(path).exists(), f"{path} does not exist. Check the path.")


def require_output(output: object, **options: object) -> None:
    """Refuse options that are about files, where none are written."""
    for name, value in options.items():
        require(output is not None or not value, f"{name}= means nothing without an output. Give one, or leave it out.")


def require_choice(name: str, value: str, choices: Collection[str]) -> None:
    """Refuse an option that is not one of its choices."""
    require(
        isinstance(value, str) and value in choices, f"Unknown {name} {value!r}. Choose from: {', '.join(choices)}."
    )
