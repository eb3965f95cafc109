import random

import duckdb
import pytest

from billing_assets.core.errors import SettingsError, SourceError
from tests.connector.exports import GCP, as_jsonl, at, final_days, gcp_row, ingest, june, loaded, raw_count, total

CREDITED = {"credits": [{"name": "Free", "amount": -0.25}], "labels": [{"key": "app", "value": "web"}]}


@pytest.fixture
def put(site):
    site.configure(GCP)
    return lambda name, rows: site.write(f"in/{name}", as_jsonl(rows))


def as_parquet(text):
    duckdb.read_json(str(text)).write_parquet(str(text.with_suffix(".parquet")))
    text.unlink()


def days(first, last, cost=1, **columns):
    return [gcp_row(day, cost, **columns) for day in range(first, last + 1)]


def test_a_correction_adds_to_a_day_whose_file_is_gone(site, put):
    original = put("june.jsonl", [gcp_row(30, 5), gcp_row(30, 5)])
    assert loaded(site) == {30: 10}
    original.unlink()
    correction = put("july.jsonl", [gcp_row(30, 2, exported=44), gcp_row(43)])
    assert loaded(site) == {30: 12, 43: 1}
    correction.unlink()
    put("june-again.jsonl", [gcp_row(30, 5), gcp_row(30, 5)])
    assert loaded(site) == {30: 12, 43: 1}


def test_an_export_in_another_name_format_and_split_neither_doubles_nor_loses(site, put, monkeypatch):
    monkeypatch.setattr("billing_assets.connector.exports.reading._SMALL_BYTES", 0)  # as large files are read
    monkeypatch.setattr("billing_assets.connector.files.reader._WORTH_PROBING_BYTES", 0)
    first = put("a.jsonl", days(1, 3, **CREDITED))
    assert total(site) == 2.25
    first.rename(first := first.with_name("b.jsonl"))
    assert (total(site), raw_count(site)) == (2.25, 3)
    first.unlink()
    as_parquet(put("c.jsonl", [*days(2, 4, **CREDITED), gcp_row(2, 7, exported=5)]))
    assert loaded(site) == {1: 0.75, 2: 7.75, 3: 0.75, 4: 0.75}


def test_overlapping_files_count_each_row_once_in_any_folder(site, put):
    old = put("one/a.jsonl", days(1, 9))
    put("two/b.jsonl", days(1, 10))
    assert total(site) == 10
    old.unlink()
    assert total(site) == 10


def test_a_file_cut_at_a_line_end_takes_nothing_away(site, put):
    rows = [row for name in "ab" for row in days(1, 3, project={"id": name})]
    put("a.jsonl", rows)
    ingest(site)
    put("a.jsonl", rows[:4])
    assert total(site) == 6


def test_days_while_the_export_was_switched_off_are_unknown(site, put):
    put("a.jsonl", days(1, 3) + days(6, 7) + days(11, 12))
    assert loaded(site) == {1: 1, 2: 1, 3: 1, 4: 0, 5: 0, 6: 1, 7: 1, 11: 1, 12: 1}


def test_a_file_without_credits_says_that_they_are_unknown(site, put):
    put("a.jsonl", days(1, 2))
    assert "credits" not in str(ingest(site))
    put("b.jsonl", [{key: value for key, value in gcp_row(3).items() if key != "credits"}])
    assert "in/b.jsonl: no row has the column `credits`, so credits are unknown" in str(ingest(site))


def test_a_part_that_arrives_after_its_sibling_was_deleted_adds_to_it(site, put):
    first = put("part-0.jsonl", days(1, 2))
    ingest(site)
    first.unlink()
    put("part-1.jsonl", days(1, 2, cost=2))
    assert loaded(site) == {1: 3, 2: 3}


def test_a_rewritten_file_replaces_its_own_rows_and_no_others(site, put):
    put("a.jsonl", days(1, 3, cost=10))
    correction = put("fix.jsonl", [gcp_row(3, 2, exported=4, cost_type="adjustment")])
    ingest(site)
    correction.unlink()
    put("a.jsonl", [gcp_row(1, 10), gcp_row(2, 8), gcp_row(3, 9)])
    assert loaded(site) == {1: 10, 2: 8, 3: 11}
    put("a.jsonl", [gcp_row(1, 10), gcp_row(3, 9)])
    assert loaded(site) == {1: 10, 2: 0, 3: 11}


def test_a_day_that_vanishes_from_a_re_export_under_another_name_costs_nothing(site, put):
    first = put("a.jsonl", days(1, 3))
    ingest(site)
    first.unlink()
    put("b.jsonl", [gcp_row(1), gcp_row(3), gcp_row(4)])
    assert loaded(site) == {1: 1, 2: 0, 3: 1, 4: 1}


def test_a_file_that_rolls_forward_keeps_the_rows_that_fall_out_of_it(site, put):
    put("latest.jsonl", days(1, 3))
    ingest(site)
    put("latest.jsonl", [gcp_row(2, 5, exported=5), *days(3, 4)])
    assert loaded(site) == {1: 1, 2: 6, 3: 1, 4: 1}


def test_a_day_is_final_once_google_has_exported_well_past_it(site, put):
    put("a.jsonl", days(1, 4))
    ingest(site)
    assert final_days(site) == {1, 2}


def test_a_credit_that_cannot_be_read_is_never_taken_for_none(site, put):
    put("a.jsonl", [gcp_row(1, credits=[{"amount": "ten"}])])
    with pytest.raises(SourceError, match=r"in/a\.jsonl: row 1: credits .*ten"):
        ingest(site)


def test_a_credit_in_parquet_that_is_no_number_is_refused(site, put):
    as_parquet(put("a.jsonl", [gcp_row(1, credits=[{"amount": "1"}]), gcp_row(2, credits=[{"amount": "ten"}])]))
    with pytest.raises(SourceError, match=r"in/a\.parquet: row 2: credits `ten`"):
        ingest(site)


def test_a_credit_in_parquet_is_stored_as_its_digits_in_json_are_whatever_its_size(site, put):
    draw = random.Random(7)
    amounts = [round(-draw.random() * 10 ** draw.randrange(-9, 10), draw.randrange(2, 13)) for _ in range(300)]
    amounts += [float(f"-0.{draw.randrange(10**9):09}5") for _ in range(300)]  # binary may round these the other way
    rows = [gcp_row(1, number, credits=[{"amount": amount}]) for number, amount in enumerate(amounts)]
    site.configure(GCP + "\n[sources.text]\ntype = 'gcp'\npath = 'text/*'\n").write("text/a.jsonl", as_jsonl(rows))
    as_parquet(put("a.jsonl", rows))
    assert site.ingest() == {}
    stored = "select credits, credit_amount from billing_raw.gcp_billing_export_raw where source = @name order by cost"
    assert len(from_parquet := site.query(stored, name="gcp")) == len(rows)
    assert from_parquet == site.query(stored, name="text")


@pytest.mark.parametrize("most_looked_up", [100, 1], ids=["labels repeat", "labels hardly repeat"])
def test_large_parquet_files_store_the_labels_and_credits_that_json_does(site, put, monkeypatch, most_looked_up):
    def pairs(*items):
        return [{"key": key, "value": value} for key, value in items]

    def row(day, number):
        one, other, odd = pairs(("a", "b")), pairs(("b", "a")), pairs(("App", ""), ("app", f'say "{day}"\\'))
        labels = [one, other, one + other, [], None, odd]
        credits = [[], None, [{"name": "Free", "amount": -1.5e-9, "type": None}, {"name": "Trial", "amount": -0.1}]]
        project = {"id": "shop", "labels": labels[number // 6]}
        return gcp_row(day, number, labels=labels[number % 6], project=project, credits=credits[number % 3])

    def stored(source):
        columns = "usage_date, cost, labels, project_labels, credits, credit_amount"
        return site.query(f"select {columns} from billing_raw.gcp_billing_export_raw where source = '{source}'")

    monkeypatch.setattr("billing_assets.connector.exports.reading._SMALL_BYTES", 0)
    monkeypatch.setattr("billing_assets.connector.files.reader._WORTH_PROBING_BYTES", 0)
    monkeypatch.setattr("billing_assets.connector.files.reader._MOST_LOOKED_UP", most_looked_up)
    site.configure(GCP + "\n[sources.text]\ntype = 'gcp'\npath = 'text/*'\n")
    for day in (1, 2):
        rows = [row(day, number) for number in range(36)] * 2
        site.write(f"text/{day}.jsonl", as_jsonl(rows))
        as_parquet(put(f"{day}.jsonl", rows))
    assert site.ingest() == {}

    assert sorted(map(str, stored("gcp"))) == sorted(map(str, stored("text")))
    assert len({(row["labels"], row["project_labels"]) for row in stored("gcp")}) == 34


def test_a_files_own_row_numbers_give_no_two_rows_one_id(site, put, monkeypatch):
    monkeypatch.setattr("billing_assets.connector.exports.reading._SMALL_BYTES", 0)
    as_parquet(put("a.jsonl", [gcp_row(1, cost, file_row_number=0, File_Index=7) for cost in (1, 2, 3)]))
    assert total(site) == 6
    assert len(site.query("select distinct line_id from billing_raw.gcp_billing_export_raw")) == 3


def test_a_files_own_columns_are_not_taken_for_a_credit_or_a_label(site, put):
    own = {"item": {"amount": 5}, "pair": "text", "labels": [{"key": "app", "value": "web"}]}
    as_parquet(put("a.jsonl", [gcp_row(1, **CREDITED | own)]))
    assert total(site) == 0.75
    assert site.query("select labels from billing_raw.gcp_billing_export_raw") == [{"labels": '{"app":"web"}'}]


def test_the_source_needs_a_table_or_a_path(site):
    with pytest.raises(SettingsError, match="either `table`"):
        _ = site.configure("start_date = 2026-06-01\n[sources.gcp]").project


def test_a_narrower_extract_under_the_same_name_keeps_the_days_at_its_ends(site, put):
    put("a.jsonl", days(1, 4))
    ingest(site)
    put("a.jsonl", days(2, 3))
    assert loaded(site) == {1: 1, 2: 1, 3: 1, 4: 1}


def test_a_late_row_of_the_same_month_says_nothing_of_the_days_after_it(site, put):
    put("10.jsonl", [gcp_row(10, usage_end_time="2026-06-10 06:00:00 UTC")])
    put("19.jsonl", [gcp_row(1, 2, exported=19), gcp_row(19), gcp_row(21), gcp_row(22)])
    assert loaded(site) == {1: 2, 10: 1, 19: 1, 20: 0, 21: 1, 22: 1}
    assert final_days(site) == {19, 20}


def test_history_that_google_exported_all_at_once_is_final(site, put):
    put("a.jsonl", days(1, 3, exported=19))
    ingest(site)
    assert final_days(site) == {1, 2, 3}


@pytest.mark.parametrize(("until", "today", "last_final"), [(10, 11, 8), (10, 13, 10), (12, 20, 8)])
def test_a_retired_source_s_last_days_become_final_if_its_files_reach_its_end(site, put, until, today, last_final):
    site.configure(f"{GCP}until = {june(until)}").now = at(today)
    put("june.jsonl", days(1, 10))
    ingest(site)
    assert final_days(site) == set(range(1, last_final + 1))
