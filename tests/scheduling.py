"""Which tests share a process, and in which order they start, so that no process is left to finish alone."""

from xdist.scheduler import LoadFileScheduling

KEPT_TOGETHER = ("tests/web/", "tests/dbt_project/", "tests/connector/buckets/")
"""Their files share servers, a browser or built sites, which each process would otherwise start for itself."""

LONGEST_FIRST = (
    "tests/warehouse/bigquery/test_demo_on_bigquery.py",
    "tests/cli/test_install.py",
    "tests/dbt_project/",
    "tests/web/",
    "tests/extensions/test_broken.py",
    "tests/extensions/test_example.py",
    # Not beside lint: the daemon has more to do for every minute that it is kept waiting.
    "tests/orchestration/test_daemon.py",
    "tests/warehouse/bigquery/",
    "tests/pipeline/",
    "tests/orchestration/",
    "tests/analysis/",
    "tests/connector/",
    "tests/warehouse/formats/",
    "tests/deploy/",
)


def unit_of(test_id: str) -> str:
    return next(filter(test_id.startswith, KEPT_TOGETHER), test_id.partition("::")[0])


def in_order(items: list) -> list:
    """Files with no slow test come last, and fill the gaps."""
    slow = {unit_of(item.nodeid) for item in items if item.get_closest_marker("slow")}

    def rank(item):
        listed = (n for n, start in enumerate(LONGEST_FIRST) if item.nodeid.startswith(start))
        return unit_of(item.nodeid) not in slow, next(listed, len(LONGEST_FIRST))

    return sorted(items, key=rank)


class Scheduling(LoadFileScheduling):
    def _split_scope(self, nodeid: str) -> str:
        return unit_of(nodeid)
