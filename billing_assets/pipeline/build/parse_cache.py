"""The folder that keeps dbt's parse of the project. dbt writes its files in place, so a full disk leaves them cut."""

import json
import shutil
from pathlib import Path

from billing_assets.core.atomic import checksum

MANIFEST, PARTIAL_PARSE = "manifest.json", "partial_parse.msgpack"
_CHECKSUMS = "checksums"


def is_whole(cache: Path) -> bool:
    try:
        return (cache / _CHECKSUMS).read_bytes() == _checksums(cache)
    except OSError:
        return False


def keep(target: Path, cache: Path) -> bool:
    """Make dbt's target folder the cache, unless dbt did not finish the manifest, which it writes last."""
    try:
        json.loads((target / MANIFEST).read_bytes())
    except (FileNotFoundError, ValueError):
        return False
    (target / _CHECKSUMS).write_bytes(_checksums(target))
    shutil.rmtree(cache, ignore_errors=True)
    target.rename(cache)
    return True


def _checksums(folder: Path) -> bytes:
    return " ".join(checksum(folder / name) for name in (MANIFEST, PARTIAL_PARSE)).encode()
