"""AdamW and SGD that keep the small updates of 16-bit weights, at 16-bit memory."""

import copy
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, Literal, overload

import torch
from torch import Tensor
from torch._compile import _disable_dynamo  # torch.compiler.disable would import Dynamo at once
from torch.optim.optimizer import ParamsT

import softhalf
from softhalf import Error, StepRule
from softhalf.torch._stale_state import refresh_compensation, refresh_master

Update = Literal["stochastic", "nearest", "kahan", "master"]
Group = dict[str, Any]
State = dict[str, Tensor]

# The version of a state_dict. It is kept in each group, since tools that shard or convert a
# checkpoint keep nothing but groups and states.
FORMAT_KEY, FORMAT = "softhalf_format", 1

_WEIGHT_DTYPES = torch.bfloat16, torch.float16, torch.float32
_MOMENT_DTYPES = {"bfloat16": torch.bfloat16, "float32": torch.float32}
_EXTRAS = {"kahan": ("compensation", torch.bfloat16), "master": ("master", torch.float32)}


class Optimizer(torch.optim.Optimizer):
    """What AdamW and SGD share. A step or a load that is refused has changed nothing."""

    # GradScaler then leaves the gradients scaled, and sets `grad_scale` and `found_inf`.
    _step_supports_amp_scaling = True
    # Each algorithm's names for its moments, which are PyTorch's.
    _MOMENTS: ClassVar[tuple[str, ...]]
    # What tells its groups from those of other algorithms.
    _OPTIONS: ClassVar[frozenset[str]]
    # A weight that is listed twice moves twice. PyTorch's AdamW counts that as two steps, while its
    # SGD starts the momentum on both moves of the first step.
    _COUNTS_EACH_MOVE: ClassVar[bool]

    def _rule(self, group: Group, **shared: Any) -> StepRule:
        raise NotImplementedError

    def _checked_rule(self, group: Group, gradient_scale: float = 1.0) -> StepRule:
        if group["moments"] not in _MOMENT_DTYPES:
            raise Error(f"moments: is {group['moments']!r}, but must be 'bfloat16' or 'float32'")
        if not 0 <= group["seed"] < 2**64:
            raise Error("seed: must be from 0 to 2**64 - 1")
        for option in "amsgrad", "differentiable":
            if group.get(option):
                raise Error(f"{option}: is not supported")
        return self._rule(
            group,
            lr=float(group["lr"]),
            weight_decay=float(group["weight_decay"]),
            gradient_scale=-gradient_scale if group["maximize"] else gradient_scale,
            update=group["update"],
            seed=group["seed"],
        )

    def _moment_names(self, group: Group) -> tuple[str, ...]:
        return self._MOMENTS

    def _buffer_dtypes(self, group: Group, weight: Tensor) -> dict[str, torch.dtype]:
        if weight.dtype is torch.float32:
            return dict.fromkeys(self._moment_names(group), torch.float32)
        dtypes = dict.fromkeys(self._moment_names(group), _MOMENT_DTYPES[group["moments"]])
        return dtypes | dict([_EXTRAS[group["update"]]] if group["update"] in _EXTRAS else [])

    def _completed(self, state: Mapping[str, Any], group: Group, weight: Tensor) -> State:
        """The buffers that the group now calls for, taken from `state` where it has them."""
        if (steps := int(state.get("step", 0))) < 0:
            raise Error("step: must not be negative")
        step = torch.tensor(steps, device="cpu")
        result = {"step": step}
        for name, dtype in self._buffer_dtypes(group, weight).items():
            if (buffer := state.get(name)) is not None:
                if not isinstance(buffer, Tensor) or buffer.shape != weight.shape:
                    raise Error(f"{name}: must be a tensor of the shape {tuple(weight.shape)}")
                result[name] = buffer.to(weight.device, dtype)
            elif name == "master":
                result[name] = weight.detach().float()
            else:
                result[name] = torch.zeros_like(weight, dtype=dtype)
                if name in self._MOMENTS:
                    step.zero_()  # as SGD's momentum is switched on
        return result

    def _users_entries(self, state: Mapping[Any, Any]) -> dict[Any, Any]:
        own = "step", *self._MOMENTS, *(name for name, _ in _EXTRAS.values())
        return {key: value for key, value in state.items() if key not in own}

    def add_param_group(self, param_group: Group) -> None:
        self._checked_rule(self.defaults | param_group)
        super().add_param_group(param_group)

    def _numbered_weights(self) -> Iterator[tuple[int, int, Tensor]]:
        """Each weight that has a gradient, after its number and that of its group.

        The numbers are those of a state_dict. They key the rounding, so replicas agree.
        """
        places = ((g, w) for g, group in enumerate(self.param_groups) for w in group["params"])
        for number, (group_number, weight) in enumerate(places):
            if weight.grad is not None:
                yield number, group_number, weight

    def _check_weight(self, number: int, weight: Tensor) -> None:
        gradient = weight.grad
        assert gradient is not None
        if weight.dtype not in _WEIGHT_DTYPES or gradient.dtype not in _WEIGHT_DTYPES:
            raise Error(f"parameter {number}: must be bfloat16, float16 or float32")
        if gradient.layout is not torch.strided:
            raise Error(f"parameter {number}: has a sparse gradient")
        if not (weight.is_cpu or (weight.is_cuda and softhalf.has_cuda())):
            raise Error(f"parameter {number}: this build has no kernels for {weight.device}")

    @overload
    def step(self, closure: None = None, *, gradient_scale: float = 1.0) -> None: ...
    @overload
    def step(self, closure: Callable[[], float], *, gradient_scale: float = 1.0) -> float: ...
    @_disable_dynamo  # which mixes up the states of weights that have one shape
    def step(
        self, closure: Callable[[], float] | None = None, *, gradient_scale: float = 1.0
    ) -> float | None:
        """One step on the gradients times `gradient_scale`. It does not write to them."""
        with torch.enable_grad():
            loss = None if closure is None else closure()
        if getattr(self, "found_inf", False):
            return loss
        if (loss_scale := getattr(self, "grad_scale", None)) is not None:
            gradient_scale /= float(loss_scale)

        rules = [self._checked_rule(group, gradient_scale) for group in self.param_groups]
        work = []
        listed: dict[int, tuple[State, int]] = {}  # by the id of a weight, with its last step
        for number, group_number, weight in self._numbered_weights():
            self._check_weight(number, weight)
            if id(weight) in listed:
                state, step = listed[id(weight)]
                step += self._COUNTS_EACH_MOVE
            else:
                group = self.param_groups[group_number]
                state = self._completed(self.state.get(weight, {}), group, weight)
                step = int(state["step"]) + 1
            listed[id(weight)] = state, step
            work.append((rules[group_number], number, step, weight, state))
        with torch.no_grad():
            for each in work:
                self._step_weight(*each)
        return loss

    def _step_weight(
        self, rule: StepRule, number: int, step: int, weight: Tensor, state: State
    ) -> None:
        assert weight.grad is not None
        moment1, moment2 = (*map(state.get, self._MOMENTS), None)[:2]
        if (extra := state.get("master")) is not None:
            refresh_master(weight, extra)
        elif (extra := state.get("compensation")) is not None:
            refresh_compensation(weight, extra)
        softhalf.optimizer_step(
            rule, weight, weight.grad, moment1, moment2, extra, step=step, tensor=number
        )
        state["step"].fill_(step)
        kept = self.state[weight]  # the same dict, which the user may hold
        if kept.keys() != state.keys():
            state = state | self._users_entries(kept)
            kept.clear()
        kept.update(state)

    @_disable_dynamo
    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Takes its own state_dict, or that of PyTorch's optimizer of the same name."""
        states: dict[Tensor, State] = {}

        # PyTorch would cast the buffers to the type of their weight, so they go round it.
        def withhold(_: torch.optim.Optimizer, saved: dict[str, Any]) -> dict[str, Any]:
            groups = self._read(saved, states)
            numbers = {number for group in groups for number in group["params"]}
            others = {key: value for key, value in saved["state"].items() if key not in numbers}
            return saved | {"param_groups": groups, "state": others}

        with (
            self.register_load_state_dict_pre_hook(withhold),
            self.register_load_state_dict_post_hook(lambda _: self.state.update(states), True),
        ):
            super().load_state_dict(state_dict)

    def _read(self, saved: dict[str, Any], states: dict[Tensor, State]) -> list[Group]:
        """Checks a state_dict, returns its groups, and puts copies of its states in `states`."""
        if not {"state", "param_groups"} <= saved.keys():
            raise Error("state_dict: is not that of an optimizer")
        sizes = [len(group["params"]) for group in self.param_groups]
        if (saved_sizes := [len(group["params"]) for group in saved["param_groups"]]) != sizes:
            raise Error(f"state_dict: has groups of {saved_sizes} parameters, and not of {sizes}")
        groups = []
        for own, saved_group in zip(self.param_groups, saved["param_groups"], strict=True):
            if (version := saved_group.get(FORMAT_KEY, FORMAT)) != FORMAT:
                raise Error(f"state_dict: has format {version}, and this release reads {FORMAT}")
            self._check_algorithm(saved_group)
            group = {key: own[key] for key in own.keys() & self.defaults.keys()} | saved_group
            self._checked_rule(group)
            groups.append(group)
            for key, weight in zip(group["params"], own["params"], strict=True):
                if state := saved["state"].get(key):
                    states[weight] = self._read_state(key, state, group, weight)
        return groups

    def _read_state(self, key: object, state: State, group: Group, weight: Tensor) -> State:
        users = copy.deepcopy(self._users_entries(state))
        if len(users) == len(state):  # the weight has not stepped yet
            return users
        if "momentum_buffer" in state:  # PyTorch's SGD has stepped, without counting
            state = {"step": torch.tensor(1, device="cpu")} | state
        for name in "step", *self._moment_names(group):
            if state.get(name) is None:
                raise Error(f"state_dict: parameter {key} has no {name}")
        state = self._completed(state, group, weight)
        return {name: each.clone() for name, each in state.items()} | users

    def _check_algorithm(self, group: Group) -> None:
        is_adam = group.get("decoupled_weight_decay") is False and group["weight_decay"] != 0
        if is_adam or not group.keys() >= self._OPTIONS:
            raise Error(f"state_dict: is not that of {type(self).__name__}")


class AdamW(Optimizer):
    """`torch.optim.AdamW`, for bf16, fp16 and fp32 parameters in any mix.

    `update` is how a 16-bit weight takes a step, `moments` is the type of its moments, and `seed`
    keys the stochastic rounding. Each may be set for a group. fp32 weights have fp32 moments.
    `foreach` and `fused` are ignored: a step is always one pass over memory.
    """

    _MOMENTS = "exp_avg", "exp_avg_sq"
    _OPTIONS = frozenset({"betas", "eps", "amsgrad"})
    _COUNTS_EACH_MOVE = True

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        fused: bool | None = None,
        update: Update = "stochastic",
        moments: Literal["bfloat16", "float32"] = "bfloat16",
        seed: int = 0,
    ) -> None:
        usual = dict(lr=lr, betas=betas, eps=eps, weight_decay=weight_decay, amsgrad=amsgrad)
        ours = {"update": update, "moments": moments, "seed": seed, FORMAT_KEY: FORMAT}
        super().__init__(params, {**usual, "maximize": maximize, **ours})

    def _rule(self, group: Group, **shared: Any) -> StepRule:
        beta1, beta2 = map(float, group["betas"])
        return StepRule("adamw", betas=(beta1, beta2), eps=float(group["eps"]), **shared)


class SGD(Optimizer):
    """`torch.optim.SGD`, with the further options of `AdamW`."""

    _MOMENTS = ("momentum_buffer",)
    _OPTIONS = frozenset({"momentum", "dampening", "nesterov"})
    _COUNTS_EACH_MOVE = False

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        fused: bool | None = None,
        update: Update = "stochastic",
        moments: Literal["bfloat16", "float32"] = "bfloat16",
        seed: int = 0,
    ) -> None:
        usual = dict(lr=lr, momentum=momentum, dampening=dampening, weight_decay=weight_decay)
        ours = {"update": update, "moments": moments, "seed": seed, FORMAT_KEY: FORMAT}
        super().__init__(params, {**usual, "nesterov": nesterov, "maximize": maximize, **ours})

    def _moment_names(self, group: Group) -> tuple[str, ...]:
        return self._MOMENTS if group["momentum"] != 0 else ()

    def _rule(self, group: Group, **shared: Any) -> StepRule:
        momentum, dampening = float(group["momentum"]), float(group["dampening"])
        nesterov = bool(group["nesterov"])
        return StepRule("sgd", momentum=momentum, dampening=dampening, nesterov=nesterov, **shared)
