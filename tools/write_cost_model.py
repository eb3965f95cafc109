"""Copy the cost model into the dbt project, which then needs no Python to compile."""

import json
import textwrap

from billing_assets.core.cost_model import COST_TABLES, MEASURES, SET_BY_RULES
from billing_assets.pipeline.planner.dbt_files import DBT_FOLDER

MACRO_FILE = DBT_FOLDER / "macros" / "cost_model.sql"


def render() -> str:
    tables = {table.name.partition(".")[2]: table for table in COST_TABLES}
    parts = {
        "dimensions": {name: table.dimensions for name, table in tables.items()},
        "measures": {name: table.measures for name, table in tables.items()},
        "formulas": {measure.name: measure.formula for measure in MEASURES if measure.formula},
        "differences": {measure.name: measure.difference for measure in MEASURES if measure.difference},
    }
    lines = [
        "{# Written by `python -m tools.write_cost_model` from billing_assets/core/cost_model.py. Change that. #}",
        "{% macro cost_model() %}",
        "    {{ return({",
        f'        "set_by_rules": {json.dumps(SET_BY_RULES)},',
    ]
    for part, entries in parts.items():
        lines.append(f'        "{part}": {{')
        for name, value in entries.items():
            entry = f'"{name}": {json.dumps(value)},'
            # A formula is one string, which a line break would change.
            width = 10_000 if isinstance(value, str) else 120
            lines += textwrap.wrap(entry, width, initial_indent=" " * 12, subsequent_indent=" " * 16)
        lines.append("        },")
    return "\n".join([*lines, "    }) }}", "{% endmacro %}", ""])


if __name__ == "__main__":
    MACRO_FILE.write_text(render())
