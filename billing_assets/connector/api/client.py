"""The one HTTP client: time limits, bounded retries, bounded paging, and no token in anything it says or keeps."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, TypeVar

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from billing_assets.connector.api.landing_zone import LandingZone
from billing_assets.connector.api.replies import DeniedError, Fault, RefusedError, Reply, ShapeT, expect, read_json
from billing_assets.connector.api.secrets import redact
from billing_assets.connector.source import FetchContext
from billing_assets.core.deadline import DeadlineError, call_within
from billing_assets.core.errors import SourceError

log = logging.getLogger(__name__)

TIMEOUT = httpx.Timeout(60, connect=10)
DEADLINE_SECONDS = 180
"""For one whole exchange, from looking up the host to the last byte: a server that drips trips no time-out."""
ATTEMPTS = 5
LONGEST_WAIT_SECONDS = 330
"""Just over the five minutes for which Cloudflare blocks."""
TOTAL_WAIT_SECONDS = 900
MAX_REPLY_MIB = 64
MAX_PAGES = 1000

PageT = TypeVar("PageT")


class _PassingError(SourceError):
    def __init__(self, cause: str, wait: float | None = None) -> None:
        super().__init__(cause)
        self.wait = wait


class Endpoint(Protocol):
    """What the client needs to know of the source that it calls for."""

    @property
    def name(self) -> str: ...
    @property
    def url(self) -> str: ...
    @property
    def requirement(self) -> str: ...
    def fault(self, reply: Reply) -> Fault | None: ...


@dataclass(repr=False)
class ApiClient:
    source: Endpoint
    context: FetchContext
    http: httpx.Client
    secrets: Mapping[str, str]
    landing_zone: LandingZone | None
    _waited: float = 0

    def get(self, path: str, shape: type[ShapeT], query: Mapping[str, Any] | None = None) -> ShapeT:
        given = {key: value for key, value in (query or {}).items() if value is not None}
        return self._call(self.http.build_request("GET", self.source.url + path, params=given), shape)

    def post(self, shape: type[ShapeT], body: Mapping[str, Any]) -> ShapeT:
        """For GraphQL queries, which change nothing and so are safe to repeat."""
        return self._call(self.http.build_request("POST", self.source.url, json=body), shape)

    def pages(self, ask: Callable[[Any], PageT], after: Callable[[PageT], tuple[bool, Any]]) -> Iterator[PageT]:
        """`ask` takes a cursor, None at first. `after` says whether more follows a page, and at which cursor."""
        seen: list[Any] = [None]
        while len(seen) <= MAX_PAGES:
            yield (page := ask(seen[-1]))
            has_more, cursor = after(page)
            if not has_more:
                return
            if cursor in seen or cursor == "":
                raise SourceError(f"page {len(seen)} promises more but leads to no new page, so nothing was stored")
            seen.append(cursor)
        raise SourceError(f"the reply runs past the limit of {MAX_PAGES} pages. Load fewer days with --from and --to.")

    def _call(self, request: httpx.Request, shape: type[ShapeT]) -> ShapeT:
        retrying = Retrying(
            retry=retry_if_exception_type(_PassingError),
            stop=stop_after_attempt(ATTEMPTS),
            wait=_pause,
            before_sleep=self._agree_to_wait,
            sleep=self.context.sleep,
            reraise=True,
        )
        try:
            return expect(shape, retrying(self._attempt, request))
        except SourceError as error:
            kind = type(error) if isinstance(error, RefusedError) else SourceError
            gave_up = f". Gave up after {ATTEMPTS} tries." if isinstance(error, _PassingError) else ""
            message = f"{request.method} {request.url.host}{request.url.path}: {error}{gave_up}"
        # Raised out here so that it is not chained to httpx's error, which holds the request and its token.
        raise kind(self._redact(message))

    def _agree_to_wait(self, state: RetryCallState) -> None:
        cause, seconds = self._redact(str(_failure(state))), state.upcoming_sleep
        self._waited += seconds
        if seconds > LONGEST_WAIT_SECONDS:
            raise SourceError(f"{cause}. The vendor asks for a wait of {seconds:.0f} s; run again after that.")
        if self._waited > TOTAL_WAIT_SECONDS:
            raise SourceError(f"{cause}. Gave up, as the waits would pass {TOTAL_WAIT_SECONDS} s in all.")
        log.info("%s: %s; trying again in %.0f s", self.source.name, cause, seconds)

    def _attempt(self, request: httpx.Request) -> Mapping[str, Any]:
        response, text = self._exchange(request)
        document = read_json(text)
        reply = Reply(response.status_code, response.headers, document or {}, self.context.now)
        if fault := self.source.fault(reply):
            raise self._error(fault, reply)
        if document is None:
            raise _PassingError("the reply is cut off or is not a JSON object")
        if self.landing_zone:
            self.landing_zone.keep(request, text)
        return document

    def _exchange(self, request: httpx.Request) -> tuple[httpx.Response, str]:
        try:
            return call_within(DEADLINE_SECONDS, partial(self._receive, request))
        except DeadlineError as error:
            raise _PassingError(f"timed out: {error}") from None

    def _receive(self, request: httpx.Request) -> tuple[httpx.Response, str]:
        """Heeds the deadline too, so that a call that was left behind stops reading."""
        deadline, body = time.monotonic() + DEADLINE_SECONDS, bytearray()
        try:
            response = self.http.send(request, stream=True, follow_redirects=False)
            try:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY_MIB * 2**20:
                        raise SourceError(f"the reply is larger than the limit of {MAX_REPLY_MIB} MiB")
                    if time.monotonic() > deadline:
                        raise DeadlineError(DEADLINE_SECONDS)
            finally:
                response.close()
        except httpx.TimeoutException:
            raise _PassingError("timed out") from None
        except httpx.RequestError as error:
            raise _PassingError(f"the connection failed ({str(error) or type(error).__name__})") from None
        return response, self._redact(body.decode("utf-8-sig", errors="replace"))

    def _error(self, fault: Fault, reply: Reply) -> SourceError:
        status = "the vendor reports an error" if reply.status == 200 else f"HTTP {reply.status}"
        cause = f"{status} ({reply.complaint})" if reply.complaint else status
        if fault.kind == "passing":
            return _PassingError(cause, fault.wait)
        if fault.kind == "denied":
            return DeniedError(f"{cause}. {self.source.requirement}.")
        if 300 <= reply.status < 400:
            return SourceError(f"{cause}. A redirect is never followed, as it would carry the token; check base_url.")
        return RefusedError(cause)

    def _redact(self, text: str) -> str:
        return redact(text, self.secrets)


def _failure(state: RetryCallState) -> _PassingError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, _PassingError)
    return error


def _pause(state: RetryCallState) -> float:
    return max(_failure(state).wait or 0, 2.0 ** (state.attempt_number - 1))
