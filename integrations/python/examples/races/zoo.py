"""Nine models with their inputs: at their real sizes, and small, with dropout, for the tests.

Each takes a batch as keywords, and gives `logits` and, if the batch has `labels`, a `loss`.
transformers is imported only for the models that need it.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import torch
from torch import Tensor, nn

from races.networks import Classifier, Tagger, UNet, resnet18

T5 = "google/flan-t5-small"
CAUSAL = "HuggingFaceTB/SmolLM2-135M-Instruct"

Batch = dict[str, Tensor]


@dataclass(frozen=True)
class Model:
    build: Callable[[], nn.Module]
    """In PyTorch's default type."""
    batch: Callable[[], Batch]
    fits_fp16: bool = True


def pretrained(kind: str, name: str, dtype: torch.dtype = torch.float32) -> Any:
    model = getattr(import_module("transformers"), kind).from_pretrained(name, dtype=dtype)
    # Out of the checkpoint's mapping, so that all types have the same kind of pages.
    for weight in model.parameters():
        weight.data = weight.data.clone()
    return model


def untrained(kind: str, like: str | None = None, **settings: object) -> Any:
    """A class of transformers with random weights, at the sizes of the checkpoint `like`."""
    model = getattr(import_module("transformers"), kind)
    config = model.config_class
    return model(config.from_pretrained(like, **settings) if like else config(**settings))


def converted(model: nn.Module, dtype: torch.dtype) -> nn.Module:
    """A copy as `from_pretrained` would load it: unsaved buffers, like rotary tables, stay fp32."""
    model = copy.deepcopy(model)
    for tensor in model.state_dict(keep_vars=True).values():
        if tensor.is_floating_point():
            tensor.data = tensor.data.to(dtype)
    return model


def typed(batch: Batch, dtype: torch.dtype) -> Batch:
    return {name: x.to(dtype) if x.is_floating_point() else x for name, x in batch.items()}


def unlabelled(batch: Batch) -> Batch:
    return {name: x for name, x in batch.items() if name != "labels"}


def _signals(name: str, *shape: int, dense: bool = False) -> Callable[[], Batch]:
    """Pictures or sounds, with a label for each, or if `dense` for each pixel."""
    labels = (shape[0], *shape[2:]) if dense else shape[:1]
    return lambda: {name: torch.randn(shape), "labels": torch.randint(10, labels)}


def _tagged(vocabulary: int, *shape: int) -> Callable[[], Batch]:
    return lambda: {"inputs": torch.randint(vocabulary, shape), "labels": torch.randint(10, shape)}


def _sentences(vocabulary: int, count: int, length: int) -> Batch:
    """Each but the first is a little shorter, and padded."""
    mask = torch.arange(length) < length - torch.arange(count)[:, None]
    tokens = torch.randint(3, vocabulary, (count, length))
    return {"input_ids": tokens * mask, "attention_mask": mask.long()}


def _classified(vocabulary: int, count: int, length: int) -> Callable[[], Batch]:
    return lambda: _sentences(vocabulary, count, length) | {"labels": torch.randint(10, (count,))}


def _continued(vocabulary: int, count: int, length: int) -> Callable[[], Batch]:
    return lambda: dict.fromkeys(
        ["input_ids", "labels"], torch.randint(vocabulary, (count, length))
    )


def _answered(vocabulary: int, count: int, length: int, answer: int) -> Callable[[], Batch]:
    def batch() -> Batch:
        labels = torch.randint(3, vocabulary, (count, answer))
        shifted = nn.functional.pad(labels, (1, -1))
        questions = _sentences(vocabulary, count, length)
        return questions | {"decoder_input_ids": shifted, "labels": labels}

    return batch


def _mobilenet(**settings: object) -> Any:
    return untrained("MobileNetV2ForImageClassification", None, tf_padding=False, **settings)


_WHISPER = "WhisperForAudioClassification"
_DINO = "Dinov2ForImageClassification"
_BERT = "BertForSequenceClassification"

REAL = {
    "resnet18": Model(lambda: Classifier(resnet18()), _signals("inputs", 4, 3, 224, 224)),
    "mobilenetv2": Model(
        lambda: _mobilenet(num_labels=1000, classifier_dropout_prob=0.2),
        _signals("pixel_values", 4, 3, 224, 224),
    ),
    "unet": Model(
        lambda: Classifier(UNet(32, 4, 10)), _signals("inputs", 2, 3, 128, 128, dense=True)
    ),
    "whisper": Model(
        lambda: untrained(_WHISPER, "openai/whisper-tiny", num_labels=10),
        _signals("input_features", 1, 80, 3000),
    ),
    "dinov2": Model(
        lambda: untrained(_DINO, "facebook/dinov2-small", num_labels=10),
        _signals("pixel_values", 1, 3, 224, 224),
    ),
    "minilm": Model(
        lambda: untrained(_BERT, "sentence-transformers/all-MiniLM-L6-v2", num_labels=10),
        _classified(30000, 4, 128),
    ),
    "lstm": Model(lambda: Classifier(Tagger(10000, 512, 10)), _tagged(10000, 16, 64)),
    # These two are trained: T5's random weights give logits so wide that softmax is subnormal.
    "smollm2": Model(lambda: pretrained("LlamaForCausalLM", CAUSAL), _continued(49000, 1, 128)),
    "t5": Model(
        lambda: pretrained("T5ForConditionalGeneration", T5),
        _answered(32000, 4, 64, 16),
        fits_fp16=False,
    ),
}

# Widths that are no multiple of 16 reach both the vector body and the tail of a kernel.
_ENCODER: dict[str, Any] = dict(hidden_size=40, num_hidden_layers=2, num_attention_heads=2)
_DROPOUT: dict[str, Any] = dict(hidden_dropout_prob=0.1, attention_probs_dropout_prob=0.1)

SMALL = {
    "resnet18": Model(lambda: Classifier(resnet18(6, 10, 0.1)), _signals("inputs", 3, 3, 45, 45)),
    "mobilenetv2": Model(
        lambda: _mobilenet(
            num_labels=10,
            depth_multiplier=0.1,
            expand_ratio=2,
            finegrained_output=False,
            classifier_dropout_prob=0.2,
        ),
        _signals("pixel_values", 3, 3, 45, 45),
    ),
    "unet": Model(
        lambda: Classifier(UNet(4, 2, 10, 0.1)), _signals("inputs", 3, 3, 20, 28, dense=True)
    ),
    "whisper": Model(
        lambda: untrained(
            _WHISPER,
            num_labels=10,
            d_model=40,
            encoder_layers=2,
            encoder_attention_heads=2,
            encoder_ffn_dim=72,
            max_source_positions=35,
            dropout=0.1,
            attention_dropout=0.1,
        ),
        _signals("input_features", 3, 80, 70),
    ),
    # The pictures are not of `image_size`, so the table of positions is resized, as usual.
    "dinov2": Model(
        lambda: untrained(
            _DINO, num_labels=10, image_size=98, drop_path_rate=0.1, **_ENCODER, **_DROPOUT
        ),
        _signals("pixel_values", 3, 3, 70, 70),
    ),
    "minilm": Model(
        lambda: untrained(
            _BERT, num_labels=10, vocab_size=99, intermediate_size=72, **_ENCODER, **_DROPOUT
        ),
        _classified(99, 3, 21),
    ),
    "lstm": Model(lambda: Classifier(Tagger(99, 40, 10)), _tagged(99, 3, 21)),
    "smollm2": Model(
        lambda: untrained(
            "LlamaForCausalLM",
            vocab_size=99,
            intermediate_size=72,
            num_key_value_heads=1,
            tie_word_embeddings=True,
            attention_dropout=0.1,
            **_ENCODER,
        ),
        _continued(99, 3, 21),
    ),
    "t5": Model(
        lambda: untrained(
            "T5ForConditionalGeneration",
            vocab_size=99,
            d_model=40,
            d_kv=20,
            d_ff=72,
            num_layers=2,
            num_heads=2,
            feed_forward_proj="gated-gelu",
            decoder_start_token_id=0,
        ),
        _answered(99, 3, 21, 9),
    ),
}
