"""Which stream a file belongs to: its path, with `*` for whatever changes from one delivery to the next."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import date

_WORD = re.compile(r"([^\W_]+)")
_SUFFIX = re.compile(r"(?i)\.(csv|tsv|jsonl?|ndjson|parquet)(\.gz|\.zip)?$")
_MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?"
)
_LABELLED_NUMBER = re.compile(r"\d*(\D{3,}?)\d*")
# A shard's letter, hexadecimal, an id without vowels, or a month.
_NO_NAME = re.compile(rf"(?i).|a[a-z]|[0-9a-f]{{4,}}|[b-df-hj-np-tv-xz]{{5,}}|{_MONTH}")
_NUMBER = re.compile(r"\d+")
_STARS = re.compile(r"\*([\W_]*\*)+")


def stream_names(reached: Mapping[str, Collection[date]]) -> dict[str, str]:
    """By file, given the days on which each has ended. A word that came with only one such day names nothing."""
    parts = {file: _WORD.split(_SUFFIX.sub("", file)) for file in reached}
    labels = {word: _label(word) for word in {word for split in parts.values() for word in split[1::2]}}
    days: dict[str, set[date]] = defaultdict(set)
    for file, split in parts.items():
        for word in split[1::2]:
            days[labels[word]].update(reached[file])
    shown = {
        word: _NUMBER.sub("*", word) if label != "*" and len(days[label]) > 1 else "*" for word, label in labels.items()
    }
    return {file: _STARS.sub("*", "".join(shown.get(part, part) for part in split)) for file, split in parts.items()}


def _label(word: str) -> str:
    """The word without the numbers around it, or `*`."""
    label = word
    if not word.isalpha():
        label = found[1] if (found := _LABELLED_NUMBER.fullmatch(word)) else "*"
    return "*" if _NO_NAME.fullmatch(word) or _NO_NAME.fullmatch(label) else label
