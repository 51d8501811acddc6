"""Prepares a Hugging Face Trainer. It works through the trainer itself, and imports nothing."""

import copy
from typing import Any, Literal, TypeVar

import torch

from softhalf import Error
from softhalf.torch._backend import enable, is_enabled
from softhalf.torch._optimizers import SGD, Adam, AdamW, Optimizer, Update
from softhalf.torch._scaler import LossScaler
from softhalf.torch._training.trainer_scaler import TrainerScaler

AnyTrainer = TypeVar("AnyTrainer")

_COUNTERPARTS: dict[type, type[Optimizer]] = {
    torch.optim.AdamW: AdamW,
    torch.optim.Adam: Adam,
    torch.optim.SGD: SGD,
}
_ADVICE = "use 'adamw_torch', 'adamw_torch_fused' or 'sgd', or one of softhalf.torch's optimizers"
_SHARDINGS = {
    "is_deepspeed_enabled": "DeepSpeed",
    "is_fsdp_enabled": "FSDP",
    "is_distributed_loading_by_transformers": "a model that was sharded as it loaded",
}


def _counterpart(
    chosen: tuple[Any, dict[str, Any]], recipe: dict[str, Any]
) -> tuple[type[Optimizer], dict[str, Any]]:
    """Our optimizer and its options, in place of those that the trainer has chosen."""
    kind, options = chosen
    kind = _COUNTERPARTS.get(kind, kind)
    if not (isinstance(kind, type) and issubclass(kind, Optimizer)):
        raise Error(f"optim: softhalf has no {getattr(kind, '__name__', kind)}; {_ADVICE}")
    options = recipe | options
    kind([{"params": []}], **options)  # refuses bad options now
    return kind, options


def _check(trainer: Any) -> None:
    if not all(hasattr(trainer, name) for name in ("accelerator", "args", "create_optimizer")):
        raise TypeError(f"trainer: must be a transformers.Trainer, not {type(trainer).__name__}")
    if trainer.args.device.type != "cpu":
        raise Error(f"trainer: runs on {trainer.args.device}; give its arguments use_cpu=True")
    for name, what in _SHARDINGS.items():
        if getattr(trainer, name, False):
            raise Error(f"trainer: uses {what}, which prepare_trainer does not support")
    if isinstance(trainer.accelerator.scaler, TrainerScaler):
        raise Error("trainer: has been prepared already")
    if trainer.optimizer is not None and not isinstance(trainer.optimizer, Optimizer):
        raise Error(
            f"trainer: already has an optimizer, {type(trainer.optimizer).__name__}; prepare it "
            "before train(), and give it no optimizer or one of softhalf.torch's"
        )


def _switch_autocast_on(accelerator: Any, model: Any) -> None:
    """On a CPU, Accelerate leaves it off for fp16."""
    accelerator.native_amp = True
    # An evaluation has prepared the model without it, and nothing prepares a model twice.
    if vars(model).get("_is_accelerate_prepared") and "_original_forward" not in vars(model):
        model._is_accelerate_prepared = False
        accelerator.prepare_model(model, evaluation_mode=True)


def _prepare_accelerator(trainer: Any, loss_scaler: LossScaler | None) -> None:
    accelerator = trainer.accelerator
    has_fp16 = any(weight.dtype is torch.float16 for weight in trainer.model.parameters())
    if accelerator.mixed_precision == "fp16":
        has_fp16 = True
        _switch_autocast_on(accelerator, trainer.model)
    if loss_scaler is None and has_fp16:
        loss_scaler = LossScaler()
    accelerator.scaler = TrainerScaler(trainer, loss_scaler)
    accelerator.clip_grad_norm_ = accelerator.scaler.clip_in_next_step
    vars(trainer).pop("_save_scaler", None)
    if loss_scaler is None:
        # A trainer that is not prepared fails on a checkpoint that has a scaler's file.
        trainer._save_scaler = lambda _: None


def prepare_trainer(
    trainer: AnyTrainer,
    *,
    update: Update = "stochastic",
    moments: Literal["bfloat16", "float32"] = "bfloat16",
    seed: int | None = None,
    loss_scaler: LossScaler | None = None,
    backend: bool = True,
) -> AnyTrainer:
    """Makes a `transformers.Trainer` on the CPU train well in 16 bits, and returns it.

    Call it before `train()`. The trainer then uses the backend, softhalf's optimizer, a loss scale
    wherever fp16 is involved, and clipping that cannot overflow. Checkpoints resume bit for bit.

    `update`, `moments` and `seed` are those of `AdamW`; the seed is by default the trainer's.
    `loss_scaler` replaces the usual scale. `backend=False` leaves the backend as it is.
    """
    host: Any = trainer
    _check(host)
    if not (loss_scaler is None or isinstance(loss_scaler, LossScaler)):
        raise TypeError("loss_scaler: must be a softhalf.torch.LossScaler")
    args, choose = host.args, host.get_optimizer_cls_and_kwargs
    recipe = {"update": update, "moments": moments, "seed": args.seed if seed is None else seed}
    given = host.optimizer_cls_and_kwargs
    if given is not None:
        given = _counterpart(given, recipe)
    elif host.optimizer is None:
        if args.optim.value not in ("adamw_torch", "adamw_torch_fused", "sgd"):
            raise Error(f"optim: softhalf has no {args.optim.value!r}; {_ADVICE}")
        _counterpart(choose(args, host.model), recipe)
    if backend and not is_enabled():
        enable()

    # Each trial of a hyperparameter search has its own arguments, and its own accelerator.
    host.get_optimizer_cls_and_kwargs = lambda *a, **k: _counterpart(choose(*a, **k), recipe)
    host.optimizer_cls_and_kwargs = given
    _prepare_accelerator(host, loss_scaler)
    make_accelerator, first_scaler = host.create_accelerator_and_postprocess, copy.copy(loss_scaler)

    def start_trial() -> None:
        make_accelerator()
        _prepare_accelerator(host, copy.copy(first_scaler))

    host.create_accelerator_and_postprocess = start_trial
    return trainer
