"""What version 1 left in its incidents and its outbox, opened by this version."""

from billing_assets.alerts.delivery import Sent
from billing_assets.alerts.incidents.about import rules_hash
from billing_assets.alerts.incidents.judged_rules import JudgedRules
from billing_assets.warehouse.duckdb.reader import connect
from tests.alerts.sending import send
from tests.alerts.servers import slack_server
from tests.warehouse.formats.test_stored_formats import restore


def test_the_first_check_after_an_upgrade_is_one_under_new_rules(tmp_path):
    site = restore(tmp_path, 1)
    with site.project.warehouse() as warehouse:
        assert JudgedRules.read(warehouse).changed_since(rules_hash(site.project.settings)) == site.now.date()


def test_what_version_1_could_not_send_goes_once(tmp_path):
    site = restore(tmp_path, 1)
    with connect(site.project.settings.duckdb_path) as connection:
        connection.execute("""
            insert into ops.alert_outbox
            select key, key, '', null, '2026-11-01' from unnest(['failed', 'sent', 'untried']) as keys(key);
            insert into ops.notification_log
            select key, 'slack', key, null, '2026-11-01' from unnest(['failed', 'sent']) as keys(key)
        """)
    with slack_server() as slack:
        site.environ["SLACK_WEBHOOK_URL"] = slack.webhook
        assert (send(site), send(site)) == (Sent(2), Sent(0))
    texts = [block["text"]["text"] for block in slack.messages[0]["blocks"]]
    assert texts == [f"*{key}*\nSent late: this is as it stood on 2026-11-01." for key in ("failed", "untried")]
