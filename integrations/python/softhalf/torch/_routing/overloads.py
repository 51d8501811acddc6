"""The overloads that a name stands for in the installed PyTorch. A name that it lacks has none."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

import torch
from torch._ops import OpOverload

# The key of a composite that is no thin wrapper of the functional form.
_OWN_KERNEL = "CompositeExplicitAutogradNonFunctional"


@cache
def _by_packet() -> dict[str, list[str]]:
    packets = defaultdict(list)
    for qualified in torch._C._dispatch_get_all_op_names():
        namespace, _, name = qualified.partition("::")
        if namespace == "aten":
            packets[name.partition(".")[0]].append(name)
    return dict(packets)


def overload(name: str) -> OpOverload:
    packet, _, suffix = name.partition(".")
    found: OpOverload = getattr(getattr(torch.ops.aten, packet), suffix or "default")
    return found


def has_kernel(name: str, key: str) -> bool:
    """Of its own. Ask while the backend is off."""
    return torch._C._dispatch_has_kernel_for_dispatch_key(f"aten::{name}", key)


def is_composite(name: str) -> bool:
    """Whether autograd sees the operators that it is made of, and not itself."""
    return has_kernel(name, "CompositeImplicitAutograd") and not has_kernel(name, "CPU")


def with_kernels(key: str) -> list[str]:
    return [name for names in _by_packet().values() for name in names if has_kernel(name, key)]


def all_overloads(name: str) -> list[str]:
    """Of a packet, with the in-place ones. The name of one overload gives just its forms."""
    if "." in name:
        return forms(name)
    return [*_by_packet().get(name, ()), *_by_packet().get(f"{name}_", ())]


def expanded(names: Iterable[str]) -> set[str]:
    return {each for name in names for each in all_overloads(name)}


def forms(name: str) -> list[str]:
    """The overload, and its in-place and out= forms, unless those only call it."""
    if name not in _by_packet().get(name.partition(".")[0], ()):
        return []
    others = (each for each in all_overloads(name.partition(".")[0]) if each != name)
    is_form = (each for each in others if has_kernel(each, "CPU") or has_kernel(each, _OWN_KERNEL))
    return [name, *(each for each in is_form if inputs(each) == inputs(name))]


def inputs(name: str) -> list[str]:
    """The types of its arguments, without any `out`."""
    return [str(each.type) for each in overload(name)._schema.arguments if not each.is_out]


def first_output(name: str) -> int:
    """The argument that takes the first result, or -1."""
    arguments = overload(name)._schema.arguments
    return next((i for i, each in enumerate(arguments) if each.is_write), -1)
