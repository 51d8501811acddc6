"""Real checkpoints, and the examples that use them."""

import decoding_mismatch
import finetune_t5
import pytest
import torch
import transformers
from fp16_overflow import sample_batch
from support import assert_same_bits

import softhalf.torch as st

T5 = "google/flan-t5-small"
CAUSAL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
def test_cached_decoding_has_the_logits_of_a_full_pass(dtype, attention, backend):
    model = transformers.AutoModelForCausalLM.from_pretrained(
        CAUSAL, dtype=dtype, attn_implementation=attention
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(CAUSAL)
    assert set(decoding_mismatch.mismatches(model, tokenizer).values()) == {0}
    assert not st.report().fell_back
    prompt = tokenizer("The capital of France is", return_tensors="pt")
    assert "Paris" in tokenizer.decode(model.generate(**prompt, max_new_tokens=2)[0])


@torch.no_grad()
def test_the_overflow_report_names_the_module_in_which_t5_first_overflows(backend):
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(T5, dtype=torch.bfloat16)
    batch = sample_batch(T5)
    report = st.overflow_report(model, **batch)
    assert model(**batch).loss.isfinite()

    st.disable()
    overflowed = []
    for name, module in model.half().encoder.named_modules(prefix="encoder"):

        def watch(_module, _inputs, output, name=name):
            hidden = output[0] if isinstance(output, tuple) else output
            if isinstance(hidden, torch.Tensor) and not hidden.isfinite().all():
                overflowed.append(name)

        module.register_forward_hook(watch)
    model.encoder(batch["input_ids"], batch["attention_mask"])
    assert report.sources[0].name == overflowed[0]


def test_the_trainer_of_transformers_resumes_bit_for_bit(tmp_path, backend):
    config = transformers.T5Config(
        vocab_size=32, d_model=32, d_kv=8, d_ff=64, num_layers=1, decoder_start_token_id=0
    )
    rows = [{"input_ids": row, "labels": row} for row in torch.randint(1, 32, (16, 6))]
    options = {"max_steps": 20, "save_steps": 10, "logging_steps": 10, "learning_rate": 1e-2}

    def train(checkpoint):
        torch.manual_seed(0)
        model = transformers.T5ForConditionalGeneration(config).bfloat16()
        trainer = transformers.Trainer(
            model,
            transformers.TrainingArguments(tmp_path, use_cpu=True, report_to=[], **options),
            train_dataset=rows,
            optimizers=(st.AdamW(model.parameters(), lr=1e-2), None),
        )
        trainer.train(resume_from_checkpoint=checkpoint)
        first, last = (entry["loss"] for entry in trainer.state.log_history if "loss" in entry)
        assert last < first
        return torch.nn.utils.parameters_to_vector(model.parameters())

    assert_same_bits(train(None), train(tmp_path / "checkpoint-10"))


def test_the_example_learns_from_a_file_and_saves_the_model(tmp_path):
    rows = "".join(f'"Count: {n}, {n + 1}",next is {n + 2}\n' for n in range(20))
    (tmp_path / "rows.csv").write_text(f"input,target\n{rows}")
    options = ["--steps=4", "--batch=2", "--lr=1e-3", f"--save={tmp_path}/tuned"]
    outcome = finetune_t5.main([str(tmp_path / "rows.csv"), *options])["softhalf"]
    assert outcome.loss_after < outcome.loss_before
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "tuned")
    assert outcome.state_bytes == pytest.approx(8 * model.num_parameters(), rel=1e-4)


@pytest.mark.slow
def test_200_steps_in_bf16_match_fp32_at_half_the_memory():
    outcomes = finetune_t5.main(["--compare"])
    ours, fp32 = outcomes["softhalf"], outcomes["fp32"]
    assert ours.loss_before - ours.loss_after >= 0.97 * (fp32.loss_before - fp32.loss_after) > 0
    assert ours.state_bytes <= 0.55 * fp32.state_bytes
