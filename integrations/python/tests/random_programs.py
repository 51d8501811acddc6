"""Small random PyTorch programs, made of the routed operators and the features of autograd."""

import copy
import random
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from support import awkward
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint

HEADS = 2


class Layers(nn.Module):
    """What the steps of a program share. Every value has the shape [batch, tokens, width]."""

    def __init__(self, shape):
        super().__init__()
        width = shape[-1]
        self.linear, self.unbiased = nn.Linear(width, width), nn.Linear(width, width, bias=False)
        self.layer_norm, self.rms_norm = nn.LayerNorm(width), nn.RMSNorm(width, eps=1e-5)
        self.layer_planes, self.rms_planes = nn.LayerNorm(shape[1:]), nn.RMSNorm(shape[1:], 1e-5)
        self.embedding = nn.Embedding(5, width, padding_idx=0)
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.gru = nn.GRU(width, width, batch_first=True)
        self.conv = nn.Conv1d(width, width, 3, padding=1)
        self.spread = nn.ConvTranspose2d(1, 1, 3, padding=1)
        self.group_norm, self.frozen_norm = nn.GroupNorm(HEADS, width), nn.BatchNorm1d(width).eval()
        self.tokens = torch.randint(5, shape[:2])
        self.visible = (torch.rand(shape[1], shape[1]) < 0.5).fill_diagonal_(True)
        with torch.no_grad():
            for norm in self.layer_norm, self.rms_norm, self.layer_planes, self.rms_planes:
                for parameter in norm.parameters():
                    parameter += torch.randn_like(parameter) / 2


def widened(x):
    """Where PyTorch saves a copy of a 16-bit input, the oracle must too, to be overwritten."""
    return x.clone() if x.dtype is torch.float64 else x


def attend(x, y, **options):
    q, k = (widened(each).unflatten(2, (HEADS, -1)).transpose(1, 2) for each in (x, y))
    if x.dtype is torch.float64:  # step by step, since softhalf rounds the weights
        with sdpa_kernel(SDPBackend.MATH):
            return F.scaled_dot_product_attention(q, k, k, **options).transpose(1, 2).flatten(2)
    return F.scaled_dot_product_attention(q, k, k, **options).transpose(1, 2).flatten(2)


def scores(x, y):
    return x @ y.mT / x.shape[-1]


OPERATORS = {
    "linear": lambda m, x, y: m.linear(x),
    "linear without bias": lambda m, x, y: m.unbiased(x),
    "linear of the last token": lambda m, x, y: y + m.linear(x[:, -1:]),
    "linear of a vector": lambda m, x, y: y + m.linear(x[0, 0]),
    "layer_norm": lambda m, x, y: m.layer_norm(x),
    "layer_norm twice": lambda m, x, y: m.layer_norm(m.layer_norm(x) * y),
    "layer_norm of planes": lambda m, x, y: m.layer_planes(x),
    "bare layer_norm": lambda m, x, y: F.layer_norm(x, x.shape[-1:]),
    "layer_norm by a value": lambda m, x, y: F.layer_norm(x, x.shape[-1:], y[0, 0], x[0, 0]),
    "rms_norm": lambda m, x, y: m.rms_norm(widened(x)),
    "rms_norm of planes": lambda m, x, y: m.rms_planes(widened(x)),
    "gelu": lambda m, x, y: F.gelu(x),
    "gelu_tanh": lambda m, x, y: F.gelu(x, approximate="tanh"),
    "gated silu": lambda m, x, y: F.silu(x) * y,
    "silu in place": lambda m, x, y: F.silu(x + y, inplace=True),
    "sigmoid": lambda m, x, y: x.sigmoid(),
    "tanh in place": lambda m, x, y: (x - y / 2).tanh_(),
    "softmax": lambda m, x, y: x.softmax(-1),
    "softmax across": lambda m, x, y: x.softmax(1),
    "log_softmax": lambda m, x, y: x.log_softmax(-1),
    "bmm": lambda m, x, y: scores(x, y).bmm(x),
    "einsum": lambda m, x, y: torch.einsum("btd,ed->bte", x, m.linear.weight),
    "baddbmm": lambda m, x, y: torch.baddbmm(y, scores(x, y), x, beta=0.5, alpha=-1),
    "addbmm": lambda m, x, y: x + torch.addbmm(y[0], scores(x, y), x, alpha=0.5),
    "addmm in place": lambda m, x, y: x + y[0].clone().addmm_(x[0], m.linear.weight, beta=2),
    "addmv": lambda m, x, y: x * torch.addmv(m.linear.bias, m.linear.weight, y[0, 0]),
    "dot": lambda m, x, y: x + y[0, 0].dot(m.linear.bias),
    "attention": lambda m, x, y: attend(x, y),
    "causal attention": lambda m, x, y: attend(x, y, is_causal=True),
    "masked attention": lambda m, x, y: attend(x, y, attn_mask=m.visible, scale=0.4),
    "embedding": lambda m, x, y: x + m.embedding(m.tokens),
    "repeated tokens": lambda m, x, y: x + y[:, m.tokens[0] % x.shape[1]],
    "conv1d": lambda m, x, y: m.conv(x.mT).mT.clone(),
    "conv_transpose2d": lambda m, x, y: m.spread(x[:, None])[:, 0].clone(),
    "avg_pool2d": lambda m, x, y: F.avg_pool2d(x, 3, 1, 1),
    "resize": lambda m, x, y: F.interpolate(y[..., ::2], x.shape[-1], mode="linear"),
    "group_norm": lambda m, x, y: m.group_norm(x.mT.contiguous()).mT.clone(),
    "batch_norm": lambda m, x, y: F.batch_norm(x, None, None, y[0, :, 0], training=True),
    # With a last axis of 1, PyTorch's own fp32 and fp64 gradients can be wrong.
    "frozen batch_norm": lambda m, x, y: m.frozen_norm(x.mT.squeeze(2)).view(x.mT.shape).mT.clone(),
    "attention with a trained bias": lambda m, x, y: attend(x, y, attn_mask=scores(x, y)[:, None]),
    "centred": lambda m, x, y: x - y.mean(1, keepdim=True),
    "cumsum": lambda m, x, y: x.cumsum(1) / x.shape[1],
    "squared error": lambda m, x, y: x + F.mse_loss(x, y),
    "lstm": lambda m, x, y: m.lstm(widened(x))[0],
    "gru": lambda m, x, y: m.gru(x, y[None, :, 0])[0],
}


def add_in_place(function, x, y):
    x = x.clone()
    x += function(x, y)
    return x


def with_zero_gradient(function, x, y):
    """The gradient of `sgn` has no memory, which crashes PyTorch in a dispatch mode."""
    result = function(x, y)
    return x + 0 * (result if x.dtype is torch.float64 else result.sgn())


# The ways to call an operator.
CALLS = {
    "plainly": lambda function, x, y: function(x, y),
    "as a residual": lambda function, x, y: x + function(x, y),
    "and add in place": add_in_place,
    "and scale in place": lambda function, x, y: function(x, y).mul_(0.5),
    "and detach in place": lambda function, x, y: x + function(x, y).detach_(),
    "for a zero gradient": with_zero_gradient,
    "on an expanded input": lambda function, x, y: function(x[:1].expand_as(x), y),
    "in a checkpoint": partial(checkpoint, use_reentrant=False),
    "in a reentrant checkpoint": partial(checkpoint, use_reentrant=True),
}


@dataclass
class Step:
    operator: str
    call: str
    operands: tuple[int, int]
    has_hook: bool
    retains_grad: bool


class Program:
    """Drawn from the global generators. Each run then has the same values and layouts."""

    def __init__(self):
        self.dtype = random.choice([torch.bfloat16, torch.float16])
        self.shape = random.randint(1, 3), random.randint(1, 5), HEADS * random.randint(2, 10)
        self.order = random.choice([1, 1, 2])
        self.enabled_in = random.choice([(True, True)] * 4 + [(True, False), (False, True)])
        self.layers = Layers(self.shape).to(self.dtype)
        for parameter in self.layers.parameters():
            parameter.requires_grad_(random.random() < 0.8)
        self.inputs = list(torch.randn(2, *self.shape).to(self.dtype))
        self.probe = torch.randn(self.shape).to(self.dtype)
        self.layout_seed = random.getrandbits(32)
        calls = [name for name in CALLS if self.order == 1 or "reentrant" not in name]
        self.steps = [
            Step(
                operator=random.choice(list(OPERATORS)),
                call=random.choice(calls) if random.random() < 0.5 else "plainly",
                operands=(count - 1, random.randrange(count)),
                has_hook=random.random() < 0.25,
                retains_grad=random.random() < 0.25,
            )
            for count in range(2, random.randint(3, 8))
        ]

    def __str__(self):
        facts = f"{self.dtype} {self.shape}, order {self.order}, enabled in {self.enabled_in}"
        return "\n".join([facts, *map(str, self.steps)])

    def run(self, dtype, switch=lambda is_on: None):
        """All that the program can observe, by name. It calls `switch` before each pass."""
        random.seed(self.layout_seed)
        layers = copy.deepcopy(self.layers).to(dtype)
        for parameter in layers.parameters():
            parameter.data = awkward(parameter.data)
        values = [awkward(x.to(dtype, copy=True)).detach().requires_grad_() for x in self.inputs]
        leaves = dict(enumerate(values)) | dict(layers.named_parameters())
        leaves = {name: leaf for name, leaf in leaves.items() if leaf.requires_grad}
        seen, retained = {}, {}

        def hook(name, gradient):
            if gradient is None:
                return None
            seen[f"hook {name}"] = seen.get(f"hook {name}", 0) + gradient.detach()
            if self.order == 1:
                seen[f"calls of hook {name}"] = seen.get(f"calls of hook {name}", 0) + 1
            return gradient * -2

        switch(self.enabled_in[0])
        for number, step in enumerate(self.steps):
            x, y = (awkward(values[index]) for index in step.operands)
            if step.has_hook:
                x.register_hook(partial(hook, number))
            if step.retains_grad:
                x.retain_grad()
                retained[f"operand {number}"] = x
            values.append(CALLS[step.call](partial(OPERATORS[step.operator], layers), x, y))
            seen[f"value {number}"] = values[-1].detach()

        switch(self.enabled_in[1])
        output, probe = values[-1], awkward(self.probe.to(dtype))
        if self.order == 1:
            output.backward(probe)
        else:
            first = torch.autograd.grad(
                output, list(leaves.values()), probe, create_graph=True, allow_unused=True
            )
            first = {name: x for name, x in zip(leaves, first, strict=True) if x is not None}
            seen |= {f"first gradient of {name}": x.detach() for name, x in first.items()}
            ((output * probe).sum() + sum(x.square().sum() for x in first.values()) / 64).backward()
        for name, x in (leaves | retained).items():
            if x.grad is not None:
                seen[f"gradient of {name}"] = x.grad.detach()
        return seen
