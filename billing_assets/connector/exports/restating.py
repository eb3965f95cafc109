"""Deliveries that state a billing period again: finding what each is about, and putting it in that place."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from pathlib import PurePath

from billing_assets.connector.exports.arrivals import Arrival
from billing_assets.connector.exports.bills import SameBill
from billing_assets.connector.exports.charges import Overlaps, Stored, Verdict, compare, weigh
from billing_assets.connector.exports.draft import Draft, Key
from billing_assets.connector.exports.memo import Memo, Run, Statement
from billing_assets.connector.exports.overlap import Overlap
from billing_assets.connector.exports.summary import Group, grouped, span_of
from billing_assets.core.days import Window
from billing_assets.core.text import short_id

_VERSIONS_KEPT = 40


class Restating:
    def __init__(self, draft: Draft, memo: Memo, arrivals: Sequence[Arrival], accepted: Collection[str]) -> None:
        self._draft, self._memo, self._arrivals, self._accepted = draft, memo, arrivals, accepted
        self._owners = {scope: each for each in memo.statements for scope in each.scopes}
        draft.recall((key for each in arrivals for key in self._rivals(each)), (each.groups for each in arrivals))
        groups = [*draft.scopes, *(group for each in arrivals for group in each.groups)]
        listed = {group: each for each in arrivals if each.manifest for group in each.groups}

        def origin(group: Group) -> Hashable:
            """The files of one manifest are never versions of each other."""
            return listed.get(group) or (group.file, group.scope)

        self._charges = Overlap(draft.reader, draft.layout, groups, "charge", origin)
        self._retagged = Overlap(draft.reader, draft.layout, groups, "retagged", origin)

    def run(self) -> Iterator[Verdict]:
        """Oldest first, as if each had been loaded on arrival. A later one may settle what an earlier left in doubt."""
        waiting = sorted(self._joined(), key=lambda each: (each.age, each.written, each.names))
        for is_last_round in (False, True):
            arrivals, waiting = waiting, []
            for arrival in arrivals:
                verdict = self._judge(arrival)
                if verdict.outcome == "held" and arrival.files and verdict.subject in self._accepted:
                    verdict = replace(verdict, outcome="replaces")
                if verdict.outcome == "held" and not is_last_round:
                    waiting.append(arrival)
                    continue
                if verdict.outcome != "held":
                    self._apply(verdict)
                yield verdict

    def _judge(self, new: Arrival) -> Verdict:
        own, manifest, old = self._own(new), new.manifest, self._repeated_by(new)
        days = {group.day for group in (*old.groups, *new.groups)}
        if not manifest:
            return compare(new, old, days, self._overlaps(new)) if old.groups else Verdict(new, "replaces", old, days)
        # Corrections are dated before the period, and a manual run of Azure's may be about only a few days.
        span = Window(date.min, manifest.days.end) if manifest.days.start.day == 1 else manifest.days
        days = {day for day in days.union(*(self._draft.days[s] for s in own.scopes) if own else ()) if day in span}
        newer = [run.days for run in own.runs if run.time > manifest.time] if own else []
        days = {day for day in days.union(g.day for g in new.groups) if not any(day in each for each in newer)}
        if (newer and not days) or (own and not manifest.submitted and new.id in own.versions[1:]):
            return Verdict(new, "older")
        if new.flaw and not (own and new.id in own.versions):
            return Verdict(new, "held", old, days, new.flaw)
        if not old.groups or old.is_from_same_files:
            return Verdict(new, "replaces", old, days)
        return weigh(new, old, days, self._overlaps(new))

    def _overlaps(self, new: Arrival) -> Overlaps:
        """Only a manifest shows that a delivery has all of an account's rows, and so that its total means anything."""
        layout = self._draft.layout
        by_total = layout.exports_whole_accounts and bool(new.manifest)
        return self._charges, SameBill(self._draft.scopes if layout.report else {}, by_total), self._retagged

    def _apply(self, verdict: Verdict) -> None:
        new, days, draft, own = verdict.arrival, set(verdict.days), self._draft, self._own(verdict.arrival)
        if verdict.outcome == "older" and not days:
            return
        wins = verdict.outcome in ("replaces", "includes")
        replaced = [each for each in verdict.old.statements if wins and not each.export]
        statement = own or (replaced.pop(0) if replaced else self._memo.open(short_id(new.id, *new.names)))
        draft.remove(group for group in verdict.old.groups if group.day in days)
        if own:
            draft.clear(own.scopes, days if wins else days.union(group.day for group in new.groups))
        for vendor, groups in grouped((g for g in new.groups if g.day in days), lambda group: group.vendor).items():
            draft.add(statement.scope(vendor), groups)
            statement.vendors = sorted({*statement.vendors, vendor})
            self._owners[statement.scope(vendor)] = statement
        for each in replaced:
            self._memo.statements.remove(each)
            for scope in each.scopes:
                del self._owners[scope]
        statement.period, statement.files, statement.written = new.period, new.names, new.written
        statement.sub_accounts = sorted({*statement.sub_accounts, *(group.sub_account for group in new.groups)})
        statement.versions = list(dict.fromkeys([new.id, *statement.versions]))[:_VERSIONS_KEPT]
        statement.rolls = any(group.day not in days for group in verdict.old.groups)
        statement.account = None if new.manifest else new.groups[0].account
        if manifest := new.manifest:
            kept = [run for run in statement.runs if run.time > manifest.time or run.days & manifest.days != run.days]
            statement.runs = [*kept, Run(id=manifest.run, time=manifest.time, days=manifest.days)]
            statement.export = manifest.export

    def _own(self, new: Arrival) -> Statement | None:
        return self._memo.statement_of(new.manifest.export, new.period) if new.manifest else None

    def _rivals(self, new: Arrival) -> Iterator[Key]:
        """The stored slices that it must be compared with."""
        accounts, periods = {None, *(g.account for g in new.groups)}, {g.period for g in new.groups}
        places, sub_accounts = {(g.day, g.vendor) for g in new.groups}, {g.sub_account for g in new.groups}
        nearby = {day for start in {day.replace(day=1) for day, _ in places} for day in Window.month_of(start)}
        for scope, days in self._draft.days.items():
            owner = self._owners.get(scope)
            if owner and (owner.period not in periods or owner.account not in accounts or owner is self._own(new)):
                continue
            if not (owner and sub_accounts.isdisjoint(owner.sub_accounts)):
                keys = [(day, scope) for day in (days if owner else days & nearby)]
                if any((key[0], self._draft.vendors[key]) in places for key in keys):
                    yield from keys

    def _repeated_by(self, new: Arrival) -> Stored:
        """What shares a charge with it, or came from the same files and is about the same accounts and time."""
        draft, own, names = self._draft, self._own(new), set(new.names)
        bills, accounts = {(g.account, g.period) for g in new.groups}, {g.sub_account for g in new.groups}
        near = (group for each in self._overlaps(new) for group in each.neighbours(new.groups))
        sharing = {draft.scopes[group] for group in near if group in draft.scopes}
        rewritten = {scope for scope, owner in self._owners.items() if names.issuperset(owner.files)}
        found: dict[str, list[Group]] = {}
        for scope in sorted(
            (sharing | rewritten | (draft.days.keys() - self._owners.keys())) - {*(own.scopes if own else ())}
        ):
            if rows := [group for group in draft.held_in(scope) if (group.account, group.period) in bills]:
                if scope not in self._owners and _came_from(rows, new):
                    rewritten.add(scope)
                (first, reach), (new_first, new_reach) = span_of(rows), span_of(new.groups)
                meets = first < new_reach and new_first < reach and any(g.sub_account in accounts for g in rows)
                if scope in sharing or (scope in rewritten and (meets or new.manifest)):
                    found[scope] = rows
        owners = dict.fromkeys(self._owners[scope] for scope in found if scope in self._owners)
        groups = [group for rows in found.values() for group in rows]
        files = [name for each in owners for name in each.files] or [g.file for g in groups if g.file]
        return Stored(groups, list(found), list(owners), rewritten.issuperset(found), files)

    def _joined(self) -> Iterator[Arrival]:
        """Files of one folder are parts of one delivery when each repeats a different piece of the same thing."""
        origins = {group: each for each in self._arrivals for group in each.groups}
        yield from (each for each in self._arrivals if each.manifest)
        unlisted = (each for each in self._arrivals if not each.manifest)
        for alike in grouped(unlisted, lambda each: each.files[0].file.folder).values():
            joints: list[tuple[list[Arrival], set[object]]] = []
            for each in sorted(alike, key=lambda each: span_of(each.groups)):
                near = self._charges.neighbours(each.groups) if alike[1:] else ()
                met = {*map(self._draft.scopes.get, near), *map(origins.get, near)} - {each, None}
                fitting = (joint for joint in joints if met & joint[1] and met.isdisjoint(joint[0]))
                touching = (joint for joint in fitting if span_of(each.groups)[0] <= max(a.age for a in joint[0]))
                if not (met and (joint := next(touching, None))):
                    joints.append(joint := ([], set()))
                joint[0].append(each)
                joint[1].update(met)
            for parts, _ in joints:
                yield Arrival([f for each in parts for f in each.files], [g for each in parts for g in each.groups])


def _came_from(stored: Sequence[Group], new: Arrival) -> bool:
    """For rows that no statement owns, such as those of an earlier release."""
    names = {group.file or "" for group in stored if group.scope is not None}
    if new.manifest:
        return all(PurePath(name).is_relative_to(new.manifest.folder) for name in names)
    return names <= set(new.names)
