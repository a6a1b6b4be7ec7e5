"""The statistics behind the quality figures."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

TAIL = 0.025


@dataclass(frozen=True)
class Estimate:
    """A share with its 95% confidence interval."""

    value: float
    low: float
    high: float

    @property
    def interval(self) -> str:
        """The interval as text, rounded outwards."""
        low, high = math.floor(1000 * self.low) / 10, math.ceil(1000 * self.high) / 10
        return f"{low:.1f}–{high:.1f}%"


def proportion(clusters: Sequence[tuple[int, int]], design_effect: float = 1) -> Estimate | None:
    """The share of successes in a random sample of clusters, each given as (successes, trials).

    This is Korn and Graubard's interval (Survey Methodology 24, 1998): Clopper-Pearson on the
    number of independent trials that the sample is worth. A sample with few errors cannot show
    how they cluster, so `design_effect` sets a floor on that.
    """
    from scipy.special import betaincinv, stdtrit  # Slow to import, and seldom needed.

    clusters = [cluster for cluster in clusters if cluster[1]]
    count, trials = len(clusters), sum(n for _, n in clusters)
    if not trials:
        return None
    share = sum(successes for successes, _ in clusters) / trials
    if count == 1:
        return Estimate(share, 0, 1)
    variance = count / (count - 1) * sum((x - share * n) ** 2 for x, n in clusters) / trials**2
    worth = trials / design_effect
    if variance:
        worth = min(worth, share * (1 - share) / variance)
    worth *= (stdtrit(trials - 1, TAIL) / stdtrit(count - 1, TAIL)) ** 2
    right, wrong = worth * share, worth * (1 - share)
    low = betaincinv(right, wrong + 1, TAIL) if right else 0
    high = betaincinv(right + 1, wrong, 1 - TAIL) if wrong else 1
    return Estimate(share, float(low), float(high))


def kappa(pairs: Sequence[tuple[str, str]]) -> float | None:
    """Cohen's kappa. None where chance alone would give full agreement."""
    firsts, seconds = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    chance = sum(count * seconds[answer] for answer, count in firsts.items())
    total = len(pairs)
    if chance == total**2:
        return None
    return (total * sum(a == b for a, b in pairs) - chance) / (total**2 - chance)
