"""The modal D-NeuSA solve on NumPy arrays, continued from piece to piece."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from twin.device import Device, torch_device
from twin.prediction.learned import Learned
from twin_ingest.errors import NoAnswerError
from twin_ingest.record import Array
from twin_models.neusa.errors import DivergenceError

if TYPE_CHECKING:
    from twin_models.neusa.closure import Closure

FARTHEST_REACH = 1.1  # of the motion that a closure was learned on, beyond which the user is told


class Motion:
    """Modes that begin at rest, or at `start` (2, mode). With a closure they are also solved without it."""

    def __init__(
        self, omega: Array, damping: Array, learned: Learned | None, device: Device, start: Array | None = None
    ) -> None:
        self._device, self._learned = torch_device(device), learned
        self._omega, self._damping = omega.copy(), damping.copy()
        self._closure = learned.closure(self._device) if learned else None
        if learned:
            self._omega[list(learned.modes)], self._damping[list(learned.modes)] = learned.omega, learned.damping
        self._state = self._linear_state = np.zeros((2, omega.size)) if start is None else start
        self._changed = self._whole = self._reach = 0.0

    @property
    def network_share(self) -> float:
        return float(np.sqrt(self._changed / self._whole)) if self._whole else 0.0

    def advance(self, force: Array, step: float, every: int) -> Array:
        """Displacement, velocity and acceleration (3, time, mode) at every so many samples of `force` (time, mode).

        The first sample is the last of the call before.
        """
        path = self._solve(force, step, every, self._state, self._closure)
        self._state = path[:2, -1].copy()
        if self._closure:
            linear = self._solve(force, step, every, self._linear_state, None)
            self._linear_state = linear[:2, -1]
            self._changed += float(np.sum((path[0] - linear[0]) ** 2))
            self._whole += float(np.sum(path[0] ** 2))
        return path

    def notes(self) -> Iterator[str]:
        if not self._learned:
            yield "No closure network is in use: its share is 0%, and this is modal superposition."
            return
        yield self._learned.describe(self.network_share)
        if self._reach > FARTHEST_REACH:
            yield (
                f"The motion is {self._reach:.3g} times the largest that the network learned from, "
                "so its part is an extrapolation that no measurement supports."
            )

    def _solve(self, force: Array, step: float, every: int, start: Array, closure: "Closure | None") -> Array:
        import torch

        from twin_models.neusa.linear import Oscillators
        from twin_models.neusa.modal import respond
        from twin_models.threads import threads_for

        omega, damping, forces, state = (
            torch.as_tensor(array, device=self._device) for array in (self._omega, self._damping, force, start)
        )
        try:
            with threads_for(self._omega.size):
                found = respond(Oscillators(omega, damping), forces, step, start=state, closure=closure, every=every)
                path = torch.stack([found.displacement, found.velocity, found.acceleration])
        except DivergenceError as error:
            raise NoAnswerError(f"{error}; check the loads, or predict with --linear") from None
        self._reach = max(self._reach, found.reach)
        return path.cpu().numpy()
