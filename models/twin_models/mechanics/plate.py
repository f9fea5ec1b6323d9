"""A rectangular Kirchhoff-Love plate with any mix of pinned, clamped and free edges."""

from collections.abc import Sequence

from twin_models.mechanics.expressions import MASS, STIFFNESS, X, Y, u
from twin_models.mechanics.member import Hold, Member, Work

HELD_ORDERS = {"free": (), "pinned": (0,), "clamped": (0, 1)}


def kirchhoff_love(
    *, size: tuple[float, float], stiffness: float, mass: float, poisson: float, edges: Sequence[str]
) -> Member:
    """m u_tt + D ∇⁴u = q. `edges` are at x = 0, the largest x, y = 0 and the largest y."""
    u_xx, u_yy, u_xy = u.d(X, X), u.d(Y, Y), u.d(X, Y)
    curvature = -(u_xx + u_yy)
    moment_sum = STIFFNESS * curvature
    # The work of Gaussian curvature cancels inside the plate and acts at free edges alone.
    twisting = [(2 * u_xy, u_xy), (-u_xx, u_yy), (-u_yy, u_xx)]
    places = [(axis, edge) for axis in (X, Y) for edge in (0.0, size[axis])]
    return Member(
        size=size,
        parameters={"stiffness": (stiffness,), "mass": (mass,)},
        elastic=(
            Work(moment_sum, curvature),
            *(Work(STIFFNESS * ((1 - poisson) * stress), strain) for stress, strain in twisting),
        ),
        inertial=(Work(MASS * u, u),),
        held=tuple(
            Hold("u", axis, edge, order)
            for (axis, edge), kind in zip(places, edges, strict=True)
            for order in HELD_ORDERS[kind]
        ),
        forces={
            "moment_x": -STIFFNESS * (u_xx + poisson * u_yy),
            "moment_y": -STIFFNESS * (u_yy + poisson * u_xx),
            "moment_xy": -STIFFNESS * ((1 - poisson) * u_xy),
            "shear_x": moment_sum.d(X),
            "shear_y": moment_sum.d(Y),
        },
        rotation=(u.d(X), u.d(Y)),
        bending=curvature,
    )
