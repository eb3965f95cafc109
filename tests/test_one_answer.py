"""The same questions, asked of the page, the API, the CLI, the DataFrame function and an MCP client."""

import json
import re
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from types import SimpleNamespace
from unittest import mock

import pytest
from typer.testing import CliRunner

from billing_assets import cost_frame
from billing_assets.cli.main import app
from billing_assets.core.cost_model import Counting
from billing_assets.core.money import dollars
from tests.harness import SAMPLE_CLOCKS, Site
from tests.mcp_server.clients import over_stdio
from tests.web.serving import csv_rows, get, serving

pytestmark = pytest.mark.slow

NEW_YEAR = SAMPLE_CLOCKS["first"]


@dataclass(frozen=True)
class Slice:
    first: str
    last: str
    by: str
    """A dimension, or `month`."""
    measure: Counting
    where: dict = field(default_factory=dict)

    @property
    def period(self):
        return "month" if self.by == "month" else "all"

    @property
    def groups(self):
        return [] if self.by == "month" else [self.by]

    @property
    def parameters(self):
        return {"from": self.first, "to": self.last, "measure": self.measure.value}


@pytest.fixture(scope="module")
def running(sample, tmp_path_factory):
    """One dashboard and one `billing mcp` serve every question, and so also live through a change of day."""
    site, clock = Site(sample("first").folder, NEW_YEAR), tmp_path_factory.mktemp("mcp") / "clock"
    with serving(site) as web, over_stdio(site, clock) as assistant:

        def at(now):
            site.now = now
            clock.write_text(now.isoformat())
            return SimpleNamespace(site=site, web=web, assistant=assistant)

        yield at


def billing(site, *arguments):
    with mock.patch("billing_assets.project.load_project", lambda given: site.project):
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def words_in(response, element_id):
    """The text of the paragraph or section with this id."""
    assert response.status_code == 200, response.text
    inside = re.search(rf'<(\w+)[^>]* id="{element_id}"[^>]*>(.*?)</\1>', response.text, re.DOTALL)[2]
    return " ".join(re.sub(r"<[^>]+>", " ", inside).split())


def in_the_facts(site, asked):
    """The expected amounts, from below the marts and without any report's code."""
    key = "strftime(usage_date, '%Y-%m')" if asked.by == "month" else asked.by
    filters = "".join(f" and {name} = '{value}'" for name, value in asked.where.items())
    rows = site.query(
        f"select {key} as name, sum({asked.measure.column}) as amount from billing_attrib.fact_cost_attributed "
        f"where usage_date between '{asked.first}' and '{asked.last}'{filters} group by 1"
    )
    return {row["name"]: row["amount"] for row in rows if row["amount"]}


def ask_everywhere(surfaces, asked):
    """Checks that all agree with the facts and each other. Returns their rows by name, and the total's status."""
    site, web = surfaces.site, surfaces.web
    on_page = asked.parameters | asked.where | ({"period": "month"} if asked.by == "month" else {"group_by": asked.by})
    table = "trend.periods" if asked.by == "month" else "trend.groups"
    api = get(web, "daily", **asked.parameters, **asked.where, group_by=",".join(asked.groups), period=asked.period)
    options = [word for name, value in asked.parameters.items() for word in (f"--{name}", value)]
    options += [word for name, value in asked.where.items() for word in ("--where", f"{name}={value}")]
    options += ["--by", ",".join(asked.groups), "--period", asked.period]
    cli = json.loads(billing(site, "costs", *options, "--format", "json"))
    shape = {"by": asked.groups, "where": asked.where, "period": asked.period}
    frame = cost_frame(asked.first, asked.last, **shape, measure=asked.measure.value, config=site.project)
    mcp = surfaces.assistant.ask("costs", asked.parameters | shape | {"limit": 200})
    answers = {
        "page": csv_rows(web.get("/history", params=on_page | {"format": "csv", "table": table})),
        "api": api["rows"],
        "cli": cli["rows"],
        "frame": frame.to_dict("records"),
        "mcp": mcp["tables"]["costs"]["rows"],
    }
    column, expected = asked.measure.column, in_the_facts(site, asked)
    figures = {
        surface: {
            row[asked.by]: (Decimal(row[column]), row["status"], row.get("part_month") or None)
            for row in rows
            if Decimal(row[column] or 0)
        }
        for surface, rows in answers.items()
    }
    assert len(expected) > 1
    assert {name: amount for name, (amount, _, _) in figures["api"].items()} == expected
    assert figures == dict.fromkeys(answers, figures["api"])

    total, status = sum(expected.values()), mcp["status"]
    for [row] in (api["total"], cli["total"], mcp["tables"]["total"]["rows"]):
        assert (Decimal(row[column]), row["status"]) == (total, status)
    page = web.get("/history", params=on_page)
    for shown in (words_in(page, "total"), billing(site, "costs", *options).partition("In all")[2]):
        assert dollars(total) in shown
        assert status == "complete" or status in shown

    gaps = {note for note in mcp["notes"] if note.startswith("Incomplete")}
    for notes in (api["notes"], cli["notes"], frame.attrs["notes"]):
        assert {note for note in notes if note.startswith("Incomplete")} == gaps
    return SimpleNamespace(rows=figures["api"], status=status, gaps=gaps)


@pytest.mark.parametrize("measure", [Counting.UNDERLYING, Counting.BILLED])
def test_last_month_against_the_month_before(running, measure):
    surfaces = running(NEW_YEAR)
    months = ask_everywhere(surfaces, Slice("2026-11-01", "2026-12-31", "month", measure)).rows
    before, after = months["2026-11"][0], months["2026-12"][0]

    # On the 1st, this is what the overview, `billing explain` and the tool answer when given no days.
    chosen = {"measure": measure.value}
    december = {"from": "2026-12-01", "to": "2026-12-31", **chosen}
    mcp = surfaces.assistant.ask("explain", chosen)
    cli = json.loads(billing(surfaces.site, "explain", "--measure", measure.value, "--format", "json"))
    for [whole] in (mcp["tables"]["whole"]["rows"], cli["whole"], get(surfaces.web, "explain", **december)["whole"]):
        assert [Decimal(whole[key]) for key in ("before_usd", "after_usd", "change_usd")] == [
            before,
            after,
            after - before,
        ]
    overview = surfaces.web.get("/", params=chosen)
    assert f"${after:,.0f} " in words_in(overview, "month-to-date")
    assert f"${before:,.0f}" in words_in(overview, "month-before")
    assert f"+${after - before:,.0f} " in words_in(overview, "change")
    sentence = mcp["headline"][0]
    assert dollars(before) in sentence and dollars(after) in sentence
    assert sentence in words_in(surfaces.web.get("/history", params=december), "why-steps")
    assert sentence in " ".join(billing(surfaces.site, "explain", "--measure", measure.value).split())


@pytest.mark.parametrize("measure", Counting)
def test_a_slice_with_filters_and_a_measure(running, measure):
    surfaces = running(NEW_YEAR)
    found = ask_everywhere(
        surfaces, Slice("2026-11-01", "2026-11-30", "service", measure, {"vendor": "gcp", "env": "prod"})
    )
    assert found.status == "complete"

    query = f"""
        select service, sum({measure.column}) as amount from daily_cost_detail
        where usage_date between '2026-11-01' and '2026-11-30' and vendor = 'gcp' and env = 'prod'
        group by service having amount != 0
    """
    rows = surfaces.assistant.ask("sql", {"query": query})["tables"]["rows"]["rows"]
    assert {row["service"]: Decimal(row["amount"]) for row in rows} == {k: v[0] for k, v in found.rows.items()}


def test_part_months(running):
    found = ask_everywhere(running(NEW_YEAR), Slice("2026-11-15", "2026-12-15", "month", Counting.UNDERLYING))
    assert [part for _, _, part in found.rows.values()] == ["2026-11-15 to 2026-11-30", "2026-12-01 to 2026-12-15"]


def test_an_incomplete_total(running):
    asked = Slice("2026-12-01", "2027-01-10", "vendor", Counting.BILLED)
    found = ask_everywhere(running(NEW_YEAR + timedelta(days=10)), asked)
    assert found.status == found.rows["gcp"][1] == "incomplete"
    assert [gap for gap in found.gaps if gap.startswith("Incomplete: gcp has no data for 2027-01-0")]


@pytest.mark.parametrize(
    ("tool", "table", "command", "field"),
    [
        ("forecast", "forecast", "report forecast", "rows"),
        ("margin", "months", "report margin", "months"),
        ("savings", "savings", "report savings", "rows"),
        ("incidents", "incidents", "incidents", "rows"),
    ],
)
def test_a_tool_given_no_days_lists_what_its_command_does(running, tool, table, command, field):
    surfaces = running(NEW_YEAR)
    cli = json.loads(billing(surfaces.site, *command.split(), "--format", "json"))
    rows = surfaces.assistant.ask(tool, {"limit": 200})["tables"][table]["rows"]
    assert rows
    assert rows == [{key: row[key] for key in rows[0]} for row in cli[field]]
