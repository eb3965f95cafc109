"""Writing an export whole or not at all, and never where it would be read back as cost."""

from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from billing_assets.analysis.completeness.days import BY_APP, cost_days, list_days
from billing_assets.analysis.completeness.gaps import describe_gaps
from billing_assets.connector.files.listing import find_local_files
from billing_assets.core.days import Window
from billing_assets.core.errors import BillingError, NothingBuiltError, SettingsError
from billing_assets.core.text import counted
from billing_assets.project import Project
from billing_assets.reports.export.focus import write_focus
from billing_assets.reports.not_included import not_included
from billing_assets.reports.qualifying import SAMPLE_NOTE
from billing_assets.warehouse.interface import Reader
from billing_assets.warehouse.marks import read_marks


def save_export(project: Project, window: Window, output: Path, as_csv: bool) -> list[str]:
    """Return what to tell the user."""
    try:
        _refuse_inputs(project, output)
        with (
            TemporaryDirectory(prefix=".billing-", dir=output.parent) as folder,
            project.warehouse(will_write=False) as warehouse,
        ):
            if "billing_marts.daily_source_status" not in warehouse.existing_tables():
                raise NothingBuiltError
            _refuse_untested(warehouse, window)
            days = cost_days(warehouse, project, window, by=BY_APP)
            rows = write_focus(warehouse, window, days, project.settings.own_dimensions, Path(folder, "draft"), as_csv)
            notes = [*describe_gaps(days), *not_included(warehouse, project, window, days)]
            Path(folder, "draft").replace(output)
    except OSError as error:
        raise SettingsError(f"Cannot write {output}: {error.strerror}. Choose another --output.") from error
    except duckdb.Error as error:
        raise BillingError(f"Cannot write {output}: {error}") from error
    lines = [f"Wrote {counted(rows, 'row')} for {window} to {output}.", *notes]
    if unfinished := {day.usage_date for day in days if day.status in ("unfinished", "pending")}:
        lines.append(f"Unfinished: vendors are still adding to {list_days(unfinished)}.")
    return [*lines, SAMPLE_NOTE] if project.settings.demo else lines


def _refuse_untested(reader: Reader, window: Window) -> None:
    """A note would not do: the tool that reads the file never sees it."""
    if untested := read_marks(reader).untested_days(window):
        raise BillingError(
            f"Nothing was written: the build of {list_days(untested)} has not finished, so no test has passed those "
            "rows. Run `billing run`, or choose other days with --from and --to."
        )


def _refuse_inputs(project: Project, output: Path) -> None:
    settings, target = project.settings, output.resolve()
    if output.exists() and not output.is_file():
        raise SettingsError(f"{output} is not an ordinary file. Choose another --output.")
    if target in (settings.file.resolve(), settings.duckdb_path.resolve()):
        raise SettingsError(f"{output} holds the settings or the warehouse. Choose another --output.")
    # Only a file that exists can be put to a glob.
    is_new = not output.exists()
    if is_new:
        output.touch()
    try:
        for source in project.sources:
            pattern = getattr(source, "path", None)
            if pattern and any(file.path.resolve() == target for file in find_local_files(settings, str(pattern))):
                raise SettingsError(
                    f"The source {source.name} would read {output} as cost of its own. Choose another --output."
                )
    finally:
        if is_new:
            output.unlink()
