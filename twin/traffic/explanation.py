"""Some convoys and the scatter about them, each fitted in turn, and what the two cost."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twin.traffic.axles import ConvoyFit, refined
from twin.traffic.cosines import Cosines
from twin.traffic.influence import Convoy
from twin.traffic.scatter import FIRST, SUSPECT, Scatter
from twin_ingest.core.record import Array

PRICE = 5.0  # of a parameter, in twice the log likelihood
VEHICLE = 20.0  # the same of a convoy, which may be anywhere, and of a change in its speed
BENEFIT = 2 * VEHICLE  # of the doubt: what resizing each source of scatter may gain over resizing all alike
RESIZINGS = 3
SAME_SIZE = 1.6
MOST_SWINGS = 320  # axles times cosines: a longer crossing averages its bounce out, and keeps the usual one


@dataclass(frozen=True, eq=False)
class Explanation:
    scatter: Scatter
    fit: ConvoyFit

    @property
    def cost(self) -> float:
        """Minus twice the log likelihood, and a price for each parameter and convoy."""
        log_determinant = 2 * np.log(self.scatter.factor.diagonal()).sum()
        return float(self.fit.chi_square + log_determinant + _price(self.fit.convoys))

    @property
    def suspect(self) -> bool:
        return bool((self.scatter.sizes > SUSPECT * np.maximum(FIRST, self.scatter.least)).any())

    def may_yield_to(self, convoys: Sequence[Convoy], chi_square: float) -> bool:
        """Whether others, with that χ² under this scatter, might cost less once it is resized. That is dear to do."""
        scaled = self.fit.residual.size * np.log(chi_square / self.fit.chi_square)
        return bool(scaled + _price(convoys) < _price(self.fit.convoys) + BENEFIT)


def settled(cosines: Cosines, convoys: Sequence[Convoy], sizes: Array = FIRST, *, rigid: bool = False) -> Explanation:
    """The fit, and the sizes of the scatter, each in turn."""
    return _resized(cosines, Scatter.around(cosines, convoys, sizes), convoys, rigid=rigid)


def tuned(cosines: Cosines, found: Explanation) -> Explanation:
    """Fitted again under the bounce that it shows."""
    fit, steady = found.fit, found.scatter.is_least("bounce")
    if steady or sum(convoy.forces.size for convoy in fit.convoys) * cosines.load_hertz.size > MOST_SWINGS:
        return found
    return _resized(cosines, found.scatter.tuned(cosines, fit.convoys, fit.residual, fit.slopes), fit.convoys)


def _resized(cosines: Cosines, scatter: Scatter, convoys: Sequence[Convoy], *, rigid: bool = False) -> Explanation:
    fit = refined(cosines, scatter, convoys, rigid=rigid)
    for _ in range(RESIZINGS):
        sizes = scatter.likelier_sizes(fit.residual, fit.slopes)
        change, scatter = np.abs(np.log(sizes / scatter.sizes)).max(), scatter.resized(sizes)
        fit = refined(cosines, scatter, fit.convoys, rigid=rigid)
        if change < np.log(SAME_SIZE):
            break
    return Explanation(scatter, fit)


def _price(convoys: Sequence[Convoy]) -> float:
    return sum(VEHICLE * (1 + bool(one.quickening)) + PRICE * (2 + 2 * one.forces.size) for one in convoys)
