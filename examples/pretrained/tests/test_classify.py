"""softhalf-classify gives the classes of timm in fp32."""

from functools import partial

import pytest
import torch
from PIL import Image
from programs import PICTURES, RESNET, SMOLLM2, answer, download, import_timm, refusal

classify = partial(answer, "softhalf-classify")
DIGESTS = {"chelsea.png": "03c6c806c1ddaaf8", "rocket.jpg": "c850385f546e6194"}


@pytest.fixture(scope="module")
def weights():
    return download(RESNET, "model.safetensors") / "model.safetensors"


@pytest.fixture(scope="module")
def logits_of():
    timm = import_timm()
    model = timm.create_model(f"hf-hub:{RESNET}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    return torch.no_grad()(lambda path: model(transform(Image.open(path).convert("RGB"))[None])[0])


def misplacement(weights, path, logits):
    """The largest distance, in timm's logits, between one of our five classes and timm's there."""
    ours = list(map(int, classify(weights, path)[0].split()))
    assert ours[0] == logits.argmax() and len(set(ours)) == 5
    return (logits.topk(5)[0] - logits[ours]).abs().max()


@pytest.mark.parametrize(
    "name",
    [
        "chelsea.png",
        "coffee.png",
        "astronaut.png",
        "motorcycle_left.png",
        "camera.png",
        "horse.png",
        "page.png",
        "rocket.jpg",
        "retina.jpg",
        "hubble_deep_field.jpg",
    ],
)
def test_photographs(weights, logits_of, name):
    # The cat's third and fourth class are 0.005 apart, which fp16 does not resolve.
    assert misplacement(weights, PICTURES / name, logits_of(PICTURES / name)) < 0.01


@pytest.mark.parametrize(
    ("name", "mode", "size", "options"),
    [
        ("tall.jpg", "RGB", (301, 777), {"progressive": True}),
        ("camera.jpg", "RGB", (451, 301), {"subsampling": "4:2:2", "restart_marker_rows": 1}),
        ("grey.JPG", "L", (451, 300), {}),
        ("print.jpeg", "CMYK", (451, 300), {}),
        ("misnamed.jpg", "LA", (451, 300), {"format": "PNG"}),
        ("palette.png", "P", (235, 240), {"transparency": 0}),
        ("sixteen.png", "P", (451, 300), {"bits": 4}),
        ("dithered.png", "1", (451, 300), {}),
        ("small.png", "RGBA", (50, 33), {}),
    ],
)
def test_other_kinds_of_file(tmp_path, weights, logits_of, name, mode, size, options):
    path, plain = tmp_path / name, tmp_path / "plain.png"
    Image.open(PICTURES / "chelsea.png").resize(size).convert(mode).save(path, **options)
    assert misplacement(weights, path, logits_of(path)) < 0.02
    # One digest means that it decodes Pillow's pixels.
    Image.open(path).convert("RGB").save(plain)
    assert classify(weights, path) == classify(weights, plain)


def test_stray_bytes_in_a_jpeg_change_nothing(tmp_path, weights):
    whole = (PICTURES / "rocket.jpg").read_bytes()
    (tmp_path / "a.jpg").write_bytes(whole.replace(b"\xff\xda", b"??\xff\xda") + b"trailer")
    assert classify(weights, tmp_path / "a.jpg")[1] == DIGESTS["rocket.jpg"]


@pytest.mark.parametrize("name", DIGESTS)
def test_the_digest_is_the_same_at_any_level_and_threads(weights, name):
    for options in [], ["--threads", 3], ["--level", "sse2"]:
        assert classify(weights, PICTURES / name, *options)[1] == DIGESTS[name]


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["aarch64", "armv7"])
@pytest.mark.parametrize("name", DIGESTS)
def test_the_digest_is_the_same_on_arm(weights, name, preset):
    assert classify(weights, PICTURES / name, preset=preset)[1] == DIGESTS[name]


def test_bad_files_are_refused_by_name(tmp_path, weights):
    refused = partial(refusal, "softhalf-classify")
    for name, cause in ("chelsea.png", "bad PNG"), ("rocket.jpg", "Premature end"):
        (tmp_path / name).write_bytes((PICTURES / name).read_bytes()[:20_000])
        assert f"{name}: {cause}" in refused(weights, tmp_path / name)
    Image.new("L", (9, 9)).save(tmp_path / "web.jpg", format="GIF")
    assert "neither a JPEG nor a PNG" in refused(weights, tmp_path / "web.jpg")
    Image.new("L", (1, 101)).save(tmp_path / "line.png")
    assert "over 100 times" in refused(weights, tmp_path / "line.png")
    assert "missing.png: it cannot be opened" in refused(weights, tmp_path / "missing.png")
    assert "is it a safetensors file?" in refused(PICTURES / "chelsea.png", weights)
    other = download(SMOLLM2, "model.safetensors")
    assert "not timm's ResNet-18" in refused(other, PICTURES / "chelsea.png")
