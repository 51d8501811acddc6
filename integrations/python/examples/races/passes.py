"""What is done with a model of the zoo: inference, and a step of training."""

import torch
from torch import Tensor, nn

import softhalf.torch
from races.zoo import Batch, unlabelled


@torch.no_grad()
def calibrate(model: nn.Module, batch: Batch) -> None:
    """Gives batch norms the statistics of the batch. Without, an untrained model's values fade."""
    norms = {norm: norm.momentum for norm in model.modules() if isinstance(norm, nn.BatchNorm2d)}
    if norms:
        for norm in norms:
            norm.momentum = 1.0
        model.train()(**batch)
        for norm, momentum in norms.items():
            norm.momentum = momentum


@torch.inference_mode()
def infer(model: nn.Module, batch: Batch) -> Tensor:
    logits: Tensor = model(**unlabelled(batch)).logits
    return logits


class Training:
    """Steps of AdamW: softhalf's if `ours`, or else PyTorch's fused one. fp16 scales its loss."""

    def __init__(self, model: nn.Module, batch: Batch, lr: float, ours: bool) -> None:
        self.model, self.batch = model.train(), batch
        self.optimizer = (softhalf.torch.AdamW if ours else torch.optim.AdamW)(
            model.parameters(), lr=lr, fused=True
        )
        is_fp16 = next(model.parameters()).dtype == torch.float16
        self.scaler = softhalf.torch.LossScaler(scale=1024) if is_fp16 else None

    def attempt(self) -> bool:
        """Says if it stepped, which it does unless fp16 gradients overflow."""
        loss = self.model(**self.batch).loss
        if not loss.isfinite():
            raise FloatingPointError(f"the loss is {loss.item()}")
        stepped = True
        if self.scaler is None:
            loss.backward()
            self.optimizer.step()
        else:
            assert isinstance(self.optimizer, softhalf.torch.AdamW)
            self.scaler.scale(loss).backward()
            stepped = self.scaler.step(self.optimizer)
            if not stepped and self.scaler.get_scale() <= 1:
                raise FloatingPointError("the gradients overflow fp16 without loss scaling")
        self.optimizer.zero_grad()
        return stepped
