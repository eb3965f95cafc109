"""Why one scan reads more of its table than it needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from billing_assets.analysis.query_costs.pruning import Bound, best_bound
from billing_assets.analysis.query_costs.savings import Finding, Lever, Spend
from billing_assets.analysis.query_costs.scans import Scan, shown
from billing_assets.analysis.query_costs.table_layouts import Layout
from billing_assets.core.sizes import show_bytes
from billing_assets.vendors.bigquery_jobs.table_layouts import RECENT_DAYS

_HALF = Decimal("0.5")
_NEARLY_ALL = Decimal("0.9")
_LEAST_COLUMNS = 3


@dataclass(frozen=True)
class ScanAdvice:
    scan: Scan
    layout: Layout
    spend: Spend
    share: Decimal
    """This table's estimated part of the query's bytes."""
    named_columns: frozenset[str]

    def findings(self) -> Iterator[Finding]:
        yield from filter(None, [self._partitioning(), self._star(), self._clustering()])

    def _partitioning(self) -> Finding | None:
        layout, table = self.layout, self.layout.table_id
        bound, condition = best_bound(self.scan.filters, layout.pruning_columns, layout)
        # Where a filter is required, a query that ran had one that BigQuery could use.
        if bound >= Bound.JOINED or layout.requires_partition_filter:
            return None
        column = "_PARTITIONTIME" if layout.is_by_load_time else layout.partition_column
        partitioned = f"{table} is partitioned by {'load time (_PARTITIONTIME)' if layout.is_by_load_time else column}"
        if bound is Bound.WRAPPED and condition:
            evidence = f"{partitioned}, but `{shown(condition)}` wraps that column, so every partition is read."
            change = f"Compare the bare column with constants: WHERE {column} >= <start> AND {column} < <end>"
            return self._pruned("wrapped_partition_column", evidence, change)
        if bound is Bound.SUBQUERY and condition:
            evidence = f"{partitioned}, but `{shown(condition)}` bounds it by a subquery, which does not prune."
            change = f"Work the bound out first: DECLARE bound DEFAULT (<subquery>); then filter {column} on bound."
            return self._pruned("subquery_partition_bound", evidence, change)
        times = [name for name in self._filtered() if layout.is_time(name)]
        if times and (column is None or layout.is_by_load_time or layout.is_time(column)):
            found = partitioned if column else f"{table} is not partitioned"
            evidence = f"{found}, and the query filters on {times[0]}, so all of its history is read."
            change = f"Partition by {times[0]}: {self._copy(times[0], layout.clustering_columns)}"
            change += f" Or also filter on {column}, allowing for rows that arrive late." * bool(column)
            return self._pruned("other_time_column" if column else "not_partitioned", evidence, change)
        if column is None:
            return None
        evidence = f"{partitioned}, and no filter bounds that column, so every partition is read."
        return self._pruned("no_partition_filter", evidence, f"Add WHERE {column} >= <the first value it needs>")

    def _pruned(self, kind: str, evidence: str, change: str) -> Finding:
        total, recent = self.layout.total_bytes, self.layout.recent_bytes
        if not total or recent is None:
            return self._finding(kind, evidence, change, _HALF, "It needs half of the rows; sizes by day are unknown.")
        needs = f"It needs only the newest {RECENT_DAYS} days: {show_bytes(recent)} of {show_bytes(total)}."
        return self._finding(kind, evidence, change, 1 - Decimal(recent) / total, needs)

    def _star(self) -> Finding | None:
        """Advice on SELECT *. BigQuery drops columns that an outer query ignores, so a subquery needs evidence."""
        layout, read = self.layout, self.spend.bytes_per_run * self.share
        reads_it_all = bool(layout.total_bytes and read >= layout.total_bytes * _NEARLY_ALL)
        if not (self.scan.star_reaches_result or (self.scan.has_star and reads_it_all)):
            return None
        columns, named = layout.stored_columns, sorted(self.named_columns & layout.stored_columns)
        evidence = f"SELECT * asks for every column of {layout.table_id}"
        evidence += f", and each run reads about the whole table ({show_bytes(read)})." if reads_it_all else "."
        change = "Name the columns that it needs" + (f", such as {', '.join(named)}." if named else ".")
        if not columns:
            return self._finding("select_star", evidence, change, _HALF, "It needs half of the columns' bytes.")
        needed = min(max(len(named), _LEAST_COLUMNS), len(columns))
        assumption = f"It needs {needed} of {len(columns)} columns, all of the same size."
        return self._finding("select_star", evidence, change, 1 - Decimal(needed) / len(columns), assumption)

    def _clustering(self) -> Finding | None:
        layout, order = self.layout, self.layout.clustering_columns
        if not order or best_bound(self.scan.filters, order[:1], layout)[0] is not Bound.NONE:
            return None
        filtered = self._filtered()
        later = [name for name in order if name in filtered]
        others = [name for name in filtered if name not in layout.pruning_columns and not layout.is_time(name)]
        if not (used := later or others):
            return None
        evidence = f"{layout.table_id} is clustered by {', '.join(order)}; the query filters on {', '.join(used)}"
        evidence += f" but not on {order[0]}, which comes first." if later else " and on none of those."
        better = tuple(dict.fromkeys([*used, *order]))[:4]
        change = f"Filter on {order[0]} too. Or, if most queries filter like this one, cluster by {', '.join(better)}"
        change += "." if layout.is_by_load_time else f": {self._copy(layout.partition_column, better)}"
        kind = "clustering_out_of_order" if later else "clustering_unused"
        return self._finding(kind, evidence, change, _HALF, "Clustering lets it skip half of the blocks.")

    def _filtered(self) -> list[str]:
        """The columns that are compared with a constant."""
        names = sorted(self.layout.stored_columns & self.named_columns)
        return [name for name in names if best_bound(self.scan.filters, [name], self.layout)[0] is Bound.CONSTANT]

    def _copy(self, partition_by: str | None, cluster_by: tuple[str, ...]) -> str:
        table, kind = self.layout.table_id, self.layout.column_types.get(partition_by or "")
        spelling = {"DATE": "{}", "INT64": "RANGE_BUCKET({}, <the same ranges>)"}.get(kind or "", "DATE({})")
        clauses = f" PARTITION BY {spelling.format(partition_by)}" * bool(partition_by)
        clauses += f" CLUSTER BY {', '.join(cluster_by)}" * bool(cluster_by)
        return f"CREATE TABLE `{table}_v2`{clauses} AS SELECT * FROM `{table}`;"

    def _finding(self, kind: str, evidence: str, change: str, unread: Decimal, assumption: str) -> Finding:
        if self.share < 1:
            assumption += f" This table is {self.share:.0%} of the query's bytes."
        saving = self.spend.saving_if_bytes_fall(unread * self.share)
        return Finding(kind, Lever.FEWER_BYTES, self.layout.table_id, evidence, change, saving, assumption)
