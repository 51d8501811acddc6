"""The hosts that test.sh builds, and running programs in them."""

import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / "build"
PROGRAMS = BUILD / "deps/llama.cpp/bin"  # conda-forge's
QEMU = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", "cortex-a53")

Floats = NDArray[np.float32]
Command = Sequence[str | Path]


@dataclass(frozen=True)
class Logits:
    """What the program of that name wrote."""

    values: Floats
    log: str

    def splits(self) -> set[int]:
        """Into how many parts the scheduler cut each graph."""
        found = re.findall(r"splits = (\d+)(?:(?: /| \(with bs=\d+\),) (\d+))?", self.log)
        return {int(count) for prompt_and_token in found for count in prompt_and_token if count}

    def has_bits_of(self, other: "Logits") -> bool:
        is_sane = self.values.size > 0 and bool(np.isfinite(self.values).all())
        return is_sane and self.values.tobytes() == other.values.tobytes()

    def distance_to(self, other: "Logits") -> float:
        """Relative, in the Euclidean norm. NaN if either has one."""
        return float(np.linalg.norm(self.values - other.values) / np.linalg.norm(other.values))


@dataclass(frozen=True)
class Host:
    name: str
    emulator: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        return BUILD / "ggml" / self.name

    @property
    def backend(self) -> Path:
        return self.folder / "libggml-softhalf.so"

    def environment(self, **variables: str) -> dict[str, str]:
        return os.environ | {"GGML_BACKEND_PATH": str(self.backend)} | variables

    def run(
        self, command: Command, status: int = 0, **variables: str
    ) -> subprocess.CompletedProcess[str]:
        """Runs a program with the backend at hand, and demands that exit status."""
        done = subprocess.run(
            [*self.emulator, *command],
            env=self.environment(**variables),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode != status:
            ends = f"{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
            raise RuntimeError(f"{command} exited with {done.returncode}:\n{ends}")
        return done

    def logits(self, model: Path, level: str = "", **options: object) -> Logits:
        """The options are those of logits.cc."""
        arguments = [f"{name}={value}" for name, value in options.items()]
        with tempfile.NamedTemporaryFile() as output:
            command: Command = [self.folder / "logits", model, output.name, *arguments]
            log = self.run(command, SOFTHALF_LEVEL=level).stderr
            return Logits(np.fromfile(output.name, np.float32), log)

    def levels(self) -> list[str]:
        """Those of the build, as the refusal of another one lists them."""
        command: Command = [self.folder / "logits", os.devnull, os.devnull]
        log = self.run(command, status=1, SOFTHALF_LEVEL="?").stderr
        (names,) = re.findall(r"the levels are (.+)", log)
        return str(names).split()


PREBUILT = Host("prebuilt")  # backend API 2
API3 = Host("api3")
AARCH64 = Host("aarch64", QEMU)
WHISPER = Host("whisper")
