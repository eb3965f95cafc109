"""Blanking out secrets in text that is about to be shown or stored."""

import json
from collections.abc import Mapping
from urllib.parse import quote

# Blanking out a shorter string would garble ordinary words and numbers, and no vendor issues one.
_SHORTEST_SECRET = 8


def redact(text: str, secrets: Mapping[str, str]) -> str:
    """Replace each secret with its name, also where JSON or a URL has escaped it."""
    # Longest first, since one may hold another.
    for name, secret in sorted(secrets.items(), key=lambda item: -len(item[1])):
        if len(secret) >= _SHORTEST_SECRET:
            escaped = json.dumps(secret)[1:-1]
            for spelling in (escaped, escaped.replace("/", r"\/"), secret, quote(secret, safe="")):
                text = text.replace(spelling, f"[{name}]")
    return text
