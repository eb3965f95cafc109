"""Counting exactly which charges several groups have in common."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from functools import cached_property
from operator import attrgetter
from typing import Literal, NamedTuple

from billing_assets.connector.exports.layout import Layout
from billing_assets.connector.exports.summary import Group, grouped
from billing_assets.connector.files.reader import FileReader
from billing_assets.warehouse.duckdb.hashing import hash_of


class Intersection(NamedTuple):
    """A part of the Venn diagram: what exactly these groups hold."""

    groups: frozenset[Group]
    size: int


class Overlap:
    """`charge` ignores the amount, `retagged` is the same resource and amount under any tags, and `cost` is
    a charge together with its amount, if it has one. Nothing is computed until it is asked for.
    Groups of one `origin` are not compared for their own sake. By default that is a file.
    """

    def __init__(
        self,
        reader: FileReader,
        layout: Layout,
        groups: Iterable[Group],
        by: Literal["charge", "retagged", "cost"],
        origin: Callable[[Group], Hashable] = attrgetter("file", "scope"),
    ) -> None:
        self._reader, self._groups, self._origin = reader, set(groups), origin
        resource = f"lower({layout.resource})"  # Azure's case varies from row to row
        where = ["key_vendor", "key_account", "key_sub_account", "key_period", "key_report", resource]
        charge, cost = [*where, "service", "sku", "region", "labels", layout.category], layout.amount
        retagged = hash_of(where, ["usage_start", cost])
        self._key = {
            "charge": hash_of(charge, ["usage_start"]),
            "retagged": f"case when {resource} is not null and {cost} != 0 then {retagged} end",
            "cost": f"case when {cost} != 0 then {hash_of(charge, ['usage_start', cost])} end",
        }[by]

    def intersections(self, groups: Iterable[Group]) -> set[Intersection]:
        return {part for group in groups for part in self._intersections.get(group) or [_alone(group)]}

    def neighbours(self, groups: Iterable[Group]) -> set[Group]:
        return {other for part in self.intersections(groups) for other in part.groups}

    def share(self, groups: Iterable[Group], others: Collection[Group]) -> float:
        """How much of what `groups` hold is also in `others`."""
        intersections, others = self.intersections(groups), set(others)
        repeated = sum(part.size for part in intersections if not others.isdisjoint(part.groups))
        return repeated / (sum(part.size for part in intersections) or 1)

    @cached_property
    def _intersections(self) -> dict[Group, list[Intersection]]:
        places = grouped(self._groups, lambda group: group.place).values()
        by_id = {g.id: g for place in places if len(set(map(self._origin, place))) > 1 for g in place}
        intersections: dict[Group, list[Intersection]] = defaultdict(list)
        if by_id:
            found = self._reader.together(group.query for group in by_id.values())
            rows = f"select group_id, {self._key} as key from ({found})"
            for row in self._reader.query(f"""
                select list(distinct group_id) as ids, count(*) // count(distinct group_id) as size
                from (
                    select group_id, bit_xor(group_id) over (partition by key) as part
                    from (select distinct group_id, key from ({rows}) where key is not null
                        and group_id in (select unnest({list(by_id)}::ubigint[])))
                )
                group by part
            """):
                part = Intersection(frozenset(by_id[each] for each in row["ids"]), row["size"])
                for group in part.groups:
                    intersections[group].append(part)
        return intersections


def _alone(group: Group) -> Intersection:
    return Intersection(frozenset([group]), group.row_count)
