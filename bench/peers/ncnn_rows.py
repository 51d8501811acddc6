"""ncnn's side of the benchmark: one convolution in bf16, on an input in ncnn's own layout."""

import tempfile
from pathlib import Path

import ncnn
import torch
from pytorch_rows import Row
from torch import Tensor


def convolution(
    stride: int, groups: int, winograd: bool, x: Tensor, weights: Tensor, bias: Tensor, y: Tensor
) -> Row:
    kernel = weights.shape[-1]
    layer = "Convolution" if groups == 1 else "ConvolutionDepthWise"
    settings = f"0={len(bias)} 1={kernel} 3={stride} 4={kernel // 2} 5=1 6={weights.numel()}"
    # The clip only brings the input into that layout.
    graph = (
        "7767517\n3 3\nInput input 0 1 plain\nClip clip 1 1 plain x 0=-2.0 1=2.0\n"
        f"{layer} layer 1 1 x y {settings} 7={groups}\n"
    )
    net = ncnn.Net()
    net.opt.num_threads = 1
    net.opt.use_vulkan_compute = net.opt.use_fp16_storage = net.opt.lightmode = False
    net.opt.use_bf16_storage = True
    net.opt.use_winograd_convolution = winograd
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "net.param"), Path(folder, "net.bin")
        files[0].write_text(graph)
        files[1].write_bytes(bytes(4) + weights.numpy().tobytes() + bias.numpy().tobytes())
        net.load_param(str(files[0]))
        net.load_model(str(files[1]))

    def extract(given: str, value: ncnn.Mat, wanted: str, as_stored: bool) -> ncnn.Mat:
        extractor = net.create_extractor()
        extractor.input(given, value)
        return extractor.extract(wanted, int(as_stored))[1]

    planes = x[0].contiguous().numpy()
    packed = extract("plain", ncnn.Mat(planes).clone(), "x", True)
    return (
        lambda: extract("x", packed, "y", True),
        lambda: y.copy_(torch.tensor(extract("x", packed, "y", False).numpy())),
    )
