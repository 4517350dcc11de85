"""Spreading work over a Ray cluster. Outside `connected`, the same work runs here, in turn."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from affectra.errors import AffectraError, require_extra

S = TypeVar("S")
J = TypeVar("J")
R = TypeVar("R")
_is_connected = ContextVar("is_connected", default=False)


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """To the cluster at `address`, or to one that is started on this machine for "local"."""
    if address is None:
        yield
        return
    require_extra("ray", "Running on Ray")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address == "local":
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Binds it to loopback.
    import ray

    is_ours = not ray.is_initialized()
    if is_ours:
        local = (
            {"include_dashboard": False, "_node_ip_address": "127.0.0.1"}
            if address == "local"
            else {}
        )
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **local)  # type: ignore[arg-type]
        except (ConnectionError, ValueError) as error:
            raise AffectraError(
                f"can't reach Ray at '{address}' ({error}). Try --ray local."
            ) from None
    token = _is_connected.set(True)
    try:
        yield
    except ray.exceptions.RayTaskError as error:
        cause: Any = error
        while isinstance(cause, ray.exceptions.RayTaskError) or cause.__cause__:
            cause = getattr(cause, "cause", None) or cause.__cause__
            if type(cause) is AffectraError:
                raise cause from None
        raise
    finally:
        _is_connected.reset(token)
        if is_ours:
            ray.shutdown()


def spread(work: Callable[[S, J], R], shared: S, jobs: Sequence[J]) -> Iterator[R]:
    """The result of each job, in order. On a cluster, a job whose worker dies runs again."""
    if not _is_connected.get():
        return (work(shared, job) for job in jobs)
    import ray

    gpus = 1 if ray.cluster_resources().get("GPU") else 0
    task, sent = ray.remote(num_gpus=gpus, max_retries=5)(work), ray.put(shared)
    return map(ray.get, [task.remote(sent, job) for job in jobs])
