"""How the files beside this one were made. They hold the bits of release 0.1.0: never remake them.

Each has the weights, the optimizer's state_dict and the loss scaler's after five steps, and under
"resumed", what `snapshot` gives after six more. Every input comes from integer arithmetic.
"""

import copy
import itertools
from pathlib import Path

import torch

import softhalf
import softhalf.torch as st

FOLDER = Path(__file__).parent
SAVED_STEPS, RESUMED_STEPS = range(5), range(5, 11)
OVERFLOWING_STEPS = 1, 7
DTYPES = torch.bfloat16, torch.float16, torch.float32
RECIPES = [
    {"update": update, "moments": moments}
    for moments in ("bfloat16", "float32")
    for update in ("stochastic", "nearest", "kahan", "master")
]
# The groups take these in turn.
OPTIONS = {
    "AdamW": [{}, {"betas": (0.8, 0.95), "weight_decay": 0.1}, {"maximize": True, "eps": 1e-4}],
    "SGD": [
        {"momentum": 0.9, "dampening": 0.2},
        {"momentum": 0.8, "nesterov": True, "weight_decay": 0.1},
        {"momentum": 0.5, "maximize": True},
    ],
}


def values(key, dtype):
    """5 x 15 multiples of 2^-7 below 1 in magnitude, which every type holds exactly."""
    integers = [pow(7, 1000 * key + index, 65521) % 255 - 127 for index in range(75)]
    return (torch.tensor(integers).view(5, 15) / 128).to(dtype)


def weights_of(optimizer):
    return [weight for group in optimizer.param_groups for weight in group["params"]]


def train(optimizer, scaler, steps):
    for step in steps:
        for number, weight in enumerate(weights_of(optimizer)):
            weight.grad = values(100 * step + number + 100, weight.dtype) * scaler.get_scale()
        if step in OVERFLOWING_STEPS:
            weight.grad[0, 0] = torch.inf
        scaler.step(optimizer, max_norm=8.0 if step % 2 else None)


def snapshot(optimizer, scaler):
    """For each weight, its bytes and then those of its state, in the order of their names."""
    parameters = []
    for weight in weights_of(optimizer):
        tensors = weight.detach(), *(each for _, each in sorted(optimizer.state[weight].items()))
        parameters.append(torch.cat([each.flatten().view(torch.uint8) for each in tensors]))
    return {"parameters": parameters, "scaler": scaler.state_dict()}


def record(name):
    keys = itertools.count()
    groups = [recipe | each for recipe, each in zip(RECIPES, itertools.cycle(OPTIONS[name]))]
    if name == "SGD":
        groups.append({"update": "kahan"})  # without a momentum
    for number, group in enumerate(groups):
        weights = [values(next(keys), dtype).requires_grad_() for dtype in DTYPES]
        group.update(params=weights, lr=0.003 * (number + 1), seed=number**20)
    optimizer, scaler = getattr(st, name)(groups), st.LossScaler(scale=256, growth_interval=2)
    train(optimizer, scaler, SAVED_STEPS)
    saved = {
        "weights": [[each.detach() for each in group["params"]] for group in groups],
        "optimizer": optimizer.state_dict(),
        "scaler": scaler.state_dict(),
    }
    saved = copy.deepcopy(saved)
    train(optimizer, scaler, RESUMED_STEPS)
    with open(FOLDER / f"{name}.pt", "xb") as file:
        torch.save(saved | {"resumed": snapshot(optimizer, scaler)}, file)


if __name__ == "__main__":
    assert softhalf.version() == "0.1.0"
    for name in OPTIONS:
        record(name)
