"""Breaking text into lines by the room that it takes in a terminal, where 日 is two columns wide."""

import re

from rich.cells import cell_len, chop_cells

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_PARTS_OF_A_NAME = re.compile(r"[^/_@:]*[/_@:]|[^/_@:]+")


def printable(text: str) -> str:
    """The text without control characters, so that a resource's name cannot send the terminal commands."""
    return _CONTROL_CHARACTERS.sub(" ", text)


def wrap(text: str, width: int, indent: str = "") -> list[str]:
    """Lines after the first are indented. Only a word that no line can hold is broken, at a slash if it has one."""
    if "\n" in text:
        return [line for part in text.split("\n") for line in wrap(part, width, indent)]
    if cell_len(text) <= width:
        return [text]
    lines, room = [""], max(width - len(indent), 2)
    for word in text.split():
        parts = [word] if cell_len(word) <= room else _PARTS_OF_A_NAME.findall(word)
        space = " " if lines[-1] else ""
        for piece in (piece for part in parts for piece in chop_cells(part, room)):
            if lines[-1] and cell_len(f"{lines[-1]}{space}{piece}") > width:
                lines.append(indent + piece)
            else:
                lines[-1] += space + piece
            space = ""
    return lines
