"""Counting exactly which charges several groups have in common."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Literal, NamedTuple

from billing_assets.connector.exports.layout import Layout
from billing_assets.connector.exports.summary import Group, grouped
from billing_assets.connector.files.reader import FileReader


class Region(NamedTuple):
    """A part of the Venn diagram: what exactly these groups hold."""

    groups: frozenset[Group]
    size: int


class Overlap:
    """`charge` ignores the amount, `retagged` is the same resource and amount under any tags, and `cost` is
    a charge together with its amount, if it has one. Nothing is computed until it is asked for.
    """

    def __init__(
        self, reader: FileReader, layout: Layout, groups: Iterable[Group], by: Literal["charge", "retagged", "cost"]
    ) -> None:
        self._reader, self._groups = reader, set(groups)
        resource = f"lower({layout.resource})"  # Azure's case varies from row to row
        place = "key_vendor, key_account, key_sub_account, key_period, usage_start"
        charge = f"{place}, {resource}, service, sku, region, labels, {layout.category}"
        self._key = {
            "charge": f"hash({charge})",
            "retagged": f"case when {resource} is not null and cost != 0 then hash({place}, {resource}, cost) end",
            "cost": f"case when cost != 0 then hash({charge}, cost) end",
        }[by]

    def regions(self, groups: Iterable[Group]) -> set[Region]:
        return {region for group in groups for region in self._regions.get(group) or [_alone(group)]}

    def neighbours(self, groups: Iterable[Group]) -> set[Group]:
        return {other for region in self.regions(groups) for other in region.groups}

    def share(self, groups: Iterable[Group], others: Collection[Group]) -> float:
        """How much of what `groups` hold is also in `others`."""
        regions, others = self.regions(groups), set(others)
        repeated = sum(region.size for region in regions if not others.isdisjoint(region.groups))
        return repeated / (sum(region.size for region in regions) or 1)

    @cached_property
    def _regions(self) -> dict[Group, list[Region]]:
        places = grouped(self._groups, lambda g: (g.day, g.vendor, g.account, g.sub_account, g.period)).values()
        by_id = {g.id: g for place in places if len({(g.file, g.scope) for g in place}) > 1 for g in place}
        regions: dict[Group, list[Region]] = defaultdict(list)
        if by_id:
            rows = self._reader.union(
                [f"select group_id, {self._key} as key from ({sql})" for sql in {g.sql for g in by_id.values()}]
            )
            for row in self._reader.query(f"""
                select list(distinct group_id) as ids, count(*) // count(distinct group_id) as size
                from (
                    select group_id, bit_xor(group_id) over (partition by key) as region
                    from (select distinct group_id, key from ({rows}) where key is not null
                        and group_id in (select unnest({list(by_id)}::ubigint[])))
                )
                group by region
            """):
                region = Region(frozenset(by_id[each] for each in row["ids"]), row["size"])
                for group in region.groups:
                    regions[group].append(region)
        return regions


def _alone(group: Group) -> Region:
    return Region(frozenset([group]), group.row_count)
