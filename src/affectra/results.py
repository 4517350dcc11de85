"""What every command's result is."""

from typing import Any

import msgspec


class Result(msgspec.Struct, frozen=True):
    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        fields: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return fields
