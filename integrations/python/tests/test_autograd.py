"""The features of autograd, and PyTorch's tracers, work with the backend as they do without it."""

import copy
import pickle
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from operators import DIFFERENTIABLE, random_operands, sdpa, small_model, with_gradients
from support import assert_rounded, assert_same_bits
from torch.utils.checkpoint import checkpoint

import softhalf.torch as st

OWN_BACKWARD = [
    *("batch_norm", "batch_norm, frozen", "group_norm", "lstm, packed", "gru, padded"),
    *("attention of rank 5", "attention with a trained bias"),
]
NORMS = {
    "layer_norm": partial(torch.nn.LayerNorm, 8),
    "layer_norm of planes": partial(torch.nn.LayerNorm, (3, 8)),
    "rms_norm": partial(torch.nn.RMSNorm, 8, 1e-5),
    "rms_norm of planes": partial(torch.nn.RMSNorm, (3, 8), 1e-5),
}


@pytest.fixture(params=NORMS)
def norm(request, dtype):
    norm = NORMS[request.param]()
    for parameter in norm.parameters():
        torch.nn.init.uniform_(parameter, 0.5, 1.5)
    return norm.to(dtype)


def assert_follows_float64(program, norm):
    """`program` takes the norm and three inputs, and gives a list of tensors."""
    dtype = norm.weight.dtype
    inputs = random_operands([(2, 3, 8)] * 3, dtype)
    exact = program(copy.deepcopy(norm).double(), *(x.double().requires_grad_() for x in inputs))
    with st.enabled():
        results = program(norm, *(x.requires_grad_() for x in inputs))
    assert any("norm" in name for name in st.report().routed)
    for result, right in zip(results, exact, strict=True):
        assert_rounded(result, right, slack=8 * torch.finfo(dtype).eps)


def test_a_shared_norm_has_its_gradients_under_create_graph(norm):
    def program(norm, x, a, b):
        sources = x, *norm.parameters()
        first = torch.autograd.grad((norm(norm(x) * a) * b).sum(), sources, create_graph=True)
        return [*first, *torch.autograd.grad((first[1] * b).sum(), sources[:2])]

    assert_follows_float64(program, norm)


def test_a_shared_norm_has_its_vectorized_jacobian(norm):
    def program(norm, x, a, b):
        def twice(weight):
            once = partial(torch.func.functional_call, norm, {"weight": weight})
            return once(once(x) * a)

        return [torch.autograd.functional.jacobian(twice, norm.weight, vectorize=True)]

    assert_follows_float64(program, norm)


def test_the_backward_pass_of_a_shared_norm_runs_under_vmap(norm):
    def program(norm, x, a, b):
        y = norm(norm(x) * a)
        backward = partial(torch.autograd.grad, y, (x, norm.weight), retain_graph=True)
        return torch.vmap(backward)(torch.stack([a, b]).detach())

    assert_follows_float64(program, norm)


def test_the_input_of_a_norm_has_its_gradient_once(norm):
    def program(norm, x, a, b):
        seen, hidden = [], x * a
        hidden.register_hook(lambda gradient: seen.append(gradient) or 2 * gradient)
        hidden.retain_grad()
        (dx,) = torch.autograd.grad((norm(hidden) * b).sum(), x, create_graph=True)
        return [dx, hidden.grad, *seen]

    assert_follows_float64(program, norm)


def test_create_graph_changes_no_bit_of_a_norms_gradients(norm, backend):
    x, dy = random_operands([(200, 3, 8)] * 2, norm.weight.dtype)
    sources = x.requires_grad_(), *norm.parameters()
    recorded = torch.autograd.grad(norm(x), sources, dy, create_graph=True)
    for each, plain in zip(recorded, torch.autograd.grad(norm(x), sources, dy), strict=True):
        assert_same_bits(each, plain)


@pytest.mark.parametrize("create_graph", [False, True])
def test_a_norm_takes_a_gradient_that_has_no_memory(norm, create_graph, backend):
    x = torch.randn(2, 3, 8).to(norm.weight.dtype).requires_grad_()
    sources = x, *norm.parameters()
    for gradient in torch.autograd.grad(norm(x).sgn().sum(), sources, create_graph=create_graph):
        assert not gradient.any()


def test_a_norm_takes_a_sparse_gradient(dtype, backend):
    table, rows = torch.randn(5, 8).to(dtype).requires_grad_(), torch.tensor([3, 1])
    lookups = (F.embedding(rows, F.rms_norm(table, (8,)), sparse=each) for each in (True, False))
    assert_same_bits(*(torch.autograd.grad(y.sum(), table)[0] for y in lookups))


def test_the_result_of_a_norm_is_no_view(norm, backend):
    x = torch.randn(2, 3, 8).to(norm.weight.dtype)
    assert not norm(x).detach_().requires_grad
    with torch.no_grad():
        y = norm(x)
    assert y.mul_(norm.weight).requires_grad


@pytest.mark.parametrize("shape", [(8,), (3, 8)])
@pytest.mark.parametrize("overwritten", ["input", "weight"])
def test_what_the_rms_norm_of_pytorch_does_not_save_may_be_overwritten(shape, overwritten, dtype):
    def gradient(overwrites):
        x, weight = (each.clone().requires_grad_() for each in operands[:2])
        hidden = x * 1 if overwritten == "input" else x.detach()
        y = F.rms_norm(hidden, shape, weight)
        if overwrites:
            (hidden if overwritten == "input" else weight).detach().add_(1)
        return torch.autograd.grad(y, x if overwritten == "input" else weight, operands[2])[0]

    operands = random_operands([(2, 3, 8), shape, (2, 3, 8)], dtype)
    assert_same_bits(gradient(True), gradient(False))
    with st.enabled():
        assert_same_bits(gradient(True), gradient(False))


@pytest.mark.parametrize("name", OWN_BACKWARD)
def test_a_kernels_own_backward_pass_has_derivatives_and_runs_under_vmap(name, dtype):
    function, shapes, _ = DIFFERENTIABLE[name]

    def program(dy, *operands):
        operands = [x.detach().requires_grad_() for x in operands]
        y = function(*operands)
        first = torch.autograd.grad(y, operands, dy, create_graph=True)
        both = torch.stack([dy, -dy])
        batched = torch.autograd.grad(y, operands, both, retain_graph=True, is_grads_batched=True)
        return *batched, *torch.autograd.grad(sum(x.square().sum() for x in first), operands[:2])

    operands = random_operands(shapes, dtype)
    dy = torch.randn_like(function(*operands))
    with st.enabled():
        results = program(dy, *operands)
    for result, right in zip(
        results, program(dy.double(), *(x.double() for x in operands)), strict=True
    ):
        assert_rounded(result, right, slack=8 * torch.finfo(dtype).eps)


def test_attention_on_strided_rows_keeps_what_the_unfused_kernel_allows(dtype):
    def program(x, dy):
        q = (x * 1).mT
        y = sdpa(q, q, q)
        if x.dtype is not torch.float64:  # whose kernel saves no copies
            q.zero_()
        y.mul_(2)
        (plain,) = torch.autograd.grad(y, x, dy, retain_graph=True)
        (first,) = torch.autograd.grad(y, x, dy, create_graph=True)
        return plain, first, *torch.autograd.grad(first, x, dy)

    x, dy = random_operands([(2, 2, 4, 4)] * 2, dtype)
    with st.enabled():
        results = program(x.requires_grad_(), dy)
    for result, right in zip(results, program(x.double(), dy.double()), strict=True):
        assert_rounded(result, right, slack=8 * torch.finfo(dtype).eps)


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("is_on_at_first", [False, True])
def test_a_checkpoint_survives_a_switch_of_the_backend(reentrant, is_on_at_first, dtype):
    def block(x):
        return model(checkpoint(lambda x: F.rms_norm(x, (16,)), x, use_reentrant=reentrant))

    model, x = small_model().to(dtype), torch.randn(5, 3, 16).to(dtype).requires_grad_()
    first, second = (st.enable, st.disable) if is_on_at_first else (st.disable, st.enable)
    first()
    y = checkpoint(block, x.transpose(0, 1), use_reentrant=reentrant)
    second()
    y.backward(dy := torch.randn_like(y))
    assert st.is_enabled() != is_on_at_first
    model.double()
    (_, exact), _ = with_gradients(
        lambda x: model(F.rms_norm(x, (16,))), [x.double()], dy.transpose(0, 1)
    )
    assert_rounded(x.grad, exact, slack=16 * torch.finfo(dtype).eps)


def test_a_checkpoint_leaves_open_blocks_as_they_were():
    norm, x = torch.nn.RMSNorm(8).half(), torch.randn(3, 8).half()
    y = checkpoint(norm, x, use_reentrant=False)
    with st.enabled():
        with st.enabled():
            y.sum().backward()
        assert st.is_enabled()
    assert not st.is_enabled()


def second_derivative(model, x):
    x = x.requires_grad_()
    (dx,) = torch.autograd.grad(model(x).square().sum(), x, create_graph=True)
    return torch.autograd.grad(dx.square().sum(), x)[0]


def checkpointed(model, x):
    y = checkpoint(model, x.requires_grad_(), use_reentrant=False)
    return torch.autograd.grad(y.sum(), x)[0]


def forward_mode(model, x):
    with torch.autograd.forward_ad.dual_level():
        y = model(torch.autograd.forward_ad.make_dual(x, torch.ones_like(x)))
        return torch.autograd.forward_ad.unpack_dual(y).tangent


TRANSFORMS = {
    "second derivative": second_derivative,
    "checkpoint": checkpointed,
    "forward mode": forward_mode,
    "vmap of grad": lambda model, x: torch.vmap(torch.func.grad(lambda x: model(x).sum()))(x),
    "jacobian": partial(torch.autograd.functional.jacobian, vectorize=True),
    "pickle": lambda model, x: pickle.loads(pickle.dumps(model))(x),
    "deepcopy": lambda model, x: copy.deepcopy(model)(x),
    "export": lambda model, x: torch.export.export(model, (x * 0,)).module()(x),
    "compile": lambda model, x: torch.compile(model, backend="aot_eager", fullgraph=True)(x),
    "compile for any size": lambda model, x: torch.compile(
        model, backend="aot_eager", fullgraph=True, dynamic=True
    )(x),
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms_of_a_model(name):
    model, x = small_model().half(), torch.randn(5, 16).half()
    with st.enabled():
        result = TRANSFORMS[name](model, x.clone())
    assert st.report().routed
    assert_rounded(result, TRANSFORMS[name](model.double(), x.double()), slack=0.03)


def test_compile_does_not_trace_the_handlers_of_what_it_leaves_uncompiled(dtype, backend):
    lstm, x = torch.nn.LSTM(8, 8).to(dtype), torch.randn(3, 2, 8).to(dtype)
    assert_same_bits(torch.compile(lambda x: lstm(x)[0], backend="aot_eager")(x), lstm(x)[0])


def test_tracing_linear_leaves_the_sizes_symbolic(backend):
    def project(x):
        return F.linear(x.transpose(0, 1), weight, bias)

    class Projection(torch.nn.Module):
        forward = staticmethod(project)

    x, weight, bias = random_operands([(3, 4, 8), (5, 8), (5,)], torch.float16)
    sizes = {0: torch.export.Dim("tokens"), 1: torch.export.Dim("batch")}
    exported = torch.export.export(Projection(), (x,), dynamic_shapes=[sizes])
    x = torch.randn(6, 7, 8).half()
    assert_rounded(exported.run_decompositions().module()(x), project(x).double(), slack=2**-10)
