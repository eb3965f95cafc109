"""How often alerts are false or missing, beside three other methods: the scorecard's first half.

Every method sees each day only after the days before it. The detector's constants were tuned on seeds below 100,
which these figures do not use, and on one of the two regions of real demand.
"""

import random
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from benchmarks.scoring import rivals
from benchmarks.scoring.demand import HELD_OUT_REGION, TUNING_REGION, demand_by_type
from benchmarks.scoring.demand_changes import ACCEPTED_AFTER_DAYS, MOVED, STEP, TRIPLED, DemandScore, Region
from benchmarks.scoring.detection import Score, score
from benchmarks.scoring.series import CHANGES, NOISES, SHAPES, Case, real_cases, seeded
from benchmarks.scoring.tables import Target, heading, row, verdicts
from billing_assets.analysis.anomalies.series import LOOK_BACK_DAYS, MIN_HISTORY_DAYS

QUIET_SEEDS, CHANGED_SEEDS = range(1000, 1025), range(1000, 1003)
# AutoETS is far slower than the rest, so it gets a sample, on which all are scored again.
ETS_QUIET_SERIES, ETS_CHANGED_SERIES, ETS_PLANTED_EVERY_DAYS = 20, 25, 75

RULES: dict[str, rivals.Detector] = {
    "plain z-score": rivals.plain_z_score,
    "30% above the 7-day mean": rivals.above_the_week,
}
EVERYONE = {"ours": rivals.ours, **RULES, "AutoETS": rivals.auto_ets}
_COLUMNS = ("False per 1,000 days", "Missed", "Repeated", "Clear steps on day 1", "Drift in 3 weeks")


def main() -> None:
    verdicts(print_tables())


def print_tables() -> list[Target]:
    quiet = [seeded(*each) for each in product(QUIET_SEEDS, SHAPES, NOISES)]
    changed = [seeded(*each) for each in product(CHANGED_SEEDS, SHAPES, NOISES, CHANGES)]
    sample = random.Random(0).sample(quiet, ETS_QUIET_SERIES) + random.Random(0).sample(changed, ETS_CHANGED_SERIES)
    cases = quiet + changed
    opened = rivals.ours(cases)
    comparisons = [_compare("All seeded series", cases, {"ours": lambda _: opened, **RULES})]
    heading("Ours, by daily noise", *_COLUMNS)
    for noise in NOISES:
        chosen = [n for n, case in enumerate(cases) if case.noise == noise]
        _score_row(f"{noise:.0%}", score([cases[n] for n in chosen], [opened[n] for n in chosen]))
    comparisons.append(_compare("The sample that AutoETS also ran", sample, EVERYONE))
    real, regions = list(real_cases()), demand_by_type()
    if not real or not regions:
        print("\nThe real series were left out: set BILLING_REFERENCE_DATA.")
        return list(_seeded_targets(comparisons))
    comparisons.append(_compare("Labelled real series", real, EVERYONE))
    rate = comparisons[-1]["ours"].false_rate
    labelled = Target("At most 1 false incident per 1,000 unlabelled days (real)", f"{rate:.2f}", rate <= 1)
    _compare_on_demand("Real demand, the region tuned on", Region(regions[TUNING_REGION]))
    held_out = Region(regions[HELD_OUT_REGION])
    on_demand = [
        _compare_on_demand("Real demand, the region held out", held_out),
        _compare_on_demand("Its sample that AutoETS also ran", held_out, with_ets=True),
    ]
    return [*_demand_targets(on_demand), *_seeded_targets(comparisons), labelled]


def _compare(title: str, cases: Sequence[Case], detectors: Mapping[str, rivals.Detector]) -> dict[str, Score]:
    heading(title, *_COLUMNS)
    scores = {name: score(cases, detector(cases)) for name, detector in detectors.items()}
    for name, found in scores.items():
        _score_row(name, found)
    return scores


def _score_row(name: str, found: Score) -> None:
    false = f"{found.false_rate:.2f} ({found.false:,} in {found.quiet_days:,})"
    row(name, false, f"{found.missed} of {found.changes}", found.repeats, _of(found.clear_steps), _of(found.drifts))


def _compare_on_demand(title: str, region: Region, *, with_ets: bool = False) -> dict[str, DemandScore]:
    planted = list(region.planted(ETS_PLANTED_EVERY_DAYS if with_ets else 1))
    scores = {"ours": region.score_ours(planted)}
    # One day more than a rule needs, to know whether a run of flagged days was already under way.
    scores |= {name: region.score_rival(rule, planted, MIN_HISTORY_DAYS + 1) for name, rule in RULES.items()}
    if with_ets:
        scores["AutoETS"] = region.score_rival(rivals.auto_ets, planted, LOOK_BACK_DAYS)
    heading(title, "Incidents per 1,000 untouched days", TRIPLED, STEP, MOVED)
    attended = {f"ours, accepting after {ACCEPTED_AFTER_DAYS} days": region.score_ours(planted, is_attended=True)}
    for name, found in (scores | attended).items():
        notices = f"; {found.new_services} are new services" if found.new_services else ""
        shares = (f"{found.share(each):.1%} of {len(found.opened[each]):,}" for each in (TRIPLED, STEP, MOVED))
        row(name, f"{found.rate:.1f} ({found.incidents} in {found.days:,}{notices})", *shares)
    return scores


def _demand_targets(comparisons: Sequence[dict[str, DemandScore]]) -> Iterator[Target]:
    ours = comparisons[0]["ours"]
    for name, change, least in (("A tripled service", TRIPLED, 0.85), ("A 1.5× step of the total", STEP, 0.98)):
        share = ours.share(change)
        yield Target(f"{name} caught in three days {least:.0%} of the time (demand)", f"{share:.1%}", share >= least)
    yield Target("At most 4 incidents per 1,000 untouched days (demand)", f"{ours.rate:.1f}", ours.rate <= 4)
    errors = [{name: (each.incidents, each.missed) for name, each in scores.items()} for scores in comparisons]
    yield _unbeaten("demand", errors)


def _seeded_targets(comparisons: Sequence[dict[str, Score]]) -> Iterator[Target]:
    ours, rate = comparisons[0]["ours"], comparisons[0]["ours"].false_rate
    yield Target("At most 1 false incident per 1,000 quiet days (seeded)", f"{rate:.2f}", rate <= 1)
    errors = [{name: (each.false, each.missed) for name, each in scores.items()} for scores in comparisons]
    yield _unbeaten("seeded and labelled", errors)
    yield Target("Every clear step of 2× or more caught on its first day", _of(ours.clear_steps), all(ours.clear_steps))
    yield Target("Every 3% daily drift caught within three weeks", _of(ours.drifts), all(ours.drifts))


def _unbeaten(label: str, comparisons: Sequence[dict[str, tuple[int, int]]]) -> Target:
    better = {
        name
        for errors in comparisons
        for name, (false, missed) in errors.items()
        if false < errors["ours"][0] and missed < errors["ours"][1]
    }
    name = f"No other method better on both false and missed ({label})"
    return Target(name, ", ".join(sorted(better)) or "none is", not better)


def _of(caught: Sequence[bool]) -> str:
    return f"{sum(caught)} of {len(caught)}" if caught else "–"
