"""One cache for all the constants that depend on a grid alone, bounded in bytes."""

import functools
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import is_dataclass
from typing import Any, cast

CAPACITY = 64 * 2**20
"""In bytes. The entries used longest ago make room for a new one."""
ENTRY_BYTES = 2**15
"""Each entry is charged this much besides its arrays, which also bounds their number."""

# Each operation on the dictionary is atomic. A lock could be left held by a fork.
_entries: OrderedDict[tuple[Any, ...], tuple[Any, int]] = OrderedDict()


def cached[F: Callable[..., Any]](build: F) -> F:
    """Keep the results of ``build``, whose arguments are positional and hashable."""

    @functools.wraps(build)
    def lookup(*args: Any) -> Any:
        key = (build, args)
        try:
            _entries.move_to_end(key)
            return _entries[key][0]
        except KeyError:
            value = build(*args)
        if (size := ENTRY_BYTES + _bytes_in(value)) <= CAPACITY // 2:
            _entries[key] = value, size
            with suppress(KeyError):
                for _ in range(len(_entries)):
                    if cached_bytes() <= CAPACITY:
                        break
                    _entries.popitem(last=False)
        return value

    return cast(F, lookup)


def cached_bytes() -> int:
    return sum([size for _, size in list(dict.values(_entries))])


def _bytes_in(value: Any) -> int:
    if is_dataclass(value):
        value = tuple(vars(value).values())
    if isinstance(value, tuple | list):
        return sum(map(_bytes_in, value))
    return getattr(value, "nbytes", 0)
