"""What an experiment has shown so far: follows per impression, with 95% intervals."""

from dataclasses import dataclass
from math import hypot, sqrt
from statistics import NormalDist

from sqlalchemy import Connection

from blogroll.storage.experiments import Experiment, Tally, read_tally

# With fewer users in an arm, how much they differ from each other is itself too uncertain.
FEWEST_USERS = 30
_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class ArmResult:
    name: str
    tally: Tally

    @property
    def rate(self) -> Interval | None:
        """Wilson's interval, on as many independent impressions as the users' own are worth.

        Some users follow much and most nothing, so the variance is taken over users (the delta method).
        """
        tally = self.tally
        if not tally.impressions:
            return None
        p, n = tally.follows / tally.impressions, float(tally.impressions)
        spread = tally.ff - 2 * p * tally.nf + p * p * tally.nn  # Σ(f − pn)²
        if spread > 0 and tally.users > 1:
            n = min(n, p * (1 - p) * n * n / spread * (tally.users - 1) / tally.users)
        middle = (n * p + _Z**2 / 2) / (n + _Z**2)
        margin = _Z * sqrt(n * p * (1 - p) + _Z**2 / 4) / (n + _Z**2)
        return Interval(p, max(0.0, middle - margin), min(1.0, middle + margin))


@dataclass(frozen=True)
class Verdict:
    experiment: Experiment
    a: ArmResult
    b: ArmResult

    @classmethod
    def read(cls, connection: Connection, experiment: Experiment) -> "Verdict":
        a = experiment.control or "the active model"
        b = experiment.challenger or f"variant {experiment.variant}"
        return cls(
            experiment,
            ArmResult(a, read_tally(connection, experiment, "a")),
            ArmResult(b, read_tally(connection, experiment, "b")),
        )

    @property
    def difference(self) -> Interval | None:
        """B's rate less A's, with Newcombe's interval."""
        a, b = self.a.rate, self.b.rate
        if a is None or b is None or min(self.a.tally.users, self.b.tally.users) < FEWEST_USERS:
            return None
        gain = b.value - a.value
        below, above = hypot(b.value - b.low, a.high - a.value), hypot(b.high - b.value, a.value - a.low)
        return Interval(gain, gain - below, gain + above)

    @property
    def summary(self) -> str:
        gap = self.difference
        if gap is None:
            return f"Too little to tell: each arm needs impressions from {FEWEST_USERS} users."
        finding = "B is ahead" if gap.low > 0 else "A is ahead" if gap.high < 0 else "No clear difference"
        span = f"{100 * gap.low:+.2f} to {100 * gap.high:+.2f}"
        return f"{finding}: B minus A is {100 * gap.value:+.2f} follows per 100 impressions ({span})."
