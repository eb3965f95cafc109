"""Whether a host is this machine, where a secret may travel without encryption."""

from ipaddress import ip_address


def is_loopback(host: str | None) -> bool:
    try:
        return (host or "").lower() == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False
