"""What a user should know about the data before trusting a score."""

from typing import Literal

from msgspec import Struct

from affectra.progress import log


class Finding(Struct, frozen=True, omit_defaults=True):
    kind: str
    severity: Literal["error", "warning", "info"]
    message: str
    rows: list[int] = []
    """All the rows that it is about. The message names the first few."""
    groups: list[list[int | str]] = []
    """The rows, or the subjects, that belong together."""


def announced(findings: list[Finding]) -> list[Finding]:
    """Say the findings now, so that nobody waits for a run to learn of them."""
    for finding in findings:
        say = log.info if finding.severity == "info" else log.warning
        say("%s: %s", finding.kind, finding.message)
    return findings
