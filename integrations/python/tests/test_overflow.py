import pytest
import torch

from softhalf.torch import overflow_report


def scaling(factor):
    layer = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.constant_(layer.weight, factor)
    return layer


def chain(*factors):
    return torch.nn.Sequential(*map(scaling, factors))


class Gated(torch.nn.Module):
    """Overflows between its modules, and hands a mask on."""

    def __init__(self):
        super().__init__()
        self.up, self.down = scaling(512), scaling(2**-10)

    def forward(self, x, mask):
        return {"y": self.down(self.up(x) * self.up(x)), "mask": (mask, None)}


def names(report):
    return [peak.name for peak in report.sources]


def test_it_names_the_source_and_not_the_modules_that_pass_values_on():
    model = torch.nn.Sequential(chain(256, 512), chain(2, 2**-9))
    report = overflow_report(model, torch.tensor([[1.0], [0.25]]))
    (source,) = report.sources
    assert (source.name, source.largest, source.overflowing) == ("0.1", 2**17, 1)
    assert source.excess == pytest.approx(2.001, abs=1e-3)
    assert [peak.name for peak in report.modules if not peak.fits] == ["0.1", "0", "1.0"]
    assert "  0.1\n" in str(report) and "bf16" in report.advice and "8 times" in report.advice


def test_it_blames_a_module_for_its_own_arithmetic_but_not_for_a_mask():
    model, mask = Gated(), torch.tensor([0, torch.finfo(torch.float32).min, -torch.inf])
    assert names(overflow_report(model, torch.ones(1), mask=mask)) == ["Gated"]
    report = overflow_report(model, torch.tensor([2**-6]), mask=mask)
    assert not report.sources and "fp16 suits" in str(report)


def test_it_checks_parameters_and_inputs():
    assert names(overflow_report(chain(1e5), torch.zeros(1))) == ["0.weight"]
    assert "input" in overflow_report(chain(1), torch.tensor([1e5])).advice


def test_in_fp16_it_says_where_and_asks_for_bf16():
    report = overflow_report(chain(256, 512, 1).half(), torch.ones(1).half())
    assert names(report) == ["1"] and "load it in bf16" in report.advice


def test_a_failing_model_is_left_without_hooks():
    model = chain(1)
    with pytest.raises(RuntimeError):
        overflow_report(model, torch.ones(2))
    assert not any(m._forward_hooks or m._forward_pre_hooks for m in model.modules())
