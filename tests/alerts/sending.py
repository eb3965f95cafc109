"""Raising and sending alerts, and the settings for it."""

from billing_assets.alerts.delivery import send_unsent
from billing_assets.alerts.outbox import Alert, raise_alerts

START = "start_date = 2026-06-01\n"
NASTY = "<!channel> & <http://x|y>"
SPIKE = Alert("spike", "Cost is up", (f"Resources: {NASTY} $90.00",), "/history?vendor=aws&env=prod")


def email(server, more="", to='"ops@example.com"'):
    return (
        f'[alerts.email]\nhost = "127.0.0.1"\nport = {server.port}\nfrom = "Costs <c@example.com>"\nto = {to}\n{more}'
    )


def send(site, *alerts):
    with site.project.warehouse() as warehouse:
        raise_alerts(warehouse, alerts, site.now)
    return send_unsent(site.project)


def attempts(site):
    rows = site.query("select alert_key, channel, status from ops.notification_log order by all")
    return [tuple(row.values()) for row in rows]
