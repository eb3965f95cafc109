import re

import yaml

from billing_assets.pipeline.planner.dbt_files import DBT_FOLDER

PAGE = DBT_FOLDER.parent / "docs" / "bigquery.md"


def test_the_docs_give_every_models_partitioning_and_clustering():
    documented = {}
    for line in PAGE.read_text(encoding="utf-8").splitlines():
        if len(cells := line.split("|")) == 7:
            names, _, day, clustering = (re.findall(r"`(\w+)`", cell) for cell in cells[1:5])
            documented |= dict.fromkeys(names, (*day, *clustering))
    actual = {}
    for model in DBT_FOLDER.glob("models/*/*.sql"):  # staging's views lie a folder deeper
        settings = model.with_suffix(".yml")
        described = yaml.safe_load(settings.read_text(encoding="utf-8"))["models"][0] if settings.exists() else {}
        layout = described.get("config", {}).get("meta", {})
        actual[model.stem] = (layout["day"], *layout["cluster_by"]) if "day" in layout else ()
    assert {name: documented.get(name) for name in actual} == actual
