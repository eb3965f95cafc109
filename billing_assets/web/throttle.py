"""Slowing down guesses at the token."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from datetime import datetime, timedelta
from ipaddress import IPv6Address, IPv6Network, ip_address

FREE_GUESSES = 10
GUESS_EVERY = timedelta(seconds=30)
MOST_CLIENTS = 10_000


class ThrottledError(Exception):
    def __init__(self, wait: timedelta) -> None:
        self.seconds = -(-wait // timedelta(seconds=1))
        super().__init__(f"Too many wrong tokens. Try again in {self.seconds} second{'s' * (self.seconds != 1)}.")


class Throttle:
    """A leaky bucket for each client. When there are too many, the one that has been quiet longest is forgotten."""

    def __init__(self, clock: Callable[[], datetime]) -> None:
        self._clock = clock
        self._empty_at: OrderedDict[Hashable, datetime] = OrderedDict()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._empty_at)

    def attempt(self, client: Hashable, *, is_right: bool) -> None:
        """While a client must wait, the right token is refused too, or the reply would still tell it from a guess."""
        with self._lock:
            now = self._clock()
            empty_at = max(self._empty_at.get(client, now), now)
            if empty_at > now + FREE_GUESSES * GUESS_EVERY:  # The clock was put back.
                empty_at = self._empty_at[client] = now + FREE_GUESSES * GUESS_EVERY
            if (wait := empty_at - now - (FREE_GUESSES - 1) * GUESS_EVERY) > timedelta(0):
                raise ThrottledError(wait)
            if not is_right:
                self._empty_at[client] = empty_at + GUESS_EVERY
                self._empty_at.move_to_end(client)
                if len(self._empty_at) > MOST_CLIENTS:
                    self._empty_at.popitem(last=False)


def network_of(host: str) -> str:
    """One IPv6 customer has a whole /64. What is no address, such as a proxy's nonsense, counts as one client."""
    try:
        address = ip_address(host)
    except ValueError:
        return ""
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return str(address)
