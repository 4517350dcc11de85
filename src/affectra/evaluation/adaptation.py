"""Adapting to a person without labels: taking out the way that all their outputs lean.

A deep voice can make each of a speaker's clips sound a little angry. Under a linear head, centring
the outputs is the same as centring the encoder's features.
"""

from collections.abc import Sequence

import numpy as np

from affectra.arrays import Floats, Ints, members
from affectra.errors import AffectraError
from affectra.steps.base import IMAGINED_EXAMPLES


def adapts(adapt: str | None) -> bool:
    if adapt not in (None, "subject"):
        raise AffectraError(f"--adapt takes 'subject', not '{adapt}'.")
    return adapt is not None


def lean(own: Floats, centre: Sequence[float] | Floats) -> Floats:
    """How far a person's vectors lie from the average person's: (n, k) -> (k,)."""
    if not len(centre):
        raise AffectraError(
            "this model has no record of its average outputs, so it can't adapt to a person.\n"
            "  A model that you train now has one."
        )
    return np.asarray(
        (own - np.asarray(centre, np.float32)).sum(axis=0) / (len(own) + IMAGINED_EXAMPLES)
    )


def centred(vectors: Floats, subjects: Ints, centre: Sequence[float] | Floats) -> Floats:
    """Each vector less its subject's lean: (n, k) -> (n, k)."""
    vectors = vectors.copy()
    for own in members(subjects):
        vectors[own] -= lean(vectors[own], centre)
    return vectors
