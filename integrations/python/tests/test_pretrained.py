"""Trained models give fp32's answers, on scikit-image's photographs and on LibriVox's speech."""

import importlib.metadata
import wave
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import hf_hub_download
from PIL import Image, ImageOps
from races.networks import resnet18
from races.zoo import converted
from safetensors.torch import load_file

import softhalf.torch as st

WHISPER = "openai/whisper-tiny"
# From Debian's pocketsphinx-testdata.
SPEECH = Path("/usr/share/pocketsphinx/test/data/librivox")
PICTURES = "chelsea.png", "coffee.png", "motorcycle_left.png", "rocket.jpg", "camera.png"
CATS, ESPRESSO = range(281, 286), 967  # among ImageNet's classes

both_ways = pytest.mark.parametrize("reproducible", [False, True], ids=["default", "reproducible"])


def picture(name):
    path = importlib.metadata.distribution("scikit-image").locate_file(f"skimage/data/{name}")
    with Image.open(path) as image:
        pixels = torch.tensor(np.array(ImageOps.fit(image.convert("RGB"), (224, 224)))) / 255
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    return ((pixels - mean) / deviation).permute(2, 0, 1)


def recording(path):
    with wave.open(str(path)) as sound:
        assert (sound.getframerate(), sound.getnchannels(), sound.getsampwidth()) == (16000, 1, 2)
        return np.frombuffer(sound.readframes(sound.getnframes()), "<i2") / 32768


@pytest.fixture(scope="module")
@torch.no_grad()
def classified():
    """The model, its pictures, and stock fp32's logits."""
    model = resnet18().eval()
    model.load_state_dict(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
    pictures = torch.stack([picture(name) for name in PICTURES])
    logits = model(pictures)
    cat, coffee = logits.argmax(1).tolist()[:2]
    assert cat in CATS and coffee == ESPRESSO
    return model, pictures, logits


@both_ways
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
@torch.no_grad()
def test_resnet18_sees_what_it_sees_in_fp32(classified, dtype, layout, reproducible):
    model, pictures, expected = classified
    model = converted(model, dtype).to(memory_format=layout)
    with st.enabled(reproducible=reproducible):
        logits = model(pictures.to(dtype, memory_format=layout))
    assert logits.argmax(1).equal(expected.argmax(1))
    assert (logits - expected).norm() <= 4 * torch.finfo(dtype).eps * expected.norm()
    assert_convolved_by_softhalf()


def assert_convolved_by_softhalf():
    report = st.report()
    assert any("conv" in operator for operator in report.routed)
    assert not report.fell_back


def transcripts(dtype, numbers):
    processor = transformers.WhisperProcessor.from_pretrained(WHISPER)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER, dtype=dtype)
    sounds = [recording(SPEECH / f"sense_and_sensibility_01_austen_64kb-{n}.wav") for n in numbers]
    features = processor(sounds, sampling_rate=16000, return_tensors="pt").input_features
    tokens = model.generate(features.to(dtype), language="en", max_new_tokens=48)
    return processor.batch_decode(tokens, skip_special_tokens=True)


@pytest.fixture(
    scope="module",
    params=[["0930"], pytest.param(["0930", "0870", "0880", "0890"], marks=pytest.mark.slow)],
    ids=["one", "batch"],
)
def transcribed(request):
    """The recordings, and stock fp32's transcripts."""
    texts = transcripts(torch.float32, request.param)
    assert "he might even have been made" in texts[0].lower()
    return request.param, texts


@both_ways
def test_whisper_hears_what_it_hears_in_fp32(transcribed, dtype, reproducible):
    numbers, expected = transcribed
    with st.enabled(reproducible=reproducible):
        assert transcripts(dtype, numbers) == expected
    assert_convolved_by_softhalf()
