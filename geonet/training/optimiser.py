"""The optimiser with its warm-up, cosine decay and clipping, and its state as named tensors."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from geonet.networks.recipe import Recipe
from geonet.training.soap import Soap

_RULES: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adamw": partial(torch.optim.AdamW, fused=True),
    "soap": Soap,
}

# Fresh moment estimates make Adam's first steps large, which would harm trained weights.
_SETTLING_STEPS = 20


def schedule(recipe: Recipe, progress: float) -> float:
    """Return the learning rate when the fraction ``progress`` of the budget is spent."""
    if progress < recipe.warmup:
        return recipe.learning_rate * progress / recipe.warmup
    cosine = (1 + math.cos(math.pi * (progress - recipe.warmup) / (1 - recipe.warmup))) / 2
    return recipe.learning_rate * (recipe.final_rate + (1 - recipe.final_rate) * cosine)


class Optimiser:
    def __init__(self, model: nn.Module, recipe: Recipe, state: dict[str, Tensor]) -> None:
        """``state`` is what `state` returned earlier, or empty for a fresh start."""
        self.recipe = recipe
        self.parameters = [p for p in model.parameters() if p.requires_grad]
        self.rule = _RULES[recipe.optimizer](
            self.parameters, lr=0.0, betas=recipe.betas, weight_decay=recipe.weight_decay
        )
        self.rate = 0.0
        self.updates = int(state.get("updates", 0))
        saved = self.rule.state_dict()
        for name, value in state.items():
            if name != "updates":
                index, key = name.split("/")
                saved["state"].setdefault(int(index), {})[key] = value
        self.rule.load_state_dict(saved)

    def descend(self, loss: Tensor, progress: float) -> bool:
        """Take one step. Return False, and change nothing, if the gradient is not finite."""
        self.rule.zero_grad()
        loss.backward()
        norm = nn.utils.clip_grad_norm_(self.parameters, self.recipe.clip, foreach=True)
        if not (norm + loss.detach()).isfinite():
            return False
        self.updates += 1
        self.rate = schedule(self.recipe, progress) * min(1, self.updates / _SETTLING_STEPS)
        self.rule.param_groups[0]["lr"] = self.rate
        self.rule.step()
        return True

    def state(self) -> dict[str, Tensor]:
        return {"updates": torch.tensor(self.updates)} | {
            f"{index}/{key}": value
            for index, entry in self.rule.state_dict()["state"].items()
            for key, value in entry.items()
        }
