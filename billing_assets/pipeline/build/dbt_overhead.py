"""Sparing dbt work whose result nobody sees, which is a sixth of a small build. No option of dbt's does this."""

from functools import cache
from typing import Any


@cache
def trim() -> None:
    """Best called before dbt is imported."""
    from mashumaro.config import BaseConfig

    BaseConfig.lazy_compilation = True  # as dbt sets for its own classes
    _keep_plain_defaults()
    _skip_unheard_events()


def _keep_plain_defaults() -> None:
    """For each default in dbt's JSON schemas, mashumaro compiles a class, only to write `None` as `None`."""
    from mashumaro.jsonschema import schema

    serialized = schema._default

    def default(kind: Any, value: Any, *config: Any) -> Any:
        return value if value is None or type(value) in (bool, int, str) else serialized(kind, value, *config)

    schema._default = default  # type: ignore[assignment]


def _skip_unheard_events() -> None:
    """dbt makes a message of every debug event before it asks who listens. Callbacks want only warnings and errors."""
    from dbt_common.events.event_manager import EventManager

    fire = EventManager.fire_event

    def fire_if_heard(manager: EventManager, e: Any, level: Any = None, *more: Any, **options: Any) -> None:
        if (level or e.level_tag()) != "debug" or any(logger.level == "debug" for logger in manager.loggers):
            fire(manager, e, level, *more, **options)

    EventManager.fire_event = fire_if_heard  # type: ignore[method-assign, assignment]
