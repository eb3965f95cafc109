"""Sending by mail."""

import ipaddress
import ssl
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from billing_assets.alerts.delivery import Sent
from billing_assets.alerts.outbox import Alert
from tests.alerts.sending import SPIKE, START, attempts, email, send
from tests.alerts.servers import PASSWORD, dripping_server, mail_server

pytestmark = pytest.mark.usefixtures("unpublished")


SMTP_ANSWERS = (b"220 hello", b"250 ehlo", b"250 sender", b"250 recipient", b"354 go on", b"250 queued")


@pytest.mark.parametrize(("answered", "status"), [(0, "failed"), (1, "failed"), (5, "failed"), (6, "sent")])
def test_a_mail_server_that_drips_misses_the_deadline_unless_it_has_taken_the_mail(site, impatient, answered, status):
    with dripping_server(*SMTP_ANSWERS[:answered], start=b"250 ") as port:
        errors = send(site.configure(START + email(SimpleNamespace(port=port))), SPIKE).errors
    assert attempts(site) == [("spike", "email", status)]
    assert all("no complete answer within" in error for error in errors)


@pytest.fixture
def certificate(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=test")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    signed = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "server.pem").write_bytes(signed.public_bytes(pem) + secret)
    return tmp_path / "server.pem"


@pytest.mark.parametrize(("security", "option"), [("starttls", "tls_context"), ("tls", "ssl_context")])
def test_mail_goes_encrypted_and_only_to_a_trusted_server(site, certificate, monkeypatch, security, option):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate)
    with mail_server(**{option: context}) as mail:
        site.configure(START + email(mail, f'security = "{security}"\nusername = "costs"'))
        site.environ["SMTP_PASSWORD"] = PASSWORD
        assert "certificate" in send(site, SPIKE).errors[0]
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert (send(site), len(mail.messages)) == (Sent(1), 1)


def test_a_server_without_starttls_gets_nothing_in_the_clear(site, mail):
    site.configure(START + email(mail, 'security = "starttls"'))
    assert ("STARTTLS" in send(site, SPIKE).errors[0], mail.messages) == (True, [])


def test_one_bad_recipient_is_told_of_once_and_does_not_repeat_the_mail_to_the_rest(site, mail, caplog):
    site.configure(START + email(mail, to='"ops@example.com, nobody@example.com"'))
    assert (send(site, SPIKE), send(site, Alert("next", "Next")), send(site)) == (Sent(2), Sent(1), Sent(0))
    assert [each["Subject"] for each in mail.messages] == [
        "Cost is up",
        "Alerts are not reaching email:nobody@example.com",
        "Next",
    ]
    assert ("spike", "email:nobody@example.com", "refused") in attempts(site)
    assert "nobody@example.com" in caplog.text


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("Doe, Jane <jane@example.com>", "Doe, Jane"),
        ('"Doe, Jane" <jane@example.com>', "Doe, Jane"),
        ("[Costs] <jane@example.com>", "[Costs]"),
        ("José <jane@example.com>", "José"),
        ("jane@example.com (Jane)", "Jane"),
    ],
)
def test_a_name_beside_an_address_stays_a_name(site, mail, written, name):
    send(
        site.configure(START + email(mail, to=f"['{written}']").replace('"Costs <c@example.com>"', f"'{written}'")),
        SPIKE,
    )
    [message] = mail.messages
    named = {(each.display_name, each.addr_spec) for key in ("From", "To") for each in message[key].addresses}
    assert (mail.recipients, named) == ([["jane@example.com"]], {(name, "jane@example.com")})


def test_a_recipient_that_is_put_off_is_tried_again_alone(site, mail):
    site.configure(START + email(mail, to='["ops@example.com", "Chief <cto@example.com>"]'))
    mail.busy = {"cto@example.com"}
    for _ in range(2):
        [error] = send(site, SPIKE).errors
        assert error.startswith("email:cto@example.com: ")
    mail.busy = set()
    assert (send(site), send(site)) == (Sent(1), Sent(0))
    assert mail.recipients == [["ops@example.com"], ["cto@example.com"]]
    assert [each["Subject"] for each in mail.messages] == ["Cost is up"] * 2


def test_a_recipient_that_is_put_off_and_then_refused_is_given_up(site, mail):
    site.configure(START + email(mail, to='["ops@example.com", "nobody@example.com"]'))
    mail.busy = {"nobody@example.com"}
    assert send(site, SPIKE).errors
    mail.busy = set()
    assert (send(site).errors, send(site)) == ((), Sent(0))
    assert [each["Subject"] for each in mail.messages].count("Cost is up") == 1
