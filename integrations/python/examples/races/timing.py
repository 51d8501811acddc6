"""The race: contenders take turns in a shuffled order, so that noise reaches all alike."""

import math
import random
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

import torch

import softhalf.torch

FORMATS = {"bf16": torch.bfloat16, "fp16": torch.float16}
DTYPES = {"fp32": torch.float32, **FORMATS}
# A contender that may crawl is timed only once if that takes more seconds than this.
CRAWLING = 8.0
# Short calls are timed in batches of at least so many seconds.
BATCH_SECONDS = 0.02

Run = Callable[[], object]


def reproducibly() -> AbstractContextManager[None]:
    return softhalf.torch.enabled(reproducible=True)


def stopwatch(run: Run, calls: int = 1) -> float:
    """Seconds for each call."""
    start = time.perf_counter()
    for _ in range(calls):
        run()
    return (time.perf_counter() - start) / calls


def batched(run: Run) -> Callable[[], float]:
    """A stopwatch for short calls. The first, which follows a switch, does not count."""
    seconds = math.inf

    def measure() -> float:
        nonlocal seconds
        seconds = min(seconds, stopwatch(run))
        seconds = stopwatch(run, math.ceil(BATCH_SECONDS / seconds))
        return seconds

    return measure


@dataclass
class Contender:
    name: str
    measure: Callable[[], float]
    """Runs once, and gives the seconds that count."""
    backend: Callable[[], AbstractContextManager[None]] = nullcontext
    may_crawl: bool = False
    seconds: list[float] = field(default_factory=list)

    def time(self) -> float:
        with self.backend():
            return self.measure()

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    def speeds(self, peer: "Contender") -> list[float]:
        """As multiples of the peer's speed in the same round, sorted."""
        if len(self.seconds) != len(peer.seconds):
            return [peer.median / self.median]
        return sorted(theirs / own for theirs, own in zip(peer.seconds, self.seconds, strict=True))

    def speed(self, peer: "Contender") -> float:
        return statistics.median(self.speeds(peer))


def take_turns(contenders: Iterable[Contender], rounds: int) -> None:
    """Fills in each one's seconds, after a turn that does not count."""
    quick = []
    for contender in contenders:
        if (first := contender.time()) > CRAWLING and contender.may_crawl:
            contender.seconds.append(first)
        else:
            quick.append(contender)
    chance = random.Random(0)
    for _ in range(rounds):
        for contender in chance.sample(quick, len(quick)):
            contender.seconds.append(contender.time())


def race(title: str, contenders: list[Contender], rounds: int) -> None:
    """Prints each one's speed as a multiple of that of the best one without the backend."""
    take_turns(contenders, rounds)
    stock = (each for each in contenders if each.backend is nullcontext)
    best = min(stock, key=lambda each: each.median)
    print(f"\n{title}\n{'':36}{'ms':>9}  speed against {best.name}")
    for each in contenders:
        ratios = each.speeds(best)
        spread = f"{ratios[len(ratios) // 4]:.3f} to {ratios[-1 - len(ratios) // 4]:.3f}"
        note = f"(middle half {spread})" if len(ratios) > 1 else "(timed once)"
        print(f"  {each.name:34}{each.median * 1e3:9.1f}  {each.speed(best):.3f}x {note}")


@dataclass
class Table:
    """Prints each row as it comes, and the heading before the first."""

    title: str
    columns: Sequence[str]
    is_started: bool = False

    def add(self, name: str, cells: Sequence[str]) -> None:
        if not self.is_started:
            self.is_started = True
            print(f"\n{self.title}")
            self.add("", self.columns)
        widths = (max(len(column) + 2, 10) for column in self.columns)
        line = "".join(cell.rjust(width) for cell, width in zip(cells, widths, strict=True))
        print(f"  {name:48}{line}".rstrip(), flush=True)
