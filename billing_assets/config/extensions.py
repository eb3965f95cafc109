"""The files that `[extensions]` names, and importing the Python one."""

import sys
import traceback
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from types import ModuleType

from billing_assets.config.settings import Settings
from billing_assets.core.errors import ExtensionError

DBT_FOLDERS = ("models", "tests", "macros", "seeds")
_DBT_SUFFIXES = (".sql", ".yml", ".yaml", ".csv", ".md")
_MODULE = "billing_extension"


def dbt_files(settings: Settings) -> dict[str, bytes]:
    """The content of each file that dbt would read, by its path in the user's folder."""
    if not (given := settings.extensions.dbt):
        return {}
    root = settings.resolve(given)
    if not any((root / folder).is_dir() for folder in DBT_FOLDERS):
        raise ExtensionError(f"extensions.dbt: {root} is not a folder with {'/, '.join(DBT_FOLDERS)}/ or some of them.")
    found = sorted(file for folder in DBT_FOLDERS for file in (root / folder).rglob("[!.#~]*"))
    return {file.relative_to(root).as_posix(): _read(file) for file in found if file.suffix in _DBT_SUFFIXES}


def python_files(settings: Settings) -> dict[str, bytes]:
    """The user's file and the modules beside it, which it may import, by name."""
    if not (given := settings.extensions.python):
        return {}
    main = settings.resolve(given)
    return {file.name: _read(file) for file in sorted({main, *main.parent.glob("[!.#~]*.py")})}


def import_python(settings: Settings) -> ModuleType | None:
    """Runs the user's file once for each version of it."""
    if not (given := settings.extensions.python):
        return None
    file = settings.resolve(given)
    outcome = _execute(file, _read(file))
    if isinstance(outcome, str):
        raise ExtensionError(f"{given} cannot be imported: {outcome}")
    return outcome


def explain(error: BaseException, folder: Path) -> str:
    """An error of the user's code, with the last line of theirs that it passed through."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename).parent == folder]
    where = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{where}"


@cache
def _execute(file: Path, code: bytes) -> ModuleType | str:
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = str(file)
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))  # last, so that no file of the user's hides a library
    try:
        with redirect_stdout(sys.stderr):  # a stray print must not end up in a report's JSON
            exec(compile(code, file, "exec"), module.__dict__)
    except (Exception, SystemExit) as error:
        return explain(error, file.parent)
    return module


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise ExtensionError(f"extensions: {file} cannot be read: {error.strerror}.") from None
