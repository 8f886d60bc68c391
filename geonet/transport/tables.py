"""Caching of the constant tensors that depend on a grid alone."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import torch

P = ParamSpec("P")
T = TypeVar("T")

# glibc gives back to the system any block larger than the largest it has seen freed, up to 32 MB,
# and each temporary then faults its pages in anew. Freeing one untouched block raises that mark.
torch.empty(31 * 2**20, dtype=torch.uint8)


def cached(build: Callable[P, T]) -> Callable[P, T]:
    """Keep the latest results of ``build``, as tensors that training may use too."""

    @functools.lru_cache(maxsize=128)
    @functools.wraps(build)
    def lookup(*args: P.args, **kwargs: P.kwargs) -> T:
        with torch.inference_mode(False):
            return build(*args, **kwargs)

    return cast(Callable[P, T], lookup)
