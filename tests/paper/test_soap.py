import copy

import torch

from geonet.training.soap import Soap


def skewed_quadratic():
    """Return |L (W - best) R|^2, whose curvature spans 1e8 along axes that are not the weights'."""
    torch.manual_seed(0)
    left, right = (torch.linalg.qr(torch.randn(n, n))[0] * torch.logspace(-2, 0, n) for n in (6, 9))
    best = torch.randn(6, 9)
    return lambda weight: (left.T @ (weight - best) @ right).square().sum()


def descend(optimiser, weight, loss, steps):
    for step in steps:
        optimiser.param_groups[0]["lr"] = 0.1 * (1 - step / 600)
        optimiser.zero_grad()
        loss(weight).backward()
        optimiser.step()
    return loss(weight).item()


def test_soap_ends_far_below_adam_on_a_badly_conditioned_loss():
    loss, finals = skewed_quadratic(), []
    for rule in (Soap, torch.optim.Adam):
        weight = torch.zeros(6, 9, requires_grad=True)
        finals.append(descend(rule([weight], 0.1, (0.9, 0.99)), weight, loss, range(600)))
    assert finals[0] < finals[1] / 30


def test_a_kernel_takes_the_steps_of_its_matrix():
    loss = skewed_quadratic()
    matrix, kernel = (torch.zeros(shape, requires_grad=True) for shape in ((6, 9), (6, 1, 3, 3)))
    for weight in (matrix, kernel):
        descend(Soap([weight], 0.1), weight, lambda weight: loss(weight.flatten(1)), range(15))
    assert kernel.flatten(1).equal(matrix)


def test_a_restored_state_continues_with_the_same_steps():
    loss = skewed_quadratic()
    weight = torch.zeros(6, 9, requires_grad=True)
    first = Soap([weight], 0.1)
    descend(first, weight, loss, range(15))
    twin = weight.detach().clone().requires_grad_()
    second = Soap([twin], 0.1)
    second.load_state_dict(copy.deepcopy(first.state_dict()))
    for optimiser, parameter in ((first, weight), (second, twin)):
        descend(optimiser, parameter, loss, range(15, 40))
    assert twin.equal(weight)
    assert torch.get_float32_matmul_precision() == "highest"
