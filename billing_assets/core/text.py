"""Outside text inside a sentence of ours."""


def one_line(text: str, limit: int | None = None) -> str:
    """A text that is too long loses its middle, since names that begin alike differ at the end."""
    line = " ".join(text.split())
    if limit is None or len(line) <= limit:
        return line
    return f"{line[: limit // 2]}…{line[-((limit - 1) // 2) :]}"
