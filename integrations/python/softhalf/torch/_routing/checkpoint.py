"""Has a non-reentrant checkpoint recompute with the backend as its forward pass had it.

The recomputation must save the very tensors that the forward pass saved, and softhalf's operators
save others than PyTorch's. PyTorch restores autocast and the generators for the same reason, but
has no hook for more, so this wraps the function that each checkpoint keeps.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from torch.utils import checkpoint

_FUNCTION, _MODE = "recompute_fn", "_softhalf_mode"


def follow_forward_pass(
    mode: Callable[[], int], switched: Callable[[int], AbstractContextManager[None]]
) -> None:
    """Call it before the backend is first on: earlier checkpoints get mode 0, which is off."""

    def remember(frame: object, function: Callable[..., None]) -> None:
        vars(frame).update({_FUNCTION: function, _MODE: mode()})

    def recall(frame: object) -> Callable[..., None]:
        def recompute(*args: Any) -> None:
            with switched(vars(frame).get(_MODE, 0)):
                vars(frame)[_FUNCTION](*args)

        return recompute

    setattr(checkpoint._CheckpointFrame, _FUNCTION, property(recall, remember))
