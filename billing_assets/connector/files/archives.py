"""Zip archives, in which AWS can deliver its legacy report."""

import shutil
import zipfile
import zlib
from pathlib import Path

from billing_assets.core.errors import SourceError

ZIP_START = b"PK\x03\x04"


def unzip(archive: Path, target: Path) -> None:
    """Write out the one file that an archive holds. DuckDB cannot read it in place."""
    try:
        with zipfile.ZipFile(archive) as zipped:
            if {"[Content_Types].xml", "mimetype"} & set(zipped.namelist()):
                raise SourceError("it is a workbook. Save it as CSV.")
            # The Finder adds a folder of its own to every archive.
            members = [m for m in zipped.infolist() if not m.is_dir() and not m.filename.startswith("__MACOSX/")]
            if len(members) != 1:
                raise SourceError(f"it is a zip archive of {len(members)} files, not of one. Unpack it.")
            with zipped.open(members[0]) as inside, target.open("wb") as outside:
                shutil.copyfileobj(inside, outside)
    except (zipfile.BadZipFile, EOFError, zlib.error):
        raise SourceError("it is a workbook or a zip archive that is cut off or damaged. Fetch it again.") from None
    except RuntimeError as error:  # a password, or an unusual method of compression
        raise SourceError(f"it is a zip archive that cannot be read: {error}. Unpack it.") from None
