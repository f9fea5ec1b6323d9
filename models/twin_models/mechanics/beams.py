"""Euler-Bernoulli and Timoshenko beams on a Winkler foundation, with any supports, springs and point masses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from twin_models.mechanics.expressions import MASS, STIFFNESS, Expression, Parameter, X, field, u
from twin_models.mechanics.member import Hold, Member, Work

FOUNDATION = Parameter("foundation")
SHEAR_STIFFNESS = Parameter("shear_stiffness")
ROTARY_INERTIA = Parameter("rotary_inertia")


@dataclass(frozen=True)
class Support:
    x: float
    clamped: bool = False
    spring: float | None = None  # against rotation; the parameter is "spring n" for the nth support, from 1


@dataclass(frozen=True)
class PointMass:
    x: float
    mass: float


def euler_bernoulli(
    *,
    length: float,
    stiffness: Sequence[float],
    mass: float,
    supports: Sequence[Support],
    foundation: float = 0.0,
    point_masses: Sequence[PointMass] = (),
) -> Member:
    """m u_tt + (EI u_xx)_xx + k u = q, with one EI for each of some equal zones."""
    curvature = -u.d(X, X)
    moment = STIFFNESS * curvature
    beam = Member(
        size=(length,),
        parameters={"stiffness": tuple(stiffness), "mass": (mass,), "foundation": (foundation,)},
        elastic=(Work(moment, curvature), Work(FOUNDATION * u, u)),
        inertial=(Work(MASS * u, u),),
        held=(),
        forces={"moment": moment, "shear": moment.d(X)},
        rotation=(u.d(X),),
        bending=curvature,
    )
    return _attach(beam, supports, point_masses)


def timoshenko(
    *,
    length: float,
    stiffness: Sequence[float],
    mass: float,
    shear_stiffness: float,
    rotary_inertia: float,
    supports: Sequence[Support],
    foundation: float = 0.0,
    point_masses: Sequence[PointMass] = (),
) -> Member:
    """m u_tt − V_x + k u = q and ρI θ_tt + M_x − V = 0, with M = −EI θ_x and V = κGA (u_x − θ)."""
    theta = field("theta")
    curvature, slip = -theta.d(X), u.d(X) - theta
    moment, shear = STIFFNESS * curvature, SHEAR_STIFFNESS * slip
    beam = Member(
        size=(length,),
        parameters={
            "stiffness": tuple(stiffness),
            "mass": (mass,),
            "foundation": (foundation,),
            "shear_stiffness": (shear_stiffness,),
            "rotary_inertia": (rotary_inertia,),
        },
        elastic=(Work(FOUNDATION * u, u), Work(moment, curvature), Work(shear, slip)),
        inertial=(Work(MASS * u, u), Work(ROTARY_INERTIA * theta, theta)),
        held=(),
        forces={"moment": moment, "shear": shear},
        rotation=(theta,),
        bending=curvature,
    )
    return _attach(beam, supports, point_masses)


def _attach(beam: Member, supports: Sequence[Support], point_masses: Sequence[PointMass]) -> Member:
    (rotation,) = beam.rotation
    (turning,) = rotation.terms
    parameters = dict(beam.parameters)

    def point_work(name: str, value: float, motion: Expression, x: float) -> Work:
        parameters[name] = (value,)
        return Work(Parameter(name) * motion, motion, at=x)

    springs = [
        point_work(f"spring {number}", support.spring, rotation, support.x)
        for number, support in enumerate(supports, 1)
        if support.spring is not None
    ]
    masses = [point_work(f"mass {number}", point.mass, u, point.x) for number, point in enumerate(point_masses, 1)]
    held = [Hold("u", X, support.x) for support in supports]
    held += [Hold(turning.field, X, support.x, turning.orders[X]) for support in supports if support.clamped]
    return replace(
        beam,
        parameters=parameters,
        elastic=(*beam.elastic, *springs),
        inertial=(*beam.inertial, *masses),
        held=tuple(held),
    )
