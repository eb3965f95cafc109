"""`billing report llm`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from billing_assets.analysis.completeness.days import SourceDay, cost_days, days_by, total_status
from billing_assets.analysis.completeness.gaps import describe_gaps
from billing_assets.analysis.llm.caching import InputPrices, Verdict, by_cache, judge, read_prompts
from billing_assets.analysis.llm.feeds import LLM_COST, llm_days
from billing_assets.analysis.llm.per_unit import cost_and_units
from billing_assets.analysis.llm.usage import TOKEN_KINDS, Usage
from billing_assets.analysis.measures import measures_differ
from billing_assets.core.cost_model import DETAIL, Counting
from billing_assets.core.days import Window
from billing_assets.core.money import HALF_A_CENT, ZERO, dollars
from billing_assets.core.notes import CacheAdvice
from billing_assets.core.text import first_few
from billing_assets.project import Project
from billing_assets.reports.costs import COST_COLUMNS, COST_SUMS, Costs
from billing_assets.reports.measures import in_every_measure, key_in, leading
from billing_assets.reports.not_included import not_included
from billing_assets.reports.report import Column, Report, Section
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row

_MOST_NAMED = 5
_LEAST_WASTE_NAMED_USD = 1
_KIND_LABELS = dict(zip(TOKEN_KINDS, ("Input", "Cache write", "Cache read", "Output"), strict=True))

_VENDOR = Column("vendor", "Vendor")
_MODEL = Column("model", "Model", blank="(none)", description="Where the bill names no model, its charge or service.")
_PROJECT = Column("project", "Project", blank="(none)")
_KEY = Column("api_key", "API key", blank="(none)", description="The key's name.")
_KEY_ID = Column("api_key_id", "API key id", in_table=False, nullable=True)
_APP = Column("app", "App", blank="(none)")
_TIER = Column("tier", "Tier", nullable=True)
_CONTEXT = Column("context_window", "Context", nullable=True)
_FINEST = (
    _VENDOR,
    _PROJECT,
    _MODEL,
    _KEY,
    _KEY_ID,
    _APP,
    _TIER,
    _CONTEXT,
    Column("token_type", "Token type", nullable=True),
)
_TOKENS = Column("tokens", "Tokens", "number", blank="unknown", description="Those that are known and charged for.")
_TOKENLESS = Column(
    "tokenless_usd",
    "Without tokens",
    "money",
    nullable=True,
    description="Its tokens are unknown, or it is not for tokens. It is in no price.",
)
_HIT_RATE = Column("hit_rate", "Hit rate", "share", nullable=True, description="Cache reads over all prompt tokens.")
_USAGE = (
    _TOKENS,
    Column("per_million_tokens_usd", "Per million", "money", nullable=True),
    _TOKENLESS,
    replace(_HIT_RATE, in_table=False),
    *(replace(_TOKENS, key=f"{kind}_tokens", label=label, in_table=False) for kind, label in _KIND_LABELS.items()),
    Column("unbilled_tokens", "Unbilled tokens", "number", in_table=False, nullable=True),
)
_PRICES = tuple(
    Column(f"{kind}_per_million_usd", label, "money", nullable=True) for kind, label in _KIND_LABELS.items()
)
_CACHING = (
    Column("source", "Source", in_table=False),
    replace(_VENDOR, in_table=False),
    _MODEL,
    _PROJECT,
    _HIT_RATE,
    Column("cache_write_usd", "Writes", "money", blank="unknown"),
    Column("cache_read_usd", "Reads", "money", blank="unknown"),
    Column("as_input_usd", "As input", "money", blank="unknown", description="What both would have cost uncached."),
    Column("saved_usd", "Saved", "money", blank="unknown", description="Negative where caching costs more."),
    Column("verdict", "Caching", type=Verdict),
    Column("days_left_out", "Days left out", "number", in_table=False, description="Their tokens are unknown."),
    Column("status", "Status", in_table=False),
)
_PER_UNIT = in_every_measure(
    Column("metric", "Metric"),
    Column("per", "Per", description="Merchants and users are counted once a day."),
    Column("cost_usd", "Cost", "money", blank="unknown", measure=Counting.BILLED),
    Column("units", "Units", "number", blank="unknown"),
    Column("cost_per_unit_usd", "Per unit", "money", blank="no value", measure=Counting.BILLED),
    Column("tokens_per_unit", "Tokens per unit", "number", blank="unknown"),
    Column("days_counted", "Days counted", "number", description="Cost and units cover only these final days."),
)
_PRICED_BY = (_VENDOR, _MODEL, _TIER, _CONTEXT)
_UNITS = {"event": "event", "merchant_id": "merchant-day", "user_id": "user-day"}


def _cost_columns(*groups: Column) -> list[Column]:
    return sorted([*groups, *COST_COLUMNS, *_USAGE], key=lambda column: column.key == "status")


def columns_by_table() -> dict[str, Sequence[Column]]:
    return {
        "detail": _cost_columns(*_FINEST),
        "total": _cost_columns(),
        "by_vendor": _cost_columns(_VENDOR),
        "by_model": _cost_columns(_VENDOR, _MODEL),
        "by_key": _cost_columns(_VENDOR, _KEY, _KEY_ID),
        "by_app": _cost_columns(_APP),
        "prices": (*_PRICED_BY, *_PRICES),
        "caching": _CACHING,
        "per_unit": _PER_UNIT,
    }


def build(reader: Reader, project: Project, window: Window, measure: Counting | None = None) -> Report:
    days = llm_days(reader, project, window)
    costs = Costs(_read(reader, window), days, measure)
    detail = replace(_section(costs, "detail", "LLM cost and tokens", *_FINEST), in_table=False)
    caching = _caching(reader, window, days_by(days, ()))
    # The long tables have no room for two measures, and the short ones above them show both.
    narrow = replace(costs, measure=leading(measure)) if measures_differ(costs.rows) else costs
    names = [name for _, name, _ in _grouped(costs.rows, ("vendor", "api_key", "api_key_id")) if name]
    key_id = replace(_KEY_ID, in_table=len(set(names)) < len(names))
    sections = [
        _section(costs, "total", f"LLM cost in all, {window}"),
        _section(costs, "by_vendor", "By vendor", _VENDOR),
        _section(narrow, "by_model", "By model", _VENDOR, _MODEL),
        _section(narrow, "by_key", "By API key", _VENDOR, _KEY, key_id),
        _section(narrow, "by_app", "By app", _APP),
        _prices(costs),
        caching,
        _per_unit(cost_and_units(reader, project, window, days), narrow.measure),
    ]
    has_llms = bool(costs.rows or days)
    sections = [replace(each, in_table=bool(each.rows) and has_llms) for each in sections]
    notes = [
        *([] if has_llms else _nothing_found(reader, project, window)),
        *_wasted_caches(caching.rows),
        *costs.notes,
        *_token_notes(costs.rows, leading(measure)),
        *_other_ai(reader, window, costs.rows, leading(measure)),
        *(not_included(reader, project, window, days) if has_llms else []),
    ]
    return Report(window, [detail, *sections], notes)


def _read(reader: Reader, window: Window) -> list[Row]:
    named = [column.key for column in _FINEST if column is not _MODEL]
    groups = [*named, "source", "vendor_service", "token_kind", "token_status", "is_apportioned", "model", "charge"]
    rows = reader.query(
        f"select {', '.join(groups)}, sum(tokens) as tokens, {COST_SUMS} from {reader.table(LLM_COST, window)} "
        f"where {within('usage_date', window)} group by {', '.join(groups)}"
    )
    return [row | {"model": row["model"] or row["charge"] or row["vendor_service"]} for row in rows]


def _grouped(rows: Iterable[Row], keys: Sequence[str]) -> dict[tuple[Any, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return groups


def _section(costs: Costs, key: str, title: str, *groups: Column) -> Section:
    keys = [column.key for column in groups]
    parts = _grouped(costs.rows, keys)
    rows = [
        row | _usage(row, parts[tuple(row[key] for key in keys)], leading(costs.measure))
        for row in costs.regrouped(keys).rows
    ]
    # The table is wide enough without columns of zeros.
    idle = {_TOKENLESS.key} if not any(row[_TOKENLESS.key] for row in rows) else set()
    if not any(row[key_in(each, "estimated_cost_usd")] for row in rows for each in Counting):
        idle.add("estimated_cost_usd")
    columns = [replace(each, in_table=False) if each.key in idle else each for each in _cost_columns(*groups)]
    return Section(key, title, columns, rows, measure=costs.measure)


def _usage(total: Row, rows: Sequence[Row], measure: Counting) -> Row:
    if total["cost_usd"] is None or (not rows and total["status"] != "complete"):
        return dict.fromkeys(column.key for column in _USAGE)
    usage = Usage.of(rows, measure)
    return {
        "tokens": _whole(usage.tokens()),
        "per_million_tokens_usd": usage.per_million(),
        "tokenless_usd": usage.tokenless_usd,
        "hit_rate": usage.hit_rate,
        **{f"{kind}_tokens": _whole(usage.tokens(kind)) for kind in TOKEN_KINDS},
        "unbilled_tokens": _whole(usage.unbilled_tokens),
    }


def _whole(tokens: Decimal | None) -> int | None:
    """A split rule leaves fractions of a token."""
    return None if tokens is None else round(tokens)


def _prices(costs: Costs) -> Section:
    keys = [column.key for column in _PRICED_BY]
    priced = [row for row in costs.rows if row["token_status"] == "counted" and row["token_kind"]]
    rows = [
        dict(zip(keys, names, strict=True)) | {f"{kind}_per_million_usd": use.per_million(kind) for kind in TOKEN_KINDS}
        for names, found in _grouped(priced, keys).items()
        for use in [Usage.of(found, leading(costs.measure))]
    ]
    rows.sort(key=lambda row: [row[key] or "" for key in keys])
    return Section("prices", "Cost per million tokens, from the bill", (*_PRICED_BY, *_PRICES), rows)


def _caching(reader: Reader, window: Window, days: Sequence[SourceDay]) -> Section:
    prompts = read_prompts(reader, window)
    prices = InputPrices(prompts)
    rows: list[Row] = [
        cache._asdict()
        | {
            "name": cache.name,
            "hit_rate": caching.hit_rate,
            "cache_write_usd": caching.writes.usd if is_known else None,
            "cache_read_usd": caching.reads.usd if is_known else None,
            "as_input_usd": caching.as_input_usd,
            "saved_usd": caching.saved_usd,
            "verdict": caching.verdict,
            "days_left_out": caching.days_left_out,
            "status": total_status(day for day in days if day.source == cache.source),
        }
        for cache, found in by_cache(prompts).items()
        for caching in [judge(found, prices)]
        for is_known in [caching.writes.number or caching.reads.number]
    ]
    rows.sort(key=lambda row: (row["saved_usd"] or ZERO, str(row["model"]), str(row["project"]), row["source"]))
    return Section("caching", "Prompt caching, worst first", _CACHING, rows)


def _per_unit(rows: list[Row], measure: Counting | None) -> Section:
    for row in rows:
        units = row["units"]
        row["per"] = _UNITS[row["per"]]
        row["tokens_per_unit"] = round(row["tokens"] / units) if units and row["tokens"] is not None else None
        for each in Counting:
            row[key_in(each, "cost_per_unit_usd")] = row[each.column] / units if units else None
    return Section("per_unit", "LLM cost per unit, on final days", _PER_UNIT, rows, measure=measure)


def _nothing_found(reader: Reader, project: Project, window: Window) -> list[str]:
    """Any source that has not delivered could hold some."""
    return [f"No LLM cost was found for {window}.", *describe_gaps(cost_days(reader, project, window))]


def _wasted_caches(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    notes = []
    for row in rows:
        writes, reads, saved = row["cache_write_usd"], row["cache_read_usd"], row["saved_usd"]
        if writes is None:
            continue
        spent = f"{row['name']}: {dollars(writes)} of writes and {dollars(reads)} of reads"
        if saved is not None and -saved >= _LEAST_WASTE_NAMED_USD:
            notes.append(f"does not pay for {spent} cost {dollars(-saved)} more than plain input would have.")
        elif saved is None and writes - reads >= _LEAST_WASTE_NAMED_USD:
            notes.append(f"may not pay for {spent}, with too little plain input on the bill to price them by.")
    return [CacheAdvice(f"Caching {note}") for note in notes[:_MOST_NAMED]]


def _token_notes(rows: Sequence[Row], measure: Counting) -> list[str]:
    notes = []
    if unknown := _listed(_by_service((row for row in rows if row["token_status"] == "unknown"), measure)):
        notes.append(
            f"Tokens are unknown for this cost, which is in the totals but in no price or cache figure: {unknown}."
        )
    if unbilled := round(Usage.of(rows, measure).unbilled_tokens):
        notes.append(f"{unbilled:,} more tokens have no cost on the bill, and are in no count or price.")
    if shared := sum((row[measure.column] for row in rows if row["is_apportioned"]), ZERO):
        notes.append(f"{dollars(shared)} was billed for several API keys together, and is shared by their tokens.")
    return notes


def _other_ai(reader: Reader, window: Window, rows: Sequence[Row], measure: Counting) -> list[str]:
    """Hosted models are known by their service's name, so a new one would be missed. It would show here."""
    table = reader.table(DETAIL.name, window, summed=True)
    everything = reader.query(
        f"select vendor, vendor_service, sum({measure.column}) as {measure.column} from {table} "
        f"where {within('usage_date', window)} and service_category = 'AI and Machine Learning' group by 1, 2"
    )
    counted = _by_service(rows, measure)
    rest = {name: usd - counted.get(name, ZERO) for name, usd in _by_service(everything, measure).items()}
    listed = _listed({name: usd for name, usd in rest.items() if usd > 0})
    return [f"Other AI cost, which is not counted here: {listed}."] if listed else []


def _by_service(rows: Iterable[Row], measure: Counting) -> dict[str, Decimal]:
    groups = _grouped(rows, ("vendor", "vendor_service"))
    return {" ".join(names): sum((row[measure.column] for row in found), ZERO) for names, found in groups.items()}


def _listed(amounts: dict[str, Decimal]) -> str:
    ranked = sorted((-usd, name) for name, usd in amounts.items() if abs(usd) >= HALF_A_CENT)
    return first_few([f"{name}, {dollars(-usd)}" for usd, name in ranked], _MOST_NAMED, "; ", "; ")
