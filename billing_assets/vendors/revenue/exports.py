"""Finding the exports of revenue, and reading a file, a workbook or a table as the same typed columns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from billing_assets.connector.files.columns import Column, folded
from billing_assets.connector.files.listing import DATA_SUFFIXES, DataFile, find_files, no_files
from billing_assets.connector.files.reader import FileReader
from billing_assets.connector.files.workbook import tabs_as_csv
from billing_assets.connector.source import FetchContext
from billing_assets.core.errors import SourceError
from billing_assets.vendors.revenue.options import Origin, RevenueOptions

_SUFFIXES = (*DATA_SUFFIXES, ".xlsx")
REFUNDS = " (refunds)"


@dataclass(frozen=True)
class Export:
    file: DataFile
    origin: Origin
    holds_refunds: bool

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def label(self) -> str:
        """One file can be read twice: for its payments, and for what was refunded of them."""
        return self.name + REFUNDS if self.holds_refunds else self.name

    @property
    def setting(self) -> str:
        return "revenue.refunds" if self.holds_refunds else "revenue"


def find_exports(options: RevenueOptions, context: FetchContext, *, may_be_gone: bool) -> list[Export]:
    """Files that were loaded may be tidied away, and there need be no refunds yet."""
    refunds = (
        [Export(file, options.refunds, True) for file in _files(options.refunds, context)] if options.refunds else []
    )
    files = _files(options, context)
    if not files and not may_be_gone:
        raise no_files(context.settings, str(options.path))
    # Where refunds lie in a folder below the invoices, they are not invoices too.
    of_refunds = {each.name for each in refunds if each.origin.path != options.path}
    return [*(Export(file, options, False) for file in files if file.name not in of_refunds), *refunds]


def _files(origin: Origin, context: FetchContext) -> list[DataFile]:
    if origin.path:
        return find_files(context, origin.path, _SUFFIXES)
    from billing_assets.vendors.revenue.from_table import table_as_file  # only a table needs Google's libraries

    return [table_as_file(origin, context)]


def typed_rows(reader: FileReader, context: FetchContext, export: Export) -> str:
    """A query for every column's key, `file_row`, and the amount as it is `written`, with any sign of a currency."""
    columns = export.origin.columns.wanted()
    if export.origin.table:
        columns = {key: replace(column, name=key) for key, column in columns.items()}
    columns["written"] = replace(columns["amount"], kind="string", required=False)
    what = f"an export as [{export.setting}.columns] describes it"
    is_workbook = export.name.lower().endswith(".xlsx")
    return reader.read(_tab(reader, context, export.file, columns) if is_workbook else export.file, columns, what)


def _tab(reader: FileReader, context: FetchContext, book: DataFile, columns: Mapping[str, Column]) -> DataFile:
    """The one tab with the columns. A second is more likely a copy or a summary than further invoices."""
    try:
        paths = tabs_as_csv(book.path, context.scratch)
    except SourceError as error:
        raise SourceError(f"{book.name}: {error}") from None
    tabs = [replace(book, name=f"{book.name}, tab {tab}", fetch=path.absolute) for tab, path in paths.items()]
    tabs = [tab for tab in tabs if tab.path.read_bytes().strip(b";\r\n")]
    needed = {folded(column.name) for column in columns.values() if column.required}
    fitting = [tab for tab in tabs if needed <= set(map(folded, reader.names(tab, columns)))]
    if len(fitting) > 1:
        raise SourceError(f"{fitting[0].name} and {fitting[1].name} both hold invoices. Keep them on one tab.")
    if not tabs:
        raise SourceError(f"{book.name}: it is empty.")
    return (fitting or tabs)[0]
