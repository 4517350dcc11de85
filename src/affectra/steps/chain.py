"""Steps in a row: fitting, applying, adapting, saving."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np

from affectra.arrays import Floats, Ints, members
from affectra.data.pieces import VALUES, Pieces
from affectra.steps.base import Fitter, Step
from affectra.steps.fuzzy import FuzzyMemberships
from affectra.steps.scaling import Compressor, Standardiser
from affectra.steps.tangent import TangentSpace

KINDS: dict[str, type[Step]] = {
    step.kind: step for step in (Standardiser, Compressor, FuzzyMemberships, TangentSpace)
}
_FILE = "steps.npz"


@dataclass(frozen=True)
class Steps:
    """Where a method takes `subjects`, a number for each row, each gets personal steps."""

    steps: tuple[Step, ...] = ()

    @classmethod
    def fitted(cls, fitters: Iterable[Fitter], pieces: Pieces, subjects: Ints | None) -> Self:
        steps: list[Step] = []
        for fit in fitters:
            pieces = cls(tuple(steps[-1:])).apply(pieces, subjects)
            steps.append(fit(pieces.steps[VALUES]))
        return cls(tuple(steps))

    @property
    def personal(self) -> bool:
        return any(step.personal for step in self.steps)

    def apply(self, pieces: Pieces, subjects: Ints | None = None) -> Pieces:
        if not (self.steps and len(pieces)):
            return pieces
        values = pieces.steps[VALUES]
        if subjects is None or not self.personal:
            return pieces.with_values(self._run(values))
        people = members(subjects[pieces.rows].repeat(pieces.lengths))
        parts = [self._adapted(values[own])._run(values[own]) for own in people]
        return pieces.with_values(np.concatenate(parts)[np.argsort(np.concatenate(people))])

    def adapted_to(self, pieces: Pieces) -> Self:
        """The steps for one person, from unlabelled pieces of theirs."""
        return self._adapted(pieces.steps[VALUES]) if len(pieces) else self

    def save(self, folder: Path) -> tuple[str, ...]:
        """Write the state, and return the kinds for `load`."""
        states = enumerate(map(asdict, self.steps))
        if arrays := {f"{at}.{name}": a for at, state in states for name, a in state.items()}:
            np.savez(folder / _FILE, allow_pickle=False, **arrays)
        return tuple(step.kind for step in self.steps)

    @classmethod
    def load(cls, folder: Path, kinds: Sequence[str]) -> Self:
        if not kinds:
            return cls()
        with np.load(folder / _FILE, allow_pickle=False) as arrays:
            steps = (
                KINDS[kind](*(arrays[f"{at}.{field.name}"] for field in fields(KINDS[kind])))
                for at, kind in enumerate(kinds)
            )
            return cls(tuple(steps))

    def _run(self, values: Floats) -> Floats:
        for step in self.steps:
            values = step(values)
        return values

    def _adapted(self, values: Floats) -> Self:
        steps = []
        for step in self.steps:
            steps.append(step.adapted_to(values))
            values = steps[-1](values)
        return type(self)(tuple(steps))
