import io
from contextlib import redirect_stdout

import pytest

from billing_assets.pipeline.build import dbt_process


@pytest.mark.slow
@pytest.mark.parametrize(("more", "cause"), [([], "No dbt_project.yml"), (["--unheard-of"], "No such option")])
def test_what_stops_dbt_is_printed_once(tmp_path, monkeypatch, more, cause):
    from dbt.cli.main import dbtRunner

    monkeypatch.setattr(dbt_process, "dbtRunner", dbtRunner, raising=False)
    arguments = ["build", "--quiet", "--no-send-anonymous-usage-stats", *more]
    for option in ("--project-dir", "--profiles-dir", "--log-path"):
        arguments += [option, str(tmp_path)]
    with redirect_stdout(io.StringIO()) as printed:
        assert dbt_process._build_routinely(None, arguments) == 1
    assert printed.getvalue().count(cause) == 1
