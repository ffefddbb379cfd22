"""Messages are written with the command's flags, and reach Python callers with keywords in their place."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

_SWITCHES = "empty overwrite resume split-touching trust-units"
_VALUED = (
    "band-axis bands channels codec dark device devices erode figure format from max-area method min-area model mosaic "
    "nodes pixel-size port rgb roi size split target-name target-pixel target threshold tile top train-fraction "
    "variable wavelengths white"
)
# A flag stands alone, so part of a file's name is not taken for one. A value may follow it.
_FLAG = re.compile(rf"(?<![^\s(])--({'|'.join(f'{_SWITCHES} {_VALUED}'.split())})(?![\w/-]|\.\w)( (?=\d|[A-Z]+:))?")
_in_shell = False


@contextmanager
def in_shell() -> Iterator[None]:
    """While a command runs, in all of its threads."""
    global _in_shell
    earlier, _in_shell = _in_shell, True
    try:
        yield
    finally:
        _in_shell = earlier


def _keyword(flag: re.Match[str]) -> str:
    name = "from_" if flag[1] == "from" else flag[1].replace("-", "_")
    return f"{name}=True{flag[2] or ''}" if flag[1] in _SWITCHES.split() else f"{name}="


def for_caller(message: str) -> str:
    """`--min-area` is `min_area=` outside the shell."""
    return message if _in_shell else _FLAG.sub(_keyword, message)
