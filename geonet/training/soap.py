"""SOAP (Vyas et al., arXiv:2409.11321): Adam in the eigenbasis of Shampoo's preconditioner."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

REFRESH = 40
"""Steps between updates of the eigenbases."""
SAMPLE = 2
"""Steps between updates of the gradient covariances."""
MEMORY = 0.98


@contextmanager
def _coarse_products() -> Iterator[None]:
    """Allow bfloat16 in matrix products where the hardware has it: a direction needs no more."""
    precision = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("medium")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(precision)


class Soap(torch.optim.Optimizer):
    """Rotates each matrix's gradient G by the eigenvectors of E[G G^T] and E[G^T G].

    Physics-informed losses are badly conditioned, and this gains far more per step than it costs.
    A convolution's kernel is a matrix with a row for each output. Vectors take plain AdamW steps.
    """

    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float,
        betas: tuple[float, float] = (0.95, 0.99),
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(params, {"lr": lr, "betas": betas, "weight_decay": weight_decay})

    @torch.no_grad()
    @_coarse_products()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    gradient = parameter.grad.flatten(1) if parameter.ndim > 2 else parameter.grad
                    update = _update(self.state[parameter], gradient, *group["betas"])
                    if group["weight_decay"]:
                        parameter.mul_(1 - group["lr"] * group["weight_decay"])
                    parameter.sub_(update.view_as(parameter), alpha=group["lr"])


def _update(state: dict[str, Any], gradient: Tensor, beta1: float, beta2: float) -> Tensor:
    if not state:
        state["step"] = torch.zeros(())
        state["mean"], state["square"] = torch.zeros_like(gradient), torch.zeros_like(gradient)
    step = int(state["step"])
    state["step"] += 1
    rotated = gradient.ndim == 2
    if rotated:
        _track(state, gradient, step)
        gradient = state["left"].T @ gradient @ state["right"]
    state["mean"].lerp_(gradient, 1 - beta1)
    state["square"].mul_(beta2).addcmul_(gradient, gradient, value=1 - beta2)
    correction = (1 - beta2 ** (step + 1)) ** 0.5 / (1 - beta1 ** (step + 1))
    update = (state["mean"] / state["square"].sqrt().add_(1e-12)).mul_(correction)
    return state["left"] @ update @ state["right"].T if rotated else update


def _track(state: dict[str, Any], gradient: Tensor, step: int) -> None:
    """Keep both covariances and their eigenvectors up to date, and the moments in that basis."""
    for axis, (side, rows) in enumerate((("left", gradient), ("right", gradient.T))):
        key = f"{side}_covariance"
        if step == 0:
            state[key] = (1 - MEMORY) * rows @ rows.T
            state[side] = torch.linalg.eigh(state[key].double())[1].flip(1).to(gradient)
            continue
        if step % SAMPLE == 0:
            state[key].addmm_(rows, rows.T, beta=MEMORY, alpha=1 - MEMORY)
        # The first bases rest on few gradients, so they are renewed sooner.
        if step % (REFRESH if step > 5 * REFRESH else 10) == 0:
            old = state[side]
            image = state[key] @ old
            order = (old * image).sum(0).argsort(descending=True)
            state[side] = torch.linalg.qr(image[:, order])[0].contiguous()
            turn = state[side].T @ old
            state["mean"] = state["mean"] @ turn.T if axis else turn @ state["mean"]
            state["square"] = state["square"].index_select(axis, order)
