"""Answering a question from the warehouse, or from memory while that answer still holds."""

from collections.abc import Callable
from functools import partial

from fastapi import Request, Response

from billing_assets.core.cache import Cache
from billing_assets.core.errors import SettingsError
from billing_assets.project import Project
from billing_assets.warehouse.duckdb.published import published_version
from billing_assets.web.questions import Question
from billing_assets.web.reading import Reading, Reply, read_reply
from billing_assets.web.workers import Workers

_CACHE_BYTES = 64 * 2**20


class Replies:
    def __init__(self, project: Project, workers: Workers) -> None:
        self._project = project
        self._workers = workers
        self._replies = Cache[Reply](_CACHE_BYTES, lambda reply: len(reply.body))

    def answer(self, request: Request, question: Question, make: Callable[[Reading], Reply]) -> Response:
        """`make` may be sent to another process, so it cannot be a closure."""
        question.check(self._project.settings.own_dimensions)
        for name in request.query_params:
            if len(request.query_params.getlist(name)) > 1 and not isinstance(question.parameters.get(name), tuple):
                raise SettingsError(f"{name}: give it only once.")
        project = self._project
        version = published_version(project.settings) if project.dialect.engine == "duckdb" else None
        # Even with no run, a day ends and a late source becomes a missing one.
        hour = project.clock().replace(minute=0, second=0, microsecond=0)
        key = (version, hour, request.scope["path"], question)
        reply = self._replies.get(key, lambda: self._read(question, make))
        return Response(reply.body, headers=reply.headers, media_type=reply.media_type)

    def _read(self, question: Question, make: Callable[[Reading], Reply]) -> Reply:
        return self._workers.run(partial(read_reply, question, make, is_crowded=self._replies.pending > 1))
