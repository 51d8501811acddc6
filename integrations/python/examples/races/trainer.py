"""Steps of T5 in the Seq2SeqTrainer of transformers."""

import time
from argparse import Namespace
from functools import partial
from tempfile import TemporaryDirectory

import torch
from torch import nn

from races.timing import DTYPES, Contender, race
from races.zoo import converted, pretrained
from softhalf.torch import enabled, prepare_trainer

TIMED_STEPS = 2


def step_seconds(
    model: nn.Module, batch: int, weights: torch.dtype, bf16: bool, prepared: bool = False
) -> float:
    """Of a new trainer, since accelerate keeps one precision for the whole process.

    The first step, which makes the optimizer's state, does not count.
    """
    import transformers  # only now, so that the other races start sooner

    ends = []

    class Clock(transformers.TrainerCallback):  # type: ignore[misc]
        def on_step_end(self, *_: object, **__: object) -> None:
            ends.append(time.perf_counter())

    torch.manual_seed(0)
    rows = [
        {"input_ids": torch.randint(2, 32000, (64,)), "labels": torch.randint(2, 32000, (16,))}
        for _ in range(batch * (1 + TIMED_STEPS))
    ]
    with TemporaryDirectory() as folder:
        options = transformers.Seq2SeqTrainingArguments(
            folder,
            bf16=bf16,
            use_cpu=True,
            per_device_train_batch_size=batch,
            num_train_epochs=1,
            save_strategy="no",
            report_to=[],
            disable_tqdm=True,
        )
        trainer = transformers.Seq2SeqTrainer(
            converted(model, weights), options, train_dataset=rows, callbacks=[Clock]
        )
        trainer.remove_callback(transformers.PrinterCallback)
        if prepared:
            prepare_trainer(trainer, backend=False)  # the race switches that
        trainer.train()
    if not all(weight.isfinite().all() for weight in trainer.model.parameters()):
        raise FloatingPointError("the trained weights are not finite")
    return (ends[-1] - ends[0]) / TIMED_STEPS


def race_trainer(args: Namespace) -> None:
    step = partial(step_seconds, pretrained("AutoModelForSeq2SeqLM", args.t5), args.batch)
    contenders = [
        Contender("PyTorch fp32", partial(step, torch.float32, bf16=False)),
        Contender("bf16=True", partial(step, torch.float32, bf16=True), enabled),
    ]
    for name in "fp32", "bf16":
        measure = partial(step, DTYPES[name], bf16=True, prepared=True)
        contenders.append(Contender(f"bf16=True, prepared, {name} weights", measure, enabled))
    title = f"One step of {args.t5} in Seq2SeqTrainer, on {args.batch} x (64 + 16) tokens"
    race(title, contenders, args.rounds)
