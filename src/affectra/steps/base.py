"""What every step is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

from affectra.arrays import Floats

IMAGINED_EXAMPLES = 2
"""A person's statistics start from this many average examples, so that a few of their own can't
erase what those few say."""


@dataclass(frozen=True)
class Step:
    """Its fields are arrays, which is all that a bundle saves of it."""

    kind: ClassVar[str]
    personal: ClassVar[bool] = False
    """Whether it can be fitted anew to each person."""

    def __call__(self, values: Floats) -> Floats:
        """(n_steps, ...) -> (n_steps, ...), each step on its own."""
        raise NotImplementedError

    def adapted_to(self, values: Floats) -> Self:
        """The step for the person whose unlabelled values these are."""
        return self


Fitter = Callable[[Floats], Step]
