import pytest
import torch
from torch import nn

from isicbench.support import cpu_kernels as module
from isicbench.support.cpu_kernels import cpu_kernels, linear

CPU = torch.device("cpu")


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


@pytest.mark.parametrize(
    ("options", "is_replaced"),
    [
        ({}, True),
        ({"scale": 0.3, "attn_mask": None, "dropout_p": 0.0, "is_causal": False}, True),
        ({"is_causal": True}, False),
        ({"attn_mask": torch.arange(520)[None] < 100}, False),
    ],
)
@torch.inference_mode()
def test_attention_is_replaced_only_without_a_mask(options, is_replaced):
    parts = torch.randn(2, 520, 3, 2, 16).permute(2, 0, 3, 1, 4)
    with cpu_kernels(CPU):
        found, used = operators(lambda: nn.functional.scaled_dot_product_attention(*parts, **options))
    torch.testing.assert_close(found, nn.functional.scaled_dot_product_attention(*parts, **options))
    assert ("mkldnn::_linear_pointwise" in used) == (is_replaced and module._HAS_ONEDNN)


@pytest.mark.parametrize("approximate", ["none", "tanh"])
@torch.inference_mode()
def test_gelu_is_torchs(approximate):
    layer, x = nn.GELU(approximate), torch.linspace(-200, 200, 10_001)
    with cpu_kernels(CPU):
        found = layer(x)
    torch.testing.assert_close(found, layer(x))


def test_gradients_and_autocast_still_work():
    layer, x = nn.Linear(256, 256), torch.randn(64, 256)
    with cpu_kernels(CPU):
        layer(x).sum().backward()
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
            assert layer(x).dtype == torch.bfloat16
    torch.testing.assert_close(layer.weight.grad[0], x.sum(0))
