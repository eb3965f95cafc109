"""An invoice counts once, as it last was, when its key or the settings change. Nothing here builds."""

from datetime import UTC, date, datetime

import pytest

from tests.vendors.revenue.test_loading_revenue import HEADER, RATES, SETTINGS, invoices, known, load, stored

PLAIN = "merchant_id,amount,date\n"


@pytest.fixture
def shop(site):
    return site.configure(SETTINGS)


def without_ids(text):
    return "".join(line.partition(",")[2] for line in text.splitlines(keepends=True))


def voided(text, day):
    return text.replace(f"-{day:02},paid", f"-{day:02},void")


def remove(site, name):
    (site.folder / "revenue" / name).unlink()


def merchants(site):
    return [merchant for merchant, _ in stored(site)]


@pytest.mark.parametrize("is_removed", [True, False])
@pytest.mark.parametrize("gains_ids", [True, False])
def test_invoices_count_once_when_a_new_export_gains_or_loses_ids(shop, gains_ids, is_removed):
    old = invoices(1, 2, 3, 4) + "twin,m2,10,2026-06-02,paid\n"
    new = voided(invoices(2, 3, 4, 5), 3) + "twin,m2,10,2026-06-02,paid\nlater,m4,7,2026-06-04,paid\n"
    load(shop, a_csv=without_ids(old) if gains_ids else old)
    if is_removed:
        remove(shop, "a.csv")
    expected = [("m1", 10), ("m2", 10), ("m2", 10), ("m4", 7), ("m4", 10), ("m5", 10)]
    for text in (new, invoices(5)):
        load(shop, b_csv=text if gains_ids else without_ids(text))
        assert stored(shop) == expected
    assert load(shop.configure(SETTINGS + RATES)) == "nothing new"


def test_invoices_count_once_when_a_new_export_has_its_ids_in_another_column(shop):
    load(shop, a_csv=invoices(1, 2))
    remove(shop, "a.csv")
    shop.configure(SETTINGS + 'columns = { invoice_id = "number" }\n')
    load(shop, b_csv=invoices(2, 3).replace("invoice_id", "number").replace("\nin", "\nN"))
    assert merchants(shop) == ["m1", "m2", "m3"]


def test_a_rolling_export_that_is_numbered_anew_does_not_double_its_first_day(shop):
    load(shop, a_csv=invoices(1, 2, 3))
    load(shop, a_csv=invoices(2, 3, 4).replace("\nin", "\nN"))
    assert merchants(shop) == ["m1", "m2", "m3", "m4"]


@pytest.mark.parametrize(
    ("old", "new", "setting", "cause"),
    [
        (without_ids(invoices(1, 2)), invoices(1, 2, amount=12), "", "different amounts on 2026-06-01"),
        (invoices(1, 2), invoices(1, 2).replace("\nin", "\nN"), "", "seems to repeat"),
        (
            without_ids(invoices(1, 2)),
            "shop,amount,date\ns1,10,2026-06-01\ns2,10,2026-06-02\n",
            'columns = { merchant_id = "shop" }\n',
            "seems to repeat",
        ),
    ],
    ids=["other amounts", "other ids", "other merchants"],
)
def test_invoices_that_may_be_stored_already_are_refused_with_a_fix_that_works(shop, old, new, setting, cause):
    load(shop, a_csv=old)
    remove(shop, "a.csv")
    shop.configure(SETTINGS + setting).write("revenue/b.csv", new)
    error, fix = shop.ingest()["revenue"], 'forget = ["revenue/a.csv"]'
    assert cause in error
    assert fix in error
    assert stored(shop) == [("m1", 10), ("m2", 10)]
    load(shop.configure(SETTINGS + setting + fix))
    assert stored(shop, "export") == [("revenue/b.csv",)] * 2


def test_equal_invoices_all_count_if_their_ids_or_their_file_tell_them_apart(shop):
    load(shop, a_csv=invoices(1, 2) + ",m1,10,2026-06-01,paid\n")
    remove(shop, "a.csv")
    load(shop, b_csv=invoices(1) + "other,m2,10,2026-06-02,paid\n")
    assert merchants(shop) == ["m1", "m1", "m2", "m2"]
    shop.write("revenue/c.csv", f"{HEADER}third,m1,7,2026-06-01,paid\n")
    assert "one invoice or two" in shop.ingest()["revenue"]


@pytest.mark.parametrize("added", [[], [13]], ids=["same file", "file has grown"])
def test_correcting_date_order_leaves_nothing_on_the_misread_days(shop, added):
    def export(*days):
        return PLAIN + "".join(f"m{day},10,11/{day:02}/2026\n" for day in days)

    shop.now = datetime(2026, 12, 20, tzinfo=UTC)
    load(shop.configure(SETTINGS + 'date_order = "dmy"'), a_csv=export(7, 8, 12))
    shop.configure(SETTINGS + 'date_order = "mdy"')
    load(shop, **({"a_csv": export(7, 8, 12, *added)} if added else {}))
    assert stored(shop, "invoice_date") == [(date(2026, 11, day),) for day in (7, 8, 12, *added)]
    assert known(shop) == ["2026-11-01 to 2026-11-30"]


def test_correcting_the_date_column_keeps_what_a_rolling_export_left_behind(shop):
    def export(*days):
        return "merchant_id,amount,date,issued\n" + "".join(f"m{d},10,2026-06-1{d},2026-06-0{d}\n" for d in days)

    load(shop, a_csv=export(1, 2, 3) + "early,10,2026-06-12,2026-06-02\n")
    load(shop, a_csv=export(2, 3, 4))
    load(shop.configure(SETTINGS + 'columns = { date = "issued" }'))
    assert stored(shop, "merchant_id, day(invoice_date)") == [
        ("early", 12),
        ("m1", 11),
        ("m2", 2),
        ("m3", 3),
        ("m4", 4),
    ]


@pytest.mark.parametrize("is_removed", [True, False])
def test_a_correction_outlasts_the_export_that_made_it_until_that_is_forgotten(shop, is_removed):
    load(shop, history_csv=invoices(1, 2, 3))
    load(shop, recent_csv=voided(invoices(2, 3, 4), 2).replace("m3,10", "m3,12"))
    load(shop, recent_csv=invoices(5))
    if is_removed:
        remove(shop, "recent.csv")
    load(shop.configure(SETTINGS + RATES))
    assert stored(shop) == [("m1", 10), ("m3", 12), ("m4", 10), ("m5", 10)]
    load(shop.configure(SETTINGS + 'forget = ["revenue/recent.csv"]'))
    assert stored(shop)[:3] == [("m1", 10), ("m2", 10), ("m3", 10)]


@pytest.mark.parametrize("written", [str, without_ids])
def test_a_month_that_is_exported_again_has_the_last_word_over_a_rolling_export_saved_before(shop, written):
    load(shop, june_csv=written(invoices(1, 2)), recent_csv=written(invoices(2, 3)))
    load(shop, june_csv=written(voided(invoices(1, 2), 2)))
    load(shop, recent_csv=written(invoices(3, 4)))
    load(shop, june_csv=written(voided(invoices(1, 2), 2)))
    assert merchants(shop) == ["m1", "m3", "m4"]


def test_an_invoice_that_was_given_up_counts_again_when_a_later_export_has_it_paid(shop):
    load(shop, june_csv=invoices(1, 2))
    load(shop, recent_csv=voided(invoices(2, 3), 2))
    load(shop, recent_csv=invoices(3, 4))
    load(shop, june_csv=invoices(1, 2))
    assert merchants(shop) == ["m1", "m2", "m3", "m4"]


def test_exports_that_follow_each_other_may_share_a_day_with_equal_invoices(shop):
    load(shop, a_csv=invoices(1, 2) + "again,m2,10,2026-06-02,paid\n")
    remove(shop, "a.csv")
    load(shop, b_csv=invoices(3) + "third,m2,10,2026-06-02,paid\n")
    assert merchants(shop) == ["m1", "m2", "m2", "m2", "m3"]


@pytest.mark.parametrize("amount", [10, 4])
def test_two_billing_systems_that_once_charge_a_merchant_on_the_same_day_both_count(shop, amount):
    load(shop, stripe_csv=invoices(1, 20), manual_csv=f"{PLAIN}m1,{amount},2026-06-01\nm9,5,2026-06-03\n")
    assert sum(usd for _, usd in stored(shop)) == 25 + amount


@pytest.mark.parametrize("later", ["", 'refunds = { path = "back.csv" }\nforget = ["back.csv", "typo.csv"]'])
def test_refunds_go_with_their_setting_or_when_their_file_is_forgotten(shop, later):
    shop.configure(SETTINGS + 'refunds = { path = "back.csv" }').write("back.csv", invoices(2, amount=3))
    load(shop, a_csv=invoices(1))
    assert stored(shop) == [("m1", 10), ("m2", -3)]
    (shop.folder / "back.csv").unlink()
    said = load(shop.configure(SETTINGS + later))
    assert stored(shop) == [("m1", 10)]
    assert "back.csv" not in said
    assert ("forget names typo.csv" in said) == bool(later)


def test_a_new_alias_renames_the_invoices_of_a_deleted_file_once(shop):
    load(shop.configure(SETTINGS + 'merchants = { m2 = "m3", m3 = "x" }'), a_csv=invoices(1, 2, 3))
    remove(shop, "a.csv")
    load(shop.configure(SETTINGS + 'merchants = { m1 = "shop", m2 = "m3", m3 = "x" }'))
    assert merchants(shop) == ["m3", "shop", "x"]


@pytest.mark.parametrize("name", ["june_csv", "recent_csv"])
def test_an_export_without_ids_that_begins_at_midday_takes_none_of_the_mornings_invoices_away(shop, name):
    load(shop, june_csv=f"{PLAIN}m0,1,2026-06-19\nm1,100,2026-06-20\nm1,50,2026-06-20\n")
    for later in ("m2,7,2026-06-21\n", "m2,7,2026-06-21\nm3,8,2026-06-22\n"):
        load(shop, **{name: f"{PLAIN}m1,50,2026-06-20\n{later}"})
    assert sorted(stored(shop)) == [("m0", 1), ("m1", 50), ("m1", 100), ("m2", 7), ("m3", 8)]


def test_but_a_row_that_is_deleted_from_the_day_on_which_an_export_always_began_is_withdrawn(shop):
    load(shop, may_csv=f"{PLAIN}m0,1,2026-05-31\n", june_csv=f"{PLAIN}m1,100,2026-06-01\nm1,50,2026-06-01\n")
    load(shop, june_csv=f"{PLAIN}m1,50,2026-06-01\n")
    assert stored(shop) == [("m0", 1), ("m1", 50)]
