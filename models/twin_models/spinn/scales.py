"""The sizes by which a problem is made dimensionless, so that a ruler and a bridge train alike."""

import math
from collections.abc import Sequence

import numpy as np

from twin_models.mechanics.edges import edge_conditions
from twin_models.mechanics.expressions import Expression, T, Term
from twin_models.mechanics.member import Array, Member
from twin_models.spinn.problem import Problem, Readings, Samples
from twin_models.spinn.settings import Settings
from twin_models.spinn.survey import survey

SURVEY_MARGIN = 0.1  # of the tolerance

Ends = tuple[float, ...]  # of an axis taken as [0, 1]; none stands for its whole length
START: Ends = (0.0,)
END: Ends = (1.0,)
BOTH_ENDS = START + END


def orders(term: Term, axes: int) -> tuple[int, ...]:
    """A term's derivatives along the problem's own axes, time last."""
    return (*term.orders[: axes - 1], term.orders[T])


class Scaled:
    """A surveyed problem. The network's fields are in units of `fields`; unknown p stands for guess + p × unit."""

    def __init__(self, problem: Problem, unknowns: Sequence[str], settings: Settings) -> None:
        member, auxiliary = problem.member, settings.auxiliary and max(problem.member.fields.values()) > 1
        self.problem, self.unknowns = problem, unknowns
        self.survey = survey(problem, SURVEY_MARGIN * settings.tolerance)
        self.equations = member.equations(auxiliary=auxiliary)
        self.edges = _edges(member, auxiliary=auxiliary)
        self.radians = float(self.survey.rates[-1] * problem.duration)
        deflection, wavenumber = self.survey.deflection, float(np.max(self.survey.rates[:-1]))
        self.fields = {name: deflection * (1 if name == "u" else wavenumber) for name in member.fields}
        if auxiliary:
            self.fields["v"] = member.parameters["stiffness"][0] * deflection * wavenumber**2
        self.units = {name: self._unit(name) for name in unknowns}
        self._check_samples()

    @property
    def starts_with_histories(self) -> bool:
        """Several shapes are seldom exact, and the best history for an inexact shape, taken alone, is to die out.

        One shape, or shapes that sensors watch, start with no history: the first step of training finds it.
        """
        return self.survey.shapes.rank > 1 and not self.unknowns

    def size(self, expression: Expression) -> float:
        """The typical size of its largest term."""
        return max(abs(self._value(term)) * self._size_without_parameter(term) for term in expression.terms)

    def equation_size(self, name: str) -> float:
        """Inertia's, even where larger terms cancel: it is against inertia that a residual moves the member."""
        if name == "v":
            return self.fields["v"]
        work = self.problem.member.parameters["mass"][0] * (self.survey.rates[-1] * self.fields["u"]) ** 2
        return float(work / self.fields[name])

    def coefficients(self, expression: Expression, size: float) -> Array:
        """Of `expression` / `size`, on axes that run from -1 to 1: (term, 1 + unknown)."""
        spans = self.problem.spans
        return np.array(
            [
                np.array([self._value(term), *(unit * (name == term.parameter) for name, unit in self.units.items())])
                * math.prod((2 / span) ** order for span, order in zip(spans, orders(term, len(spans)), strict=True))
                * (term.factor * self.fields[term.field] / size)
                for term in expression.terms
            ]
        )

    def check_sampling(self, readings: Sequence[Readings]) -> None:
        """Across a gap of half a period, motions of other frequencies fit the readings exactly."""
        widest = math.pi / self.survey.rates[-1]
        if self.unknowns and all(_widest_gap(one.time, 0.0) > widest for one in readings):
            raise ValueError(
                f"the readings are too sparse to count periods: from t = 0, leave no gap over {widest:.3g}"
            )

    def _check_samples(self) -> None:
        """Where there are none, any initial state would fit."""
        problem = self.problem
        for profile in (*problem.initial.values(), *problem.velocity.values()):
            axes = profile.axes if isinstance(profile, Samples) else ()
            for axis, span, wavenumber in zip(axes, problem.spans, self.survey.rates, strict=False):
                if _widest_gap(axis, 0.0, span) > min(math.pi / 2 / wavenumber, span / 4):
                    raise ValueError("the samples must cover the whole member, with at least four to each wave")

    def _value(self, term: Term) -> float:
        return self.problem.member.parameters[term.parameter][0] if term.parameter else 1.0

    def _size_without_parameter(self, term: Term) -> float:
        rates = self.survey.rates
        return abs(term.factor) * self.fields[term.field] * float(np.prod(rates ** orders(term, len(rates))))

    def _unit(self, parameter: str) -> float:
        """The value at which a parameter would rule some condition."""
        sized = [(equation, self.equation_size(name)) for name, equation in self.equations.items()]
        sized += [(edge, self.size(edge)) for _, edge in self.edges]
        units = [
            size / self._size_without_parameter(term)
            for expression, size in sized
            for term in expression.terms
            if term.parameter == parameter
        ]
        return min(units, default=1.0)


def _edges(member: Member, *, auxiliary: bool) -> list[tuple[tuple[Ends, ...], Expression]]:
    """What opposite edges both ask is one condition, because a GPU's time goes by the number of conditions."""
    edges: list[tuple[tuple[Ends, ...], Expression]] = []
    for at, edge in edge_conditions(member, auxiliary=auxiliary):
        place = tuple(() if coordinate is None else END if coordinate else START for coordinate in at)
        opposite = tuple(START if ends else () for ends in place)
        twins = [other for other in edges if other in ((opposite, edge), (opposite, -edge))]
        if twins and sum(map(len, place)) == 1 and END in place:
            edges.remove(twins[0])
            place = tuple(BOTH_ENDS if ends else () for ends in place)
        edges.append((place, edge))
    return edges


def _widest_gap(places: Array, *ends: float) -> float:
    ordered = np.sort(np.concatenate((places, ends)))
    return float((ordered[1:] - ordered[:-1]).max())
