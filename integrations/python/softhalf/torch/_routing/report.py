"""What became of the calls that the backend saw."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from softhalf.torch._functions.widening import widened
from softhalf.torch._routing.routes import Route


@dataclass(frozen=True)
class Report:
    """Counts of calls, by operator."""

    routed: Counter[str] = field(default_factory=Counter)
    """Ran on softhalf."""
    fell_back: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Also by reason: were softhalf's to take, but went to PyTorch."""
    other_types: Counter[str] = field(default_factory=Counter)
    """Have a kernel in softhalf, but went to PyTorch for their types."""
    widened: Counter[str] = field(default_factory=Counter)
    """Had 16 bits, and ran on PyTorch's fp32 kernel."""
    left_alone: Counter[str] = field(default_factory=Counter)
    """Had 16 bits, and ran on PyTorch's own kernel for those."""
    unguaranteed: Counter[str] = field(default_factory=Counter)
    """Ran under reproducible=True, with bits that may depend on the machine all the same."""

    def __str__(self) -> str:
        reasons = Counter({f"{name}: {why}": n for (name, why), n in self.fell_back.items()})
        usual = {
            "routed to softhalf": self.routed,
            "fell back to PyTorch": reasons,
            "left to PyTorch for their type": self.other_types,
        }
        further = {
            "widened to PyTorch's fp32": self.widened,
            "left to PyTorch in 16 bits": self.left_alone,
            "WITHOUT the guarantee of the same bits": self.unguaranteed,
        }
        lines = []
        for title, counts in (usual | {key: each for key, each in further.items() if each}).items():
            lines.append(f"{counts.total()} calls {title}")
            lines += [f"{count:10}  {name}" for name, count in counts.most_common()]
        return "\n".join(lines)


def tally(routes: Mapping[bool, Sequence[Route]], *, reset: bool) -> Report:
    """`routes` are by `reproducible`."""
    total = Report()
    for reproducible, own in routes.items():
        for route in own:
            name, counts, row = route.name, route.native, route.row
            total.routed[name] += counts.routed
            if row.is_counted:
                (total.widened if row.function is widened else total.routed)[name] += (
                    route.by_function
                )
            total.fell_back.update({(name, why): n for why, n in counts.refused.items()})
            if row.kernel is not None or row.function not in (None, widened):
                total.other_types[name] += counts.other_types * (route.does_work or row.is_counted)
            if route.does_work:
                total.left_alone[name] += counts.half
                total.unguaranteed[name] += counts.inexact * reproducible
            if reset:
                counts.reset()
                route.by_function = 0
    return Report(**{column: +counts for column, counts in vars(total).items()})
