"""`prepare_trainer`. The oracles are a stock Trainer in fp32, and a run that was not broken off."""

import copy
import math
import os
import subprocess
import sys

import peft
import pytest
import torch
import torch.distributed as dist
import transformers
from ranks import run_on_ranks
from support import assert_same_bits
from torch.nn.utils import parameters_to_vector

import softhalf
import softhalf.torch as st

BF16, FP16, FP32 = torch.bfloat16, torch.float16, torch.float32
TEXTS = [[(start + 3 * i) % 32 for i in range(8)] for start in range(24)]
# The type of the weights, the trainer's options, whether peft adapts it, and the type of products.
MODES = {
    "bf16 weights": (BF16, {}, False, BF16),
    "fp16 weights": (FP16, {}, False, FP16),
    "bf16=True": (FP32, {"bf16": True}, False, BF16),
    "fp16=True": (FP32, {"fp16": True}, False, FP16),
    "fp16 weights and fp16=True": (FP16, {"fp16": True}, False, FP16),
    "LoRA on bf16": (BF16, {"bf16": True}, True, BF16),
    "LoRA and fp16=True": (FP32, {"fp16": True}, True, FP16),
    "LoRA on fp16": (FP16, {}, True, FP16),
}


def make_model(dtype=FP32, lora=False, dropout=0.0):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "vocab_size": 32}
    config = transformers.LlamaConfig(num_attention_heads=2, attention_dropout=dropout, **sizes)
    model = transformers.LlamaForCausalLM(config).to(dtype)
    return peft.get_peft_model(model, peft.LoraConfig(task_type="CAUSAL_LM")) if lora else model


def make_trainer(model, folder, *, data=None, extras=None, **options):
    usual = {"max_steps": 6, "per_device_train_batch_size": 2, "gradient_accumulation_steps": 3}
    usual |= {"learning_rate": 0.01, "logging_steps": 1, "save_strategy": "no"}
    is_seq2seq = isinstance(model, transformers.T5ForConditionalGeneration)
    prefix = "Seq2Seq" if is_seq2seq else ""
    arguments = getattr(transformers, f"{prefix}TrainingArguments")(
        folder, use_cpu=True, disable_tqdm=True, report_to=[], **usual | options
    )
    data = data or [{"input_ids": text, "labels": text} for text in TEXTS]
    kind = getattr(transformers, f"{prefix}Trainer")
    return kind(model, arguments, train_dataset=data, eval_dataset=data[:2], **extras or {})


def logged(trainer, name):
    return [entry[name] for entry in trainer.state.log_history if name in entry]


def weights_of(model):
    return parameters_to_vector(each.detach().float() for each in model.parameters())


@pytest.fixture(autouse=True)
def no_garbage_collection(monkeypatch):
    """Accelerate collects before each run, which takes longer than these runs do."""
    monkeypatch.setattr("accelerate.accelerator.release_memory", lambda *objects: objects)


def test_the_package_does_not_import_transformers():
    heavy = {"transformers", "accelerate", "torch.distributed.tensor"}
    code = f"import sys, softhalf.torch; sys.exit(not {heavy}.isdisjoint(sys.modules))"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "options", [{"optim": "sgd", "learning_rate": 1}, {}], ids=["sgd", "adamw"]
)
@pytest.mark.parametrize("max_norm", [0, 0.05])
def test_in_fp32_it_follows_a_stock_trainer_through_any_loss_scale(options, max_norm, tmp_path):
    options = options | {"adam_beta1": 0.7, "adam_beta2": 0.9, "adam_epsilon": 1e-3}
    options |= {"weight_decay": 0.5, "lr_scheduler_type": "cosine", "warmup_steps": 2}
    runs = []
    for is_ours in False, True:
        trainer = make_trainer(make_model(), tmp_path, max_grad_norm=max_norm, **options)
        if is_ours:
            assert (
                st.prepare_trainer(trainer, loss_scaler=st.LossScaler(), backend=False) is trainer
            )
        trainer.train()
        logs = [logged(trainer, name) for name in ("loss", "grad_norm", "learning_rate")]
        runs.append((weights_of(trainer.model), logs))
    torch.testing.assert_close(*runs, rtol=1e-4, atol=1e-5)
    assert type(trainer.optimizer.optimizer) in (st.AdamW, st.SGD) and not st.is_enabled()


@pytest.mark.parametrize("mode", MODES)
def test_each_mode_computes_in_16_bits_and_learns_as_fp32_does(mode, tmp_path):
    dtype, options, lora, products = MODES[mode]
    stock = make_trainer(make_model(lora=lora), tmp_path)
    stock.train()
    trainer = make_trainer(make_model(dtype, lora), tmp_path, **options)
    if not lora:
        trainer.evaluate()  # which prepares the model in Accelerate's way
    seen = set()
    trainer.model.lm_head.register_forward_hook(lambda *call: seen.add(call[-1].dtype))
    st.prepare_trainer(trainer).train()
    assert seen == {products} and st.report().routed
    assert trainer.accelerator.scaler.get_scale() == (65536 if products is FP16 else 1)
    assert logged(trainer, "loss") == pytest.approx(logged(stock, "loss"), abs=0.01)
    assert logged(trainer, "grad_norm")[0] == pytest.approx(logged(stock, "grad_norm")[0], rel=0.02)
    before = weights_of(make_model(lora=lora))
    moved, right = weights_of(trainer.model) - before, weights_of(stock.model) - before
    assert (moved - right).norm() < 0.2 * right.norm()


@pytest.mark.parametrize("mode", MODES)
def test_a_checkpoint_resumes_bit_for_bit(mode, tmp_path):
    dtype, options, lora, products = MODES[mode]
    runs = []
    for checkpoint in None, tmp_path / "checkpoint-3":
        model = make_model(dtype, lora, dropout=0.1)
        trainer = make_trainer(model, tmp_path, save_strategy="steps", save_steps=3, **options)
        scaler = st.LossScaler(scale=1024, growth_interval=2) if products is FP16 else None
        st.prepare_trainer(trainer, loss_scaler=scaler, update="kahan" if options else "stochastic")
        trainer.train(checkpoint and str(checkpoint))
        runs.append(
            (weights_of(model), logged(trainer, "grad_norm"), scaler and scaler.get_scale())
        )
    assert_same_bits(runs[0][0], runs[1][0])
    assert runs[0][1:] == runs[1][1:] and runs[0][2] in (None, 8192)


def test_checkpoints_pass_to_and_from_a_stock_trainer(tmp_path):
    checkpoint = tmp_path / "checkpoint-3"
    saving = {"save_strategy": "steps", "save_steps": 3, "max_steps": 3}
    st.prepare_trainer(make_trainer(make_model(), tmp_path, bf16=True, **saving)).train()
    make_trainer(make_model(), tmp_path, optim="adamw_torch").train(str(checkpoint))

    make_trainer(make_model(), tmp_path, **saving).train()
    torch.save(torch.amp.GradScaler("cpu", 512).state_dict(), checkpoint / "scaler.pt")
    for options, scale in ({"fp16": True}, 512), ({"bf16": True}, 1):
        trainer = st.prepare_trainer(make_trainer(make_model(), tmp_path, **options))
        trainer.train(str(checkpoint))
        assert trainer.accelerator.scaler.get_scale() == scale
        assert {int(state["step"]) for state in trainer.optimizer.state.values()} == {6}


def test_an_overflow_skips_the_step_and_the_schedule(tmp_path):
    trainer = make_trainer(make_model(FP16), tmp_path, max_steps=4)
    scaler = st.LossScaler(scale=2**30, max_scale=2**30, backoff_factor=2**-8)
    st.prepare_trainer(trainer, loss_scaler=scaler).train()
    assert [math.isfinite(each) for each in logged(trainer, "grad_norm")] == [0, 0, 1, 1]
    assert scaler.get_scale() == 2**14 and trainer.lr_scheduler.last_epoch == 2
    assert weights_of(trainer.model).isfinite().all()


class Dot(torch.nn.Module):
    """Its gradient is its input."""

    def __init__(self, dtype, size=1):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(size, dtype=dtype))

    def forward(self, x):
        return {"loss": (self.weight.float() * x).sum()}


ONE_STEP = {"max_steps": 1, "per_device_train_batch_size": 1, "optim": "sgd", "learning_rate": 1}


def test_512_batches_that_each_add_a_gradient_of_1_give_512(tmp_path):
    options = ONE_STEP | {"gradient_accumulation_steps": 512, "max_grad_norm": 0}
    trainer = make_trainer(Dot(BF16), tmp_path, data=[{"x": [512.0]}] * 512, **options)
    st.prepare_trainer(trainer).train()
    assert trainer.model.weight.item() == -512


def test_clipping_does_not_overflow(tmp_path):
    options = ONE_STEP | {"gradient_accumulation_steps": 1}
    trainer = make_trainer(Dot(FP16, 1024), tmp_path, data=[{"x": [4096.0] * 1024}], **options)
    st.prepare_trainer(trainer, loss_scaler=st.LossScaler(scale=8)).train()
    assert logged(trainer, "grad_norm") == [131072] and (trainer.model.weight == -1 / 32).all()


def test_a_seq2seq_trainer_learns_and_generates(tmp_path):
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2}
    config = transformers.T5Config(vocab_size=32, decoder_start_token_id=0, dropout_rate=0, **sizes)
    model, data = transformers.T5ForConditionalGeneration(config), [[5, 6, 7, 1]] * 4
    options = {"bf16": True, "predict_with_generate": True, "gradient_accumulation_steps": 1}
    data = [{"input_ids": text, "labels": text} for text in data]
    trainer = make_trainer(model, tmp_path, data=data, max_steps=40, learning_rate=0.03, **options)
    st.prepare_trainer(trainer).train()
    assert trainer.predict(data[:1], max_length=6).predictions[0, 1:5].tolist() == [5, 6, 7, 1]


def test_the_users_own_choice_of_optimizer_stands(tmp_path):
    model = make_model(BF16)
    own = st.SGD(model.parameters())
    for extras, kind in (
        ({"optimizers": (own, None)}, st.SGD),
        ({"optimizer_cls_and_kwargs": (torch.optim.Adam, {"eps": 0.5})}, st.Adam),
        ({"model_init": lambda: copy.deepcopy(model)}, st.AdamW),
    ):
        given = None if "model_init" in extras else model
        trainer = make_trainer(given, tmp_path, extras=extras, max_steps=1)
        st.prepare_trainer(trainer, update="master").train()
        optimizer = trainer.optimizer.optimizer
        assert type(optimizer) is kind and optimizer.state
        assert optimizer is own or optimizer.param_groups[0]["update"] == "master"
        assert kind is not st.Adam or optimizer.param_groups[0]["eps"] == 0.5


def test_each_trial_of_a_search_is_prepared_afresh(tmp_path, monkeypatch):
    """The trials are those of wandb, which are dicts. Only their records need that package."""
    monkeypatch.setattr("transformers.integrations.hp_params", dict)
    extras = {"model_init": lambda: make_model()}
    trainer = make_trainer(None, tmp_path, extras=extras, fp16=True, max_steps=2)
    st.prepare_trainer(trainer, loss_scaler=st.LossScaler(scale=8, growth_interval=1))
    trainer.hp_search_backend = transformers.trainer_utils.HPSearchBackend.WANDB
    trainer._get_output_dir = lambda trial: tmp_path
    for beta in 0.5, 0.25:
        trainer.train(trial={"adam_beta1": beta})
        assert trainer.optimizer.optimizer.defaults["betas"][0] == beta
        assert trainer.accelerator.scaler.get_scale() == 32 and trainer.accelerator.native_amp


def test_a_refused_trainer_is_left_as_it_was(tmp_path):
    model = make_model(BF16)
    stock = {"optimizers": (torch.optim.AdamW(model.parameters()), None)}
    foreign = {"optimizer_cls_and_kwargs": (torch.optim.RMSprop, {})}
    for message, trainer, options in (
        ("no 'adafactor'", make_trainer(model, tmp_path, optim="adafactor"), {}),
        ("no RMSprop", make_trainer(model, tmp_path, extras=foreign), {}),
        ("already has an optimizer", make_trainer(model, tmp_path, extras=stock), {}),
        ("update: is", make_trainer(model, tmp_path), {"update": "up"}),
    ):
        before = dict(vars(trainer))
        with pytest.raises(softhalf.Error, match=message):
            st.prepare_trainer(trainer, **options)
        assert vars(trainer) == before and not trainer.accelerator.scaler and not st.is_enabled()
    with pytest.raises(softhalf.Error, match="prepared already"):
        st.prepare_trainer(st.prepare_trainer(trainer))
    with pytest.raises(TypeError, match="must be a transformers"):
        st.prepare_trainer(model)


def train_rank(rank, folder):
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE="2", LOCAL_WORLD_SIZE="2")
    os.environ.update(MASTER_ADDR="127.0.0.1", OMP_NUM_THREADS="1")
    runs = []
    for checkpoint in None, str(folder / "checkpoint-3"):
        trainer = make_trainer(make_model(FP16), folder, save_strategy="steps", save_steps=3)
        st.prepare_trainer(trainer).train(checkpoint)
        runs.append(weights_of(trainer.model))
        dist.barrier()
    assert trainer.model_wrapped._get_ddp_logging_data()["comm_hook"] == "fp32_mean_hook"
    assert logged(trainer, "loss")[-1] < logged(trainer, "loss")[0]
    dist.broadcast(runs[0], 0)
    assert_same_bits(*runs)


@pytest.mark.slow
def test_two_ranks_agree_and_resume(tmp_path):
    run_on_ranks(2, train_rank, tmp_path)
