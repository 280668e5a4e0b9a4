"""The share of the machine's rate in matrix products that a piece of work reaches."""

from functools import cache
from math import prod

import torch
from torch.utils.flop_counter import FlopCounterMode

from isicbench.support.cpu_kernels import linear
from perf.measure import in_own_process, report, timed

# From the arguments' shapes, for the CPU's operators that torch's counter lacks.
FORMULAS = {
    torch.ops.aten._scaled_dot_product_flash_attention_for_cpu: lambda query, key, *_, **__: 4 * prod(query) * key[-2],
    torch.ops.mkldnn._linear_pointwise: lambda x, weight, *_, **__: 2 * prod(x) * weight[0],
}


def operations_of(function, *arguments):
    with FlopCounterMode(display=False, custom_mapping=FORMULAS) as counter:
        function(*arguments)
    return counter.get_total_flops()


@torch.inference_mode()
def product_rates():
    """Operations a second in large float32 products on all threads: by torch's own, and by our `linear`."""
    square = torch.randn(2048, 2048)
    return [2 * 2048**3 / min(timed(way, square, square)[0] for _ in range(20)) for way in (torch.mm, linear)]


@cache
def machine_rate():
    stock, ours = in_own_process(product_rates)[0]
    report(f"the machine's rate in GFLOP/s (torch.mm {stock / 1e9:.0f})", max(stock, ours) / 1e9)
    return max(stock, ours)


def report_share(operations, seconds):
    report("share of the machine's rate in matrix products", 100 * operations / seconds / machine_rate(), "%")
