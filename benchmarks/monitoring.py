"""False alarms and detection delays over 20 simulated years of hourly results: python -m benchmarks.monitoring"""

from time import process_time

import numpy as np

from tests.support.seasons import START, seasons, weakened
from twin.health.changes import Change, find_changes
from twin.health.reference import Reference, compare, learn
from twin.health.series import DAY, HOUR, Series
from twin.health.settings import AlarmSettings

YEAR = 365 * DAY
YEARS, STRUCTURES, LOSSES = 20, 5, 100
SETTINGS = AlarmSettings()
CASES = [  # name, first and last day of the baseline, noise of one result, days of outage in every later ten
    ("one year", 0, 365, 0.002, 0),
    ("one year, noisy results", 0, 365, 0.006, 0),
    ("one year, then no results for 3 days in 10", 0, 365, 0.002, 3),
    ("January to March", 0, 90, 0.002, 0),
    ("June alone", 151, 181, 0.002, 0),
]


def alarms(reference: Reference, series: Series, after: float) -> list[Change]:
    return find_changes(compare(reference, series), SETTINGS, threshold=SETTINGS.stiffness_change, after=after)


def delay(reference: Reference, series: Series, onset: float) -> float:
    """Hours from a 1% loss to its alarm."""
    near = series[(series.time > onset - 30 * DAY) & (series.time < onset + 180 * DAY)]
    found = alarms(reference, weakened(near, 0.01 * (near.time >= onset)), onset)
    return min(((alarm.start - onset) / HOUR for alarm in found if alarm.limit < 0), default=np.inf)


def main() -> None:
    print("| Baseline | False alarms a year | Median delay | 95th percentile | Within 3 days | CPU time for 20 years |")
    print("|---|---|---|---|---|---|")
    for name, first, last, noise, outage in CASES:
        false, delays, seconds = 0, [], []
        for seed in range(100, 100 + STRUCTURES):
            series = seasons(seed, YEARS + 1, noise=noise)
            series = series[(series.time < START + YEAR) | (series.time / DAY % 10 >= outage)]
            began = process_time()
            baseline = series[(series.time >= START + first * DAY) & (series.time < START + last * DAY)]
            reference = learn(baseline, threshold=SETTINGS.stiffness_change, persistence=SETTINGS.persistence)
            false += len(alarms(reference, series, START + YEAR))
            seconds.append(process_time() - began)
            onsets = START + YEAR + np.random.default_rng(seed).uniform(0, (YEARS - 0.5) * YEAR, LOSSES)
            delays += [delay(reference, series, onset) for onset in onsets]
        median, late = np.percentile(delays, [50, 95], method="nearest")
        print(
            f"| {name} | {false / YEARS / STRUCTURES:.2f} | {median:.0f} h | {late:.0f} h "
            f"| {np.mean(np.array(delays) <= 72):.1%} | {np.median(seconds):.2f} s |"
        )


if __name__ == "__main__":
    main()
