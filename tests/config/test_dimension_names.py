"""Which keys of `[taxonomy]` become dimensions, and how the rest of the settings may use them."""

import tomllib
from pathlib import Path

import duckdb
import pytest
import yaml

from billing_assets.config.dimension_names import problem_with
from billing_assets.config.settings import Settings
from billing_assets.core.cost_model import ATTRIBUTED, FACT_COLUMNS, MEASURES
from billing_assets.core.errors import SettingsError
from billing_assets.pipeline.planner.dbt_files import DBT_FOLDER
from billing_assets.reports.costs import COST_COLUMNS
from billing_assets.web.questions import DailyQuestion

RULE = "team = ['growth']\n[[rules]]\nname = 'r'\n"


def parse(text):
    return Settings.parse(tomllib.loads(f"start_date = 2026-06-01\n[taxonomy]\n{text}"), Path("billing.toml"))


def test_further_keys_are_dimensions_in_their_order():
    names = ("team", "feature", "cost_center", "owner", "api", "model", "json", "app_group")
    settings = parse("app = ['web']\n" + "".join(f"{name} = []\n" for name in names))
    assert settings.own_dimensions == settings.groupable[-len(names) :] == names


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("envs = ['prod']", "taxonomy: unknown key `envs`. Did you mean `env`"),
        ("enviroment = []", "Did you mean `env`"),
        ("apps = []", "Did you mean `app`"),
        ("App = []", "Did you mean `app`"),
        ("aap = []", "Did you mean `app`"),
        ("group = []", "keyword of SQL.*`cost_group`"),
        ("Team = []", "lower-case letters"),
        ("cost-center = []", "lower-case letters"),
        ("vendor = []", "has that name already"),
        ("team_rule = []", "end in `_rule`"),
        ("".join(f"team_{n} = []\n" for n in range(9)), "9 dimensions besides env and app, and the limit is 8"),
        ("team = 'growth'", "taxonomy.team: Input should be a valid"),
        (RULE + "set = { taem = 'growth' }", r"rules\[1\].set: unknown key `taem`. Did you mean `team`"),
        (RULE + "set = { team = 'grwoth' }", "taxonomy.team does not list. Did you mean `growth`"),
        (RULE + "split = { team = { growth = 1, other = 1 } }", "taxonomy.team does not list"),
        (RULE + "split = { team = 'events' }", 'split.team: .*Only `app` can be split by "events"'),
        (RULE + "set = { team = 'growth' }\nsplit = { team = { growth = 1 } }", "both set and split `team`"),
        (RULE + "match = { team = 'growth' }\nset = { env = 'prod' }", "unknown key `team`"),
        (RULE + "set = { env = 'prod' }\nfrom = 2026-06-02\nto = 2026-06-01", "`to`, 2026-06-01, is before `from`"),
        ("[[rules]]\nname = 'r'\nset = { team = 'growth' }", "unknown key `team`"),
        ("team = []\n[[budgets]]\nname = 'b'\nmonthly_usd = 1\nmatch = { team = [] }", "empty list matches nothing"),
        ("app = ['web']\n[[budgets]]\nname = 'b'\nmonthly_usd = 1\nmatch = { app = 'wbe' }", "`b` matches app `wbe`"),
        ("app = ['web']\n[[unit_metrics]]\nname = 'm'\ncost = { app = 'wbe' }", "`m` matches app `wbe`"),
        ("env = ['prod']\n[margin]\nserving = { env = 'prd' }", "margin.serving matches env `prd`.*mean `prod`"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(text, cause):
    with pytest.raises(SettingsError, match=cause):
        parse(text)


def test_no_reserved_word_of_duckdb_can_name_a_dimension():
    words = duckdb.sql(
        "select keyword_name from duckdb_keywords() where keyword_category similar to 'reserved|type_.*'"
    )
    assert [word for (word,) in words.fetchall() if not problem_with(word)] == []


def test_no_column_or_option_beside_the_dimensions_can_name_one():
    columns = {
        model["name"]: {column["name"] for column in model["columns"]}
        for file in (DBT_FOLDER / "models").rglob("*.yml")
        for model in yaml.safe_load(file.read_text()).get("models", [])
        if "own_columns" in model.get("config", {}).get("meta", {})
    }
    assert columns[ATTRIBUTED.name.partition(".")[2]] | {each.name for each in MEASURES} == FACT_COLUMNS
    options = [field.alias or name for name, field in DailyQuestion.model_fields.items()]
    taken = set().union(*columns.values(), options, (column.key for column in COST_COLUMNS))
    assert [name for name in taken if not problem_with(name)] == []
