"""An explanation or a recording's quality, for a terminal."""

from typing import TYPE_CHECKING

from affectra.errors import counted, listed, shortened
from affectra.report.printing import print_table, say

if TYPE_CHECKING:
    from affectra.eeg.inspection import Inspection
    from affectra.explaining.occlusion import Explanation

_PARTS_SHOWN = 12


def print_explanation(found: "Explanation") -> None:
    say(f"{explanation_verdict(found)}  {shortened(found.input)}")
    rows = [
        [f"all of the {name}", "", f"{weight:+.3f}"] for name, weight in found.modalities.items()
    ]
    weightiest = sorted(found.parts, key=lambda part: -abs(part.weight))[:_PARTS_SHOWN]
    rows += [
        [shortened(p.name), p.kind, f"{p.weight:+.3f}"] for p in found.parts if p in weightiest
    ]
    if rows:
        print_table(["part", "", "weight"], rows)


def explanation_verdict(found: "Explanation") -> str:
    if found.prediction is None:
        return f"No prediction: {found.status}."
    return f"{shortened(found.prediction)} {found.estimates[found.prediction]:.2f}"


def print_inspection(found: "Inspection") -> None:
    say(
        f"{found.file}: {counted(len(found.channels), 'channel')} at {found.rate:g} Hz, "
        f"{found.duration:,.1f} s with {counted(found.gaps, 'gap')}, read as {found.unit}."
    )
    rows = [
        [shortened(n), q.verdict, f"{q.usable:.0%}", f"{q.microvolts:g}"]
        for n, q in found.quality.items()
    ]
    print_table(["channel", "quality", "usable", "µV"], rows)
    for title, names in (("Not EEG", found.other_channels), ("Annotations", found.annotations)):
        if names:
            say(f"{title}: {listed(names, 30)}.")
