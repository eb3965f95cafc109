"""Reading what an API answered: JSON within stated limits, and the shape that we rely on."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from email.utils import parsedate_to_datetime
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from billing_assets.core.errors import SourceError

MAX_NESTING = 32
MAX_EXPONENT = 400
_MAX_COMPLAINT = 300


class RefusedError(SourceError):
    """The vendor understood the request and said no, so asking again would not help."""


class DeniedError(RefusedError):
    """The token is wrong or lacks a permission."""


@dataclass(frozen=True)
class Fault:
    kind: Literal["denied", "refused", "passing"]
    """A passing fault is worth another try."""
    wait: float | None = None
    """The seconds that the vendor asks for."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    document: Mapping[str, Any]
    """Empty when the body is not a JSON object."""
    asked_at: datetime

    @property
    def errors(self) -> list[Mapping[str, Any]]:
        found = self.document.get("errors") or [self.document.get("error") or self.document]
        listed = found if isinstance(found, list) else []
        errors = [{"message": each} if isinstance(each, str) else each for each in listed]
        return [each for each in errors if isinstance(each, dict)]

    @property
    def complaint(self) -> str:
        """The vendor's own words, on one line."""
        text = " ".join("; ".join(str(each["message"]) for each in self.errors if each.get("message")).split())
        return "".join(filter(str.isprintable, text))[:_MAX_COMPLAINT]

    @property
    def sent_at(self) -> datetime:
        """By the vendor's clock where it says, since that is the one its deadlines refer to."""
        return _http_date(self.headers.get("date", "")) or self.asked_at

    @property
    def retry_after(self) -> float | None:
        if moment := _http_date(self.headers.get("retry-after", "")):
            return max((moment - self.sent_at).total_seconds(), 0)
        return self.number("retry-after")

    def number(self, header: str) -> float | None:
        with suppress(ValueError):
            if (value := float(self.headers.get(header, ""))) >= 0:
                return value
        return None

    def fault(self) -> Fault | None:
        """What the status alone says."""
        if self.status == 200:
            return None
        if self.status in (408, 429) or self.status >= 500:
            return Fault("passing", self.retry_after)
        return Fault("denied" if self.status in (401, 403) else "refused")

    def advised_fault(self) -> Fault | None:
        """As Anthropic's and OpenAI's SDKs judge it: by `x-should-retry` and `retry-after-ms`, and 409 may pass."""
        fault, advice = self.fault(), self.headers.get("x-should-retry")
        if fault is None or fault.kind == "denied":
            return fault
        if advice == "false" or (advice != "true" and fault.kind == "refused" and self.status != 409):
            return Fault("refused")
        milliseconds = self.number("retry-after-ms")
        return Fault("passing", self.retry_after if milliseconds is None else milliseconds / 1000)


def _http_date(text: str) -> datetime | None:
    try:
        return _in_utc(parsedate_to_datetime(text))
    except (ValueError, OverflowError):
        return None


def read_json(text: str) -> dict[str, Any] | None:
    """None when the text is not a whole JSON object. Numbers with a fraction become Decimal."""
    try:
        document = _storable(json.loads(text, parse_float=Decimal, parse_constant=str), MAX_NESTING)
    except RecursionError:
        raise SourceError(f"the reply nests deeper than the limit of {MAX_NESTING} levels") from None
    except (ValueError, ArithmeticError):
        return None
    return document if isinstance(document, dict) else None


def _storable(value: Any, levels: int) -> Any:
    if isinstance(value, dict | list) and not levels:
        raise RecursionError
    if isinstance(value, dict):
        return {_storable(key, levels): _storable(item, levels - 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_storable(item, levels - 1) for item in value]
    if isinstance(value, str):
        # Half of an emoji, as left by a name that was cut short, stops both engines' JSON readers.
        return value.encode(errors="replace").decode()
    if isinstance(value, Decimal) or (isinstance(value, int) and value.bit_length() > 63):
        return _writable(Decimal(value))
    return value


def _writable(number: Decimal) -> Decimal:
    if abs(number.adjusted()) > MAX_EXPONENT:
        if not number:
            return Decimal(0)  # OpenAI has sent 0E-6176
        raise SourceError(f"the reply holds a number whose exponent is past the limit of {MAX_EXPONENT}")
    return number


def _in_utc(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9000:
        raise ValueError("not a plausible time")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


# The bounds keep every product and sum in staging inside the warehouse's decimals.
Amount = Annotated[Decimal, Field(gt=-(10**12), lt=10**12), AfterValidator(_writable)]
Quantity = Annotated[Decimal, Field(gt=-(10**20), lt=10**20), AfterValidator(_writable)]
Currency = Annotated[str, StringConstraints(pattern=r"^[A-Za-z]{3}$", to_upper=True)]
Moment = Annotated[datetime, AfterValidator(_in_utc)]


class Shape(BaseModel):
    """The fields that we or staging read, named as the vendor names them. Any others are kept as they came."""

    model_config = ConfigDict(extra="allow", hide_input_in_errors=True, defer_build=True)

    def payload(self, **added: Any) -> dict[str, Any]:
        """For the raw table. What we add is prefixed, so that it can never collide with a vendor's field."""
        return self.model_dump(exclude_unset=True) | {f"_{key}": value for key, value in added.items()}


ShapeT = TypeVar("ShapeT", bound=Shape)


def expect(shape: type[ShapeT], document: Mapping[str, Any]) -> ShapeT:
    try:
        return shape.model_validate(document)
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"]))
        cause = "is missing" if problem["type"] == "missing" else problem["msg"].removeprefix("Value error, ")
        raise SourceError(f"the reply is not as documented, so nothing was stored ({field}: {cause})") from None
