"""From a file's numbers to microvolts."""

from collections.abc import Sequence

import numpy as np

from affectra.arrays import Floats
from affectra.errors import AffectraError

MICROVOLTS_IN = {"V": 1e6, "mV": 1e3, "µV": 1.0, "nV": 1e-3}
_SPELLINGS = {"v": "V", "volt": "V", "mv": "mV", "millivolt": "mV", "nv": "nV", "nanovolt": "nV"}
_SPELLINGS |= dict.fromkeys(["uv", "μv", "microvolt"], "µV")
_BELIEVABLE = (0.05, 20_000)  # Microvolts. Files get their own unit wrong by thousands.
# EEG is tens of microvolts, so its amplitude gives the unit away. Each holds from its figure up.
_BY_AMPLITUDE = ((3e-7, "V"), (1e-3, "mV"), (0.3, "µV"), (5000, None))


def unit_named(text: str | None) -> str | None:
    return _SPELLINGS.get((text or "").strip().casefold().removesuffix("s"))


def unit_of(probes: Sequence[Floats], claimed: str | None, asked: str | None, where: str) -> str:
    """The unit that the user gives; else the file's, if its amplitude agrees; else by amplitude."""
    if asked:
        if unit := unit_named(asked):
            return unit
        raise AffectraError(f"the unit is V, mV, uV or nV, not '{asked}'.")
    amplitude, unit = _amplitude(probes), unit_named(claimed)
    if not amplitude:  # Flat in any unit.
        return unit or "µV"
    if unit and _BELIEVABLE[0] < amplitude * MICROVOLTS_IN[unit] < _BELIEVABLE[1]:
        return unit
    if guess := next((u for least, u in reversed(_BY_AMPLITUDE) if amplitude >= least), None):
        return guess
    raise AffectraError(
        f"{where} varies by about {amplitude:.2g}, which isn't EEG in volts, millivolts or "
        "microvolts.\n  Name its unit with --unit V, mV, uV or nV."
    )


def _amplitude(probes: Sequence[Floats]) -> float:
    """The typical channel's deviation, without offset or drift."""
    spreads = []
    for probe in (probe for probe in probes if len(probe) > 2):
        level = probe - np.linspace(probe[0], probe[-1], len(probe), dtype=np.float64)
        spreads += [spread for spread in level.std(axis=0).tolist() if spread > 0]
    return float(np.median(spreads)) if spreads else 0.0
