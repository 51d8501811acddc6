"""AdamW, Adam and SGD that keep the small updates of 16-bit weights, at 16-bit memory."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Literal, overload

import torch
from torch import Tensor
from torch._compile import _disable_dynamo  # torch.compiler.disable would import Dynamo at once
from torch.optim.optimizer import ParamsT

import softhalf
from softhalf import Error, StepRule
from softhalf.torch._training.shards import placed_like
from softhalf.torch._training.steps import Recipe, Steps

Update = Literal["stochastic", "nearest", "kahan", "master"]
Group = dict[str, Any]
State = dict[str, Tensor]

# The version of a state_dict. It is kept in each group, since tools that shard or convert a
# checkpoint keep nothing but groups and states.
FORMAT_KEY, FORMAT = "softhalf_format", 1

_DECOUPLED = "decoupled_weight_decay"
_WEIGHT_DTYPES = torch.bfloat16, torch.float16, torch.float32
_MOMENT_DTYPES = {"bfloat16": torch.bfloat16, "float32": torch.float32}
_EXTRAS = {"kahan": ("compensation", torch.bfloat16), "master": ("master", torch.float32)}


class Optimizer(torch.optim.Optimizer):
    """What the optimizers share. A step or a load that is refused has changed nothing."""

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

    def _completed(
        self, state: Mapping[str, Any], group: Group, weight: Tensor, *, copies: bool = False
    ) -> State:
        """The buffers that the group now calls for: those of `state`, or copies, or new ones."""
        if (steps := int(state.get("step", 0))) < 0:
            raise Error("step: must not be negative")
        step = torch.tensor(steps, device="cpu")
        result = {"step": step}
        # Rounding goes by the row-major index, so buffers in that order need no transposing.
        layout = torch.preserve_format if weight.dtype is torch.float32 else torch.contiguous_format
        for name, dtype in self._buffer_dtypes(group, weight).items():
            if (buffer := state.get(name)) is not None:
                if not isinstance(buffer, Tensor) or buffer.shape != weight.shape:
                    raise Error(f"{name}: must be a tensor of the shape {tuple(weight.shape)}")
                buffer = placed_like(name, buffer, weight)
                if not copies:
                    fits = buffer.dtype is dtype and buffer.device == weight.device
                    result[name] = buffer if fits else buffer.to(weight.device, dtype)
                    continue
            result[name] = torch.empty_like(weight, dtype=dtype, memory_format=layout)
            if buffer is not None or name == "master":
                result[name].copy_((weight if buffer is None else buffer).detach())
            else:
                result[name].zero_()
                if name in self._MOMENTS:
                    step.zero_()  # as SGD's momentum is switched on
        return result

    def _users_entries(self, state: Mapping[Any, Any]) -> dict[Any, Any]:
        own = "step", *self._MOMENTS, *(name for name, _ in _EXTRAS.values())
        return {key: value for key, value in state.items() if key not in own}

    def add_param_group(self, param_group: Group) -> None:
        self._checked_rule(self.defaults | param_group)
        super().add_param_group(param_group)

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

        with torch.no_grad():
            steps, new_states = self._plan(gradient_scale)
            steps.run()
        for weight, state in new_states.items():
            kept = self.state[weight]  # the same dict, which the user may hold
            state |= self._users_entries(kept)
            kept.clear()
            kept.update(state)
        return loss

    def _plan(self, gradient_scale: float) -> tuple[Steps, dict[Tensor, State]]:
        """A step for each weight with a gradient, and the states that had to be made or mended."""
        count = sum(len(group["params"]) for group in self.param_groups)
        steps = Steps(count, counts_each_move=self._COUNTS_EACH_MOVE)
        new_states: dict[Tensor, State] = {}
        keys = "step", "compensation", "master", *self._MOMENTS
        first = (
            0  # The numbers are those of a state_dict. They key the rounding, so replicas agree.
        )
        for group in self.param_groups:
            rule = self._checked_rule(group, gradient_scale)
            recipe = Recipe(rule, group["moments"] == "float32", keys)
            for place in steps.add_ready(recipe, first, group["params"], self.state):
                number, weight = first + place, group["params"][place]
                self._check_weight(number, weight)
                try:
                    if weight not in new_states:
                        state = self.state.get(weight, {})
                        new_states[weight] = self._completed(state, group, weight)
                    steps.add(recipe, number, weight, weight.grad, new_states[weight])
                except Error as error:
                    raise Error(f"parameter {number}: {error}") from None
            first += len(group["params"])
        return steps, new_states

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
        return self._completed(state, group, weight, copies=True) | users

    def _check_algorithm(self, group: Group) -> None:
        if not group.keys() >= self._OPTIONS or self._decays_otherwise(group):
            raise Error(f"state_dict: is not that of {type(self).__name__}")

    def _decays_otherwise(self, group: Group) -> bool:
        """Whether a saved group's weight decay would mean something else here."""
        return False


class _Adaptive(Optimizer):
    _MOMENTS = "exp_avg", "exp_avg_sq"
    _OPTIONS = frozenset({"betas", "eps", "amsgrad"})
    _COUNTS_EACH_MOVE = True

    def _decouples_decay(self, group: Group) -> bool:
        raise NotImplementedError

    def _rule(self, group: Group, **shared: Any) -> StepRule:
        beta1, beta2 = map(float, group["betas"])
        algorithm = "adamw" if self._decouples_decay(group) else "adam"
        return StepRule(algorithm, betas=(beta1, beta2), eps=float(group["eps"]), **shared)


class AdamW(_Adaptive):
    """`torch.optim.AdamW`, for bf16, fp16 and fp32 parameters in any mix.

    `update` is how a 16-bit weight takes a step, `moments` is the type of its moments, and `seed`
    keys the stochastic rounding. Each may be set for a group. fp32 weights have fp32 moments.
    `foreach` and `fused` are ignored: a step is always one pass over memory.
    """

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

    def _decouples_decay(self, group: Group) -> bool:
        return True

    def _decays_otherwise(self, group: Group) -> bool:
        return group.get(_DECOUPLED) is False and group["weight_decay"] != 0


class Adam(_Adaptive):
    """`torch.optim.Adam`, with the further options of `AdamW`."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        decoupled_weight_decay: bool = False,
        maximize: bool = False,
        foreach: bool | None = None,
        fused: bool | None = None,
        update: Update = "stochastic",
        moments: Literal["bfloat16", "float32"] = "bfloat16",
        seed: int = 0,
    ) -> None:
        usual = dict(lr=lr, betas=betas, eps=eps, weight_decay=weight_decay, amsgrad=amsgrad)
        usual |= {_DECOUPLED: decoupled_weight_decay, "maximize": maximize}
        ours = {"update": update, "moments": moments, "seed": seed, FORMAT_KEY: FORMAT}
        super().__init__(params, {**usual, **ours})

    def _decouples_decay(self, group: Group) -> bool:
        return bool(group[_DECOUPLED])

    def _decays_otherwise(self, group: Group) -> bool:
        is_our_adamw = FORMAT_KEY in group and _DECOUPLED not in group
        return is_our_adamw and group["weight_decay"] != 0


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
