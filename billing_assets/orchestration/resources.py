"""The resource that gives ops, checks, schedules and sensors the project. They ask for `billing: ProjectResource`."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import dagster as dg

from billing_assets.core.days import utc_now
from billing_assets.orchestration.failures import explained_failures
from billing_assets.pipeline.bad_settings import alerting_on_bad_settings
from billing_assets.project import Project, load_project


class ProjectResource(dg.ConfigurableResource["ProjectResource"]):
    """This installation's settings, sources and warehouse."""

    settings_file: str

    def load(self) -> Project:
        """Settings are read anew each time, so that a long-lived sensor and the runs that it starts agree."""
        file = Path(self.settings_file)
        with alerting_on_bad_settings(file, utc_now(), in_dagster=True):
            return load_project(file, in_dagster=True)

    @contextmanager
    def connected(self) -> Iterator[Project]:
        """The project, with its BigQuery client if it needs one."""
        project = self.load()
        settings = project.settings.warehouse
        # dagster-gcp's resource takes no endpoint and always looks up credentials.
        if settings.engine == "duckdb" or settings.api_endpoint:
            yield project
            return
        from dagster_gcp import BigQueryResource

        from billing_assets.warehouse.bigquery.reader import explained

        with ExitStack() as stack:
            with explained(settings):
                resource = BigQueryResource(project=settings.project, location=settings.location)
                project.bigquery_client = stack.enter_context(resource.get_client())
            yield project

    @contextmanager
    def step(self) -> Iterator[Project]:
        """For the body of an op: connected, and our errors fail the op with their own sentence."""
        with explained_failures(), self.connected() as project:
            yield project


def resource_for(get_project: Callable[[], Project]) -> ProjectResource:
    """For runs in this process on a project that is open already, with its own clock and connections."""

    class OpenProjectResource(ProjectResource):
        def load(self) -> Project:
            return get_project()

    return OpenProjectResource(settings_file=str(get_project().settings.file))
