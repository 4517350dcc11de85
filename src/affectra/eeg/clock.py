"""From timestamps to a rate and to gaps. Wireless headsets stamp their samples in bursts."""

from dataclasses import dataclass, field

import numpy as np

from affectra.arrays import Floats, Ints
from affectra.eeg.recording import Run

_SHORTEST_GAP, _STEPS_IN_A_GROUP = 0.1, 512
_USUAL_RATES = np.array([100, 125, 128, 160, 200, 220, 250, 256, 300, 500, 512, 1000, 1024, 2048])


@dataclass
class Clock:
    """Takes timestamps in seconds, some at a time, and keeps only where they break."""

    tolerance: float | None = None
    """The longest ordinary step. By default it is learned from the first timestamps."""
    count: int = 0
    elapsed: float = 0.0
    timed: int = 0
    """Seconds of ordinary steps, and the samples in them."""
    breaks: list[tuple[int, float]] = field(default_factory=list)
    """The sample after each gap or step backwards, and that step."""
    _latest: float | None = None

    def note(self, times: Floats) -> tuple[Ints, Floats]:
        """The positions among `times` that follow a break, and their steps."""
        steps = np.diff(times, prepend=times[0] if self._latest is None else self._latest)
        if self.tolerance is None:
            groups = np.array_split(steps, max(len(steps) // _STEPS_IN_A_GROUP, 1))
            burst = np.quantile([group.max() for group in groups], 0.25, method="lower")
            tick = burst if len(groups) > 2 or not np.median(steps) else np.quantile(steps, 0.95)
            self.tolerance = max(2.5 * float(tick), _SHORTEST_GAP)
        found = np.flatnonzero(np.abs(steps) > self.tolerance)
        self.breaks += zip((self.count + found).tolist(), steps[found].tolist(), strict=True)
        self._measure(steps, self.tolerance)
        self.count, self._latest = self.count + len(times), float(times[-1])
        return found, steps[found]

    def _measure(self, steps: Floats, longest: float) -> None:
        """From tick to tick, since a coarse clock starts and ends anywhere within one."""
        usual = np.median(steps)
        if (np.abs(steps - usual) < usual / 2).mean() > 0.9:  # Then a long step is a lost packet.
            longest = min(longest, 4 * float(usual))
        ticks = np.flatnonzero(steps)
        ordinary = np.abs(steps[ticks[1:]]) <= longest
        self.elapsed += float(steps[ticks[1:]][ordinary].sum())
        self.timed += int(np.diff(ticks)[ordinary].sum())

    @property
    def rate(self) -> float | None:
        """The usual rate that the timestamps are near, or else what they say."""
        if self.elapsed <= 0:
            return None
        measured = self.timed / self.elapsed
        nearest = _USUAL_RATES[np.abs(_USUAL_RATES / measured - 1).argmin()]
        return float(nearest if abs(nearest / measured - 1) < 0.02 else round(measured, 2))

    def runs(self, n_samples: int, rate: float) -> list[Run]:
        runs, first, time = [], 0, 0.0
        for end, step in [*self.breaks, (n_samples, 0.0)]:
            runs.append(Run(first, end, time))
            first, time = end, time + (end - first) / rate + lost_time(step, rate)
        return runs


def lost_time(step: float, rate: float) -> float:
    """What a break adds to the time. A step backwards adds nothing, so time only grows."""
    return max(step - 1 / rate, 0)
