"""The sizes by which a problem is made dimensionless, so that a ruler and a bridge train alike."""

import math
from collections.abc import Sequence

import numpy as np

from twin_models.mechanics.edges import Place, edge_conditions
from twin_models.mechanics.expressions import Expression, T, Term
from twin_models.mechanics.member import Array, Member
from twin_models.spinn.problem import Problem
from twin_models.spinn.settings import Settings
from twin_models.spinn.survey import survey

SURVEY_MARGIN = 0.1  # of the tolerance


def uses_moment(member: Member, settings: Settings) -> bool:
    return settings.auxiliary and max(member.fields.values()) > 1


def orders(term: Term, axes: int) -> tuple[int, ...]:
    """A term's derivatives along the problem's own axes, time last."""
    return (*term.orders[: axes - 1], term.orders[T])


class Scaled:
    """A surveyed problem. The network's fields are in units of `fields`; unknown p stands for guess + p × unit."""

    def __init__(self, problem: Problem, unknowns: Sequence[str], settings: Settings) -> None:
        member, auxiliary = problem.member, uses_moment(problem.member, settings)
        self.problem, self.unknowns = problem, unknowns
        self.survey = survey(problem, SURVEY_MARGIN * settings.tolerance)
        self.equations = member.equations(auxiliary=auxiliary)
        self.edges: list[tuple[Place, Expression]] = edge_conditions(member, auxiliary=auxiliary)
        self.radians = float(self.survey.rates[-1] * problem.duration)
        deflection, wavenumber = self.survey.deflection, float(np.max(self.survey.rates[:-1]))
        self.fields = {name: deflection * (1 if name == "u" else wavenumber) for name in member.fields}
        if auxiliary:
            self.fields["v"] = member.parameters["stiffness"][0] * deflection * wavenumber**2
        self.units = {name: self._unit(name) for name in unknowns}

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
