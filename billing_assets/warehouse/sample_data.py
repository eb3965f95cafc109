"""Keeping the sample company's made-up rows apart from real ones. The two use the same names for their sources."""

from collections.abc import Collection

from billing_assets.core.errors import WarehouseError
from billing_assets.warehouse.interface import Warehouse
from billing_assets.warehouse.tables.loads import LOAD_LEDGER, SOURCE_MEMOS
from billing_assets.warehouse.tables.schema import Table

SAMPLE = Table("ops._sample", "Exists in a warehouse or backup of the sample company.", {"unused": "bool"})


class HoldsSampleError(WarehouseError):
    def __init__(self) -> None:
        super().__init__(
            "The warehouse holds the sample company, and real data cannot be mixed with the sample. "
            "Move the folder .billing away, or name another [warehouse]."
        )


def refuse_mixing(warehouse: Warehouse, existing: Collection[str], *, is_sample: bool) -> None:
    """`is_sample` is what the settings say. A warehouse without loads can serve either."""
    if is_sample == (SAMPLE.name in existing) or LOAD_LEDGER.name not in existing:
        return
    if not warehouse.query(f"select source from {warehouse.table(LOAD_LEDGER)} limit 1"):
        return
    if not is_sample:
        raise HoldsSampleError
    # Release 0.1 did not mark its samples, but they remember the files that they read.
    if not warehouse.query(f"select source from {warehouse.table(SOURCE_MEMOS)} where memo like '%.billing/sample/%'"):
        raise WarehouseError("The warehouse holds real data, and no sample can join it. Remove `demo = true`.")


def mark_sample(warehouse: Warehouse, existing: Collection[str], *, is_sample: bool) -> None:
    if is_sample and SAMPLE.name not in existing:
        warehouse.create(SAMPLE)
    elif not is_sample and SAMPLE.name in existing:
        warehouse.drop(SAMPLE.name)
