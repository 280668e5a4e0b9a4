import pytest
import torch
from torch import nn

from isicbench.support import linear as module
from isicbench.support.linear import linear, use_onednn


def operators(function):
    with torch.profiler.profile() as profile:
        result = function()
    return result, {event.name for event in profile.events()}


@pytest.mark.parametrize("has_onednn", {False, module._HAS_ONEDNN})
@pytest.mark.parametrize("relu", [False, True])
@torch.inference_mode()
def test_each_path_gives_the_product_whatever_the_strides(has_onednn, relu, monkeypatch):
    monkeypatch.setattr(module, "_HAS_ONEDNN", has_onednn)
    x, weight, bias = torch.randn(9, 8, 256), torch.randn(400, 256), torch.randn(400)
    for arguments in (
        (x[..., :128].transpose(0, 1), weight[:200, :128], bias[::2]),
        (x, weight.T.contiguous().T, None),
        (x[0, :1].expand(64, -1), weight, bias),
    ):
        found, used = operators(lambda arguments=arguments: linear(*arguments, relu=relu))
        expected = nn.functional.linear(*(one if one is None else one.double() for one in arguments))
        torch.testing.assert_close(found, (expected.relu() if relu else expected).float(), atol=1e-4, rtol=1e-5)
        assert ("mkldnn::_linear_pointwise" in used) == has_onednn


def test_a_model_keeps_its_names_its_gradients_and_autocast():
    model, x = nn.Sequential(nn.Linear(256, 256)), torch.randn(64, 256)
    use_onednn(model)
    assert list(model.state_dict()) == ["0.weight", "0.bias"]
    model(x).sum().backward()
    torch.testing.assert_close(model[0].weight.grad[0], x.sum(0))
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        assert model(x).dtype == torch.bfloat16
