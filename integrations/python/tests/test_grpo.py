"""The GRPO example on a tiny model: the sampler and the trainer agree in every bit."""

import grpo
import pytest
import tokenizers
import torch
import transformers

import softhalf.torch as st

WORDS = ["<pad>", "<end>", *"abcdefghijklmnopqrstuv"]
PROMPTS = ["a", "b c d e f g h", "i j k", "l m n o p q r s t u v"]


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)


def train(dropout=0.0):
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "<pad>"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, pad_token="<pad>", eos_token="<end>"
    )
    sizes = {"hidden_size": 96, "intermediate_size": 128, "num_hidden_layers": 2}
    sizes |= {"num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": len(WORDS)}
    config = transformers.LlamaConfig(initializer_range=0.1, attention_dropout=dropout, **sizes)
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    st.enable(reproducible=True)
    return grpo.train(model, tokenizer, PROMPTS, max_steps=4, learning_rate=0.02, temperature=0.9)


def test_no_log_probability_differs_as_fp32_adapters_learn():
    trainer = train()
    assert trainer.differing == 0 and trainer.compared > 100
    adapters = [weight for name, weight in trainer.model.named_parameters() if "lora_B" in name]
    assert adapters and all(each.dtype is torch.float32 and each.any() for each in adapters)


def test_the_count_sees_a_policy_that_dropout_changes():
    trainer = train(dropout=0.5)
    assert trainer.differing > trainer.compared / 2


@pytest.mark.slow
def test_the_example_on_its_pretrained_model(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["grpo.py", "--steps", "3"])
    grpo.main()
    differing, _, compared, *_ = capsys.readouterr().out.splitlines()[-1].split()
    assert int(differing) == 0 and int(compared) > 100
