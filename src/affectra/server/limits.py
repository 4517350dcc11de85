"""How much a request may ask, and how it is refused."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    json_bytes: int = 10_000_000
    upload_bytes: int = 500_000_000
    unpacked_bytes: int = 1_000_000_000
    """Of a workbook or a Parquet file."""
    texts: int = 10_000
    files: int = 100
    rows: int = 200_000
    rows_explained: int = 20
    seconds: float = 3 * 3600
    """Of all a request's recordings."""
    waiting_texts: int = 256
    """Small requests that may wait for a batch."""
    waiting_jobs: int = 8
    """Uploads, large requests and explanations."""


class Refusal(Exception):
    def __init__(self, status: int, cause: str) -> None:
        super().__init__(cause)
        self.status = status


def too_much(what: str, limit: float) -> Refusal:
    return Refusal(413, f"a request may hold at most {limit:,.0f} {what}. Split it.")


def busy() -> Refusal:
    return Refusal(429, "the server is busy. Try again in a moment.")
