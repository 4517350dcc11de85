"""Training in several processes, as `accelerate launch` starts them: each takes part of a batch."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import Tensor, distributed

from affectra.arrays import Ints


@contextmanager
def together() -> Iterator[None]:
    """No process leaves before the first has finished."""
    if int(os.environ.get("WORLD_SIZE", 1)) < 2 or distributed.is_initialized():
        yield
        return
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"
    distributed.init_process_group(backend, timeout=timedelta(hours=6))
    try:
        yield
        distributed.barrier()
    finally:
        distributed.destroy_process_group()


def _is_shared() -> bool:
    return distributed.is_available() and distributed.is_initialized()


def is_first() -> bool:
    """Only that one writes files."""
    return not _is_shared() or distributed.get_rank() == 0


def own_share(indices: Ints) -> tuple[Ints, float]:
    """This process's part of a batch, and its weight. With none, a row of weight 0."""
    if not _is_shared():
        return indices, 1.0
    own = indices[distributed.get_rank() :: distributed.get_world_size()]
    return own if len(own) else indices[:1], len(own) / len(indices)


def add_up(tensors: Iterable[Tensor]) -> None:
    """Replace each tensor with its sum over the processes."""
    if _is_shared() and (tensors := list(tensors)):
        total = torch.cat([tensor.flatten() for tensor in tensors])
        distributed.all_reduce(total)
        for tensor, part in zip(tensors, total.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(part.view_as(tensor))


def take_from_the_first(tensors: Iterable[Tensor]) -> None:
    for tensor in tensors if _is_shared() else ():
        distributed.broadcast(tensor, 0)
