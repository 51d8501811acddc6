"""With `reproducible=True`, a model's bits follow neither the machine nor the batch."""

import itertools
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import digests
import pytest
import torch
from races.passes import infer
from races.timing import DTYPES
from races.zoo import REAL, SMALL, typed
from support import assert_same_bits

import softhalf.torch as st

# PyTorch does not check that the CPU has what ATEN_CPU_CAPABILITY names.
CPU_FLAGS = {"default": set(), "avx2": {"avx2", "fma"}, "avx512": {"avx512vl", "avx512dq"}}
ONEDNN_ISA = {"default": "SSE41", "avx2": "AVX2", "avx512": "ALL"}
CPU = set(Path("/proc/cpuinfo").read_text().split())


class Machine(NamedTuple):
    capability: str
    mkl: str
    threads: int
    bridge: bool = True

    def digests(self, options):
        capability = self.capability if CPU_FLAGS[self.capability] <= CPU else "default"
        settings = {
            "ATEN_CPU_CAPABILITY": capability,
            "ONEDNN_MAX_CPU_ISA": ONEDNN_ISA[capability],
            "MKL_CBWR": self.mkl,
            "OMP_WAIT_POLICY": "passive",  # there may be more threads than cores
        } | ({} if self.bridge else {"SOFTHALF_BRIDGE": "0"})
        command = [sys.executable, digests.__file__, f"--threads={self.threads}", *options]
        return json.loads(subprocess.check_output(command, env=os.environ | settings))


MACHINES = [
    Machine("default", "COMPATIBLE", 1),
    Machine("avx2", "AVX2", 2),
    Machine("avx512", "AUTO", 3),
]


def digests_on(machines, *options):
    with ThreadPoolExecutor(2) as pool:
        results = pool.map(lambda machine: machine.digests(options), machines)
        return dict(zip(machines, results, strict=True))


def assert_agree(results, rows):
    first, *others = results
    for row, machine in itertools.product(rows, others):
        assert results[machine][row] == results[first][row], f"{row}: {machine} against {first}"


def assert_guaranteed(results, rows):
    for row, result in itertools.product(rows, results.values()):
        assert result[row]["unguaranteed"] == [], row


@pytest.fixture(scope="module")
def results():
    return digests_on(MACHINES, "--control")


@pytest.mark.parametrize("type_name", DTYPES)
@pytest.mark.parametrize("name", SMALL)
def test_outputs_and_trained_weights_are_the_same_on_every_machine(name, type_name, results):
    assert_agree(results, [f"{name} {type_name}"])


@pytest.mark.parametrize("name", SMALL)
def test_no_operator_runs_without_the_guarantee(name, results):
    assert_guaranteed(results, [f"{name} {type_name}" for type_name in DTYPES])


@pytest.mark.skipif(not CPU_FLAGS["avx2"] <= CPU, reason="PyTorch has one set of kernels here")
@pytest.mark.parametrize("name", SMALL)
def test_without_the_keyword_the_same_start_trains_to_other_weights(name, results):
    controls = [result[f"{name} control"] for result in results.values()]
    assert len({control["start"] for control in controls}) == 1
    assert len({control["trained"] for control in controls}) > 1


@pytest.mark.parametrize("type_name", DTYPES)
@pytest.mark.parametrize("name", SMALL)
def test_the_output_of_a_sample_does_not_depend_on_its_batch(name, type_name):
    with st.enabled(reproducible=True):
        model, batch = digests.seeded_model(SMALL[name], DTYPES[type_name])
        whole = infer(model.eval(), batch)
        assert not whole[0].equal(whole[1])
        for samples in [0], [1], [2], [2, 0], [1, 2, 0] * 6 + [1]:
            other_batch = {key: x[samples] for key, x in batch.items()}
            assert_same_bits(infer(model, other_batch), whole[samples])


def logits_and_gradients(model, batch):
    """Without dropout, whose draws are not PyTorch's, but with the statistics of the batch."""
    for module in model.modules():
        module.training = isinstance(module, torch.nn.BatchNorm2d)
    output = model(**batch)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    gradients = torch.autograd.grad(output.loss, weights, materialize_grads=True)
    return output.logits, torch.cat([gradient.flatten() for gradient in gradients])


@pytest.mark.parametrize("name", SMALL)
def test_what_is_reproduced_is_what_stock_fp64_gives(name):
    with st.enabled(reproducible=True):
        model, batch = digests.seeded_model(SMALL[name], torch.float32)
        ours = logits_and_gradients(model, batch)
    exact = logits_and_gradients(model.double(), typed(batch, torch.float64))
    for result, expected in zip(ours, exact, strict=True):
        assert (result - expected).norm() < 2**-12 * expected.norm()


@pytest.mark.slow
def test_longer_training_agrees_in_every_pairing_of_settings_and_without_a_compiler():
    pairings = itertools.product(CPU_FLAGS, ["COMPATIBLE", "AVX2", "AUTO"])
    machines = [Machine(*pair, threads) for threads, pair in enumerate(pairings, 1)]
    machines.append(Machine("avx2", "AUTO", 2, bridge=False))
    results = digests_on(machines, "--steps=10")
    assert_agree(results, results[machines[0]])


@pytest.mark.slow
@pytest.mark.parametrize("name", REAL)
def test_models_agree_at_their_real_sizes_at_which_all_threads_have_work(name):
    results = digests_on(MACHINES, "--real", "--steps=2", f"--model={name}")
    rows = results[MACHINES[0]]
    assert_agree(results, rows)
    assert_guaranteed(results, rows)
