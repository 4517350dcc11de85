"""What a user should know about the data before trusting a score."""

from typing import Literal

from msgspec import Struct

from affectra.progress import log


class Finding(Struct, frozen=True):
    kind: str
    severity: Literal["error", "warning", "info"]
    message: str


def announced(findings: list[Finding]) -> list[Finding]:
    """Say the findings now, so that nobody waits for a run to learn of them."""
    for finding in findings:
        say = log.info if finding.severity == "info" else log.warning
        say("%s: %s", finding.kind, finding.message)
    return findings
