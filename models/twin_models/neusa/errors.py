"""How a solve fails."""


class DivergenceError(ArithmeticError):
    """The solution overflowed or the training did not converge, so there is no result."""
