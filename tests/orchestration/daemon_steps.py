"""The real schedules, sensors and jobs, ticked by the test instead of by Dagster's daemon."""

from contextlib import contextmanager

import dagster as dg

from billing_assets.orchestration.assembly import build_definitions
from billing_assets.orchestration.instance import open_instance
from billing_assets.orchestration.resources import resource_for

QUIET = {"loggers": {"console": {"config": {"log_level": "ERROR"}}}}


class Daemon:
    def __init__(self, site, instance):
        self.instance = instance
        self.definitions = build_definitions(resource_for(lambda: site.project))
        self._repository = self.definitions.get_repository_def()
        # Each resource that is named here is started for every tick, where the daemon starts only those in use.
        resources = {"billing": self.definitions.resources["billing"]}
        self._known = {"repository_def": self._repository, "resources": resources}
        self._cursors = {}

    def tick(self):
        """The runs that the sensors ask for."""
        requests = []
        for sensor in self.definitions.sensors:
            cursor = self._cursors.get(sensor.name)
            with dg.build_sensor_context(self.instance, cursor, **self._known) as context:
                result = sensor.evaluate_tick(context)
            self._cursors[sensor.name] = result.cursor
            requests += [(request.job_name or sensor.job_name, request) for request in result.run_requests]
        return requests

    def settle(self):
        """Runs what the sensors ask for until they ask for nothing, and returns the jobs' names."""
        ran = []
        while requests := self.tick():
            for name, request in requests:
                self.execute(name, request)
                ran.append(name)
            assert len(ran) < 20, ran
        return ran

    def scheduled_ingest(self):
        with dg.build_schedule_context(self.instance, **self._known) as context:
            requests = self._repository.get_schedule_def("ingest_sources").evaluate_tick(context).run_requests
        for request in requests:
            self.execute("ingest", request)

    def execute(self, name, request):
        job = self.definitions.resolve_job_def(name)
        if request.asset_selection is not None:
            checks = set(request.asset_check_keys or ())
            job = job.get_subset(asset_selection=set(request.asset_selection), asset_check_selection=checks)
        config = request.run_config | QUIET
        return job.execute_in_process(config, self.instance, raise_on_error=False, tags=request.tags)


@contextmanager
def daemon_steps(site, *, has_home=False):
    """Runs work out the metadata for the UI only when Dagster has a home to keep it in."""
    with open_instance(site.folder if has_home else None) as instance:
        yield Daemon(site, instance)
