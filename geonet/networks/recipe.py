"""A model's default training settings."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Recipe:
    """What ``recipe(kind, ndim, data)`` in each model's module returns.

    The learning rate rises linearly over the first ``warmup`` of the budget, then falls along a
    cosine to ``final_rate`` times its peak.
    """

    config: Any
    """The model's frozen configuration."""
    batch: int
    """Pairs in a step on the data's usual grid; other grids get about as many cells."""
    learning_rate: float
    clip: float = 1.0
    """The largest norm of the whole gradient."""
    betas: tuple[float, float] = (0.9, 0.99)
    weight_decay: float = 0.0
    warmup: float = 0.02
    final_rate: float = 0.01
    optimizer: str = "adamw"
    """``"adamw"`` or ``"soap"``."""
