"""Encoders' outputs, finished folds and unfinished predictions, kept on disk between runs.

SQLite makes each write atomic, and lets several runs share the file.
"""

import hashlib
import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path

from platformdirs import user_cache_path

from affectra.progress import log

MOST_BYTES = 20 * 10**9

_SCHEMA = """
CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, written REAL, size INT, value BLOB);
CREATE INDEX IF NOT EXISTS by_age ON features (written, size);
"""
_EVICT_OLDEST = """
DELETE FROM features WHERE written <= (
    SELECT max(written) FROM (
        SELECT written, sum(size) OVER (ORDER BY written DESC) AS newer FROM features
    ) WHERE newer > ?
)
"""


class Cache:
    """Bytes by the digest of their input. `settings` is everything else that they depend on."""

    def __init__(self, settings: object, name: str = "features") -> None:
        folder = os.environ.get("AFFECTRA_CACHE") or user_cache_path("affectra")
        self.path = Path(folder, f"{name}.sqlite")
        self._settings, self._usable = json.dumps(settings, sort_keys=True), True

    def read(self, digests: Iterable[str]) -> dict[str, bytes]:
        found = {}

        def select(database: sqlite3.Connection) -> None:
            for digest in digests:
                query = "SELECT value FROM features WHERE key = ?"
                for (value,) in database.execute(query, [self._key(digest)]):
                    found[digest] = value

        self._transact(select)
        return found

    def write(self, values: Mapping[str, bytes]) -> None:
        def insert(database: sqlite3.Connection) -> None:
            for digest, value in values.items():
                row = self._key(digest), time.time(), len(value), value
                database.execute("REPLACE INTO features VALUES (?, ?, ?, ?)", row)
            database.execute(_EVICT_OLDEST, [MOST_BYTES])

        self._transact(insert)

    def remove(self) -> None:
        """The whole file."""
        with suppress(OSError):
            self.path.unlink()

    def _key(self, digest: str) -> bytes:
        return hashlib.sha256((self._settings + digest).encode(errors="replace")).digest()

    def _transact(self, work: Callable[[sqlite3.Connection], None]) -> None:
        """A cache that can't be used costs time, and shouldn't cost the run."""
        if not self._usable:
            return
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                database.executescript(_SCHEMA)
                work(database)
        except (sqlite3.Error, OSError) as error:
            log.warning("Going on without the cache, %s: %s.", self.path, error)
            self._usable = False
