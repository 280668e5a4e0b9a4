"""A device that keeps real values on the CPU, and raises where a GPU would: on a mix of devices, and on `.numpy()`.

It has 80 GB, and counts what would cost a GPU time: launches, and the host's waits for them.
Installing it cannot be undone, so it runs in a process of its own: python -m pretend_device ARGUMENTS-OF-ISICBENCH
"""

from dataclasses import dataclass
from functools import partial

import torch
from torch.utils._python_dispatch import return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

from isicbench.support import devices

NAME, MEMORY = "pretend", 80 * 10**9
aten = torch.ops.aten
INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)
# No tensor is among their arguments, so they never reach __torch_dispatch__.
FACTORIES = (
    aten.empty.memory_format,
    aten.empty_strided.default,
    aten.arange.default,
    aten.arange.start,
    aten.arange.start_step,
)
_library = torch.library.Library("aten", "IMPL")


@dataclass
class Tally:
    launches: int = 0  # operators that write memory, each of which is a kernel or a few
    waits: int = 0  # transfers, and operators whose result the host needs, that came while kernels were queued
    queued: bool = False

    def count(self, operation, arguments, results):
        given, made = ([leaf for leaf in tree_leaves(side) if torch.is_tensor(leaf)] for side in (arguments, results))
        is_transfer = len({isinstance(leaf, Pretend) for leaf in (*given, *made) if leaf.ndim}) > 1
        needs_values = {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output} & set(operation.tags)
        if operation.overloadpacket is aten.index:
            needs_values = any(leaf.dtype == torch.bool for leaf in given[1:])
        storages = {on_cpu(leaf).untyped_storage().data_ptr() for leaf in given}
        is_view = all(on_cpu(leaf).untyped_storage().data_ptr() in storages for leaf in made)
        if is_transfer or needs_values or not made:
            self.launches, self.waits, self.queued = self.launches + 1, self.waits + self.queued, False
        elif operation._schema.is_mutable or not (is_view or "empty" in operation.name()):
            self.launches, self.queued = self.launches + 1, True


tally = Tally()


class Pretend(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset(), "dtype": values.dtype}
        with torch.inference_mode(values.is_inference()):
            tensor = torch.Tensor._make_wrapper_subclass(cls, values.shape, device=f"{NAME}:0", **layout)
        tensor.values_on_cpu = values
        return tensor

    def tolist(self):
        return self.cpu().tolist()

    def __repr__(self):
        return f"Pretend({self.values_on_cpu})"

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        result = compute(operation, *args, **(kwargs or {}))
        if torch.Tag.inplace_view in operation.tags:  # such as transpose_, which the wrapper's strides must follow
            return return_and_correct_aliasing(operation, args, kwargs or {}, result)
        return result


def compute(operation, *args, **kwargs):
    result = _compute(operation, *args, **kwargs)
    tally.count(operation, (args, kwargs), result)
    return result


def _compute(operation, *args, **kwargs):
    if operation.overloadpacket in (aten._pack_padded_sequence, aten._pad_packed_sequence):
        values, lengths = operation(on_cpu(args[0]), *args[1:])  # lengths are on the CPU, going in and coming out
        return Pretend(values), lengths
    refuse_a_mix(operation, args, kwargs)
    given = {id(leaf.values_on_cpu): leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Pretend)}
    leaves_the_device = kwargs.get("device") and kwargs["device"].type != NAME
    if leaves_the_device or (operation.overloadpacket is aten.copy_ and not isinstance(args[0], Pretend)):
        return operation(*tree_map(on_cpu, args), **tree_map(on_cpu, kwargs))

    def back(result):
        if not isinstance(result, torch.Tensor):
            return result
        return given[id(result)] if id(result) in given else Pretend(result)

    return tree_map(back, operation(*tree_map(on_cpu, args), **tree_map(on_cpu, kwargs)))


def on_cpu(value):
    if isinstance(value, torch.device):
        return torch.device("cpu")
    return value.values_on_cpu if isinstance(value, Pretend) else value


def refuse_a_mix(operation, args, kwargs):
    """As on CUDA, the CPU may supply scalars, indices, a packed sequence's sizes and the source of a copy."""
    if operation.overloadpacket in (aten.copy_, aten._to_copy):
        return
    if operation in (aten.lstm.data, aten.gru.data) or (
        operation.overloadpacket in INDEXING and isinstance(args[0], Pretend)
    ):
        args = (args[0], *args[2:])
    for leaf in tree_leaves((args, kwargs)):
        if isinstance(leaf, torch.Tensor) and not isinstance(leaf, Pretend) and leaf.ndim:
            raise RuntimeError(f"Expected all tensors to be on the same device, but {operation} got {NAME} and cpu")


def lstm_cell(from_input, from_state, memory, input_bias=0, state_bias=0):
    admit, keep, candidate, emit = (from_input + from_state + input_bias + state_bias).chunk(4, 1)
    memory = keep.sigmoid() * memory + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * memory.tanh(), memory, admit


def gru_cell(from_input, from_state, hidden, input_bias=0, state_bias=0):
    ours, theirs = (from_input + input_bias).chunk(3, 1), (from_state + state_bias).chunk(3, 1)
    reset, keep = (ours[0] + theirs[0]).sigmoid(), (ours[1] + theirs[1]).sigmoid()
    return (1 - keep) * (ours[2] + reset * theirs[2]).tanh() + keep * hidden, reset


def install():
    """From here on, `--device auto` takes it."""
    _setup_privateuseone_for_python_backend(NAME)
    getattr(torch, NAME).get_amp_supported_dtype = lambda: [torch.bfloat16, torch.float16]
    torch.__future__.set_swap_module_params_on_conversion(True)  # or moving a model would untie its weights
    for factory in FACTORIES:
        _library.impl(factory, partial(compute, factory), "PrivateUse1")
    _library.impl(
        aten._copy_from.default,
        lambda source, target, _=False: compute(aten.copy_.default, target, source),
        "PrivateUse1",
    )
    # torch expects these two kernels of any accelerator, and has none for the CPU.
    _library.impl("_thnn_fused_lstm_cell", lstm_cell, "AutogradPrivateUse1")
    _library.impl("_thnn_fused_gru_cell", gru_cell, "AutogradPrivateUse1")
    devices._available = lambda: {NAME: True, "cuda": False, "mps": False, "cpu": True}
    devices.free_memory = lambda device: MEMORY


if __name__ == "__main__":
    from isicbench.cli import main

    install()
    main()
