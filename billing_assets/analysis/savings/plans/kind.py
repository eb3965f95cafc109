"""Reading what the vendors with plans have cost."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from billing_assets.analysis.completeness.days import SourceDay, cost_days
from billing_assets.analysis.savings.plans.github import UNFILLED, github_seats
from billing_assets.analysis.savings.plans.railway import railway_minimum
from billing_assets.analysis.savings.plans.resend import resend_plan
from billing_assets.analysis.savings.plans.rows import by_source
from billing_assets.analysis.savings.saving import Candidate, Days
from billing_assets.core.cost_model import DETAIL
from billing_assets.core.days import Window
from billing_assets.project import Project
from billing_assets.vendors.resend import Resend
from billing_assets.warehouse.dialect import within
from billing_assets.warehouse.interface import Reader, Row


def find(reader: Reader, project: Project, window: Window) -> Iterator[Candidate]:
    types = {source.name: source.type for source in project.sources if source.type in ("github", "railway", "resend")}
    if not types:
        return
    rows: dict[str, list[Row]] = defaultdict(list)
    for row in reader.query(
        "select usage_date, source, vendor_service, sku, charge_category, "
        f"coalesce(resource_id = '{UNFILLED}', false) as is_unfilled, "
        "sum(underlying_cost_usd) as usd, coalesce(sum(usage_amount), 0) as quantity "
        f"from {reader.table(DETAIL.name, window)} where {within('usage_date', window)} "
        f"and vendor in ('github', 'railway', 'resend') and source in ({', '.join(map(reader.dialect.text, types))}) "
        "and (vendor != 'github' or vendor_service = 'plan') group by 1, 2, 3, 4, 5, 6 order by 1, 2, 3, 4, 5, 6"
    ):
        rows[types[row["source"]]].append(row)
    days = cost_days(reader, project, window)
    if rows["resend"]:
        plans = [source for source in project.sources if isinstance(source, Resend)]
        yield resend_plan(rows["resend"], plans, _settled([day for day in days if types.get(day.source) == "resend"]))
    for name, found in by_source(rows["github"]).items():
        yield github_seats(name, found)
    for name, found in by_source(rows["railway"]).items():
        yield railway_minimum(name, found, _settled([day for day in days if day.source == name]))


def _settled(days: Sequence[SourceDay]) -> Days:
    return sorted({day.usage_date for day in days} - {day.usage_date for day in days if not day.is_complete})
