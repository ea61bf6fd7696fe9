"""Every private name of PyTorch and Transformers that Thaw uses, and its one walk up the stack.

Each stands here because the framework has no public way to do what its function says.
"""

import sys
from collections.abc import Callable, Sequence
from datetime import timedelta
from types import FrameType
from typing import Any

import torch
import torch._dynamo

from thaw._core import Error

# The children in which torch.compile and checkpoint_wrapper keep what they wrap.
WRAPPED = ("_orig_mod", "_checkpoint_wrapped_module")
# What a block of Transformers calls in place of torch.utils.checkpoint.checkpoint.
CHECKPOINT_FUNCTION = "_gradient_checkpointing_func"
# The Trainer calls no callback between its last step and this method.
LOAD_BEST_MODEL = "_load_best_model"

dynamo = torch._dynamo


def require(owner: Any, purpose: str, *names: str) -> None:
    for name in names:
        if not hasattr(owner, name):
            raise Error(f"attach: PyTorch {torch.__version__} lacks {name}, which Thaw needs to "
                        f"{purpose}. It was tested with PyTorch 2.10")


def require_all() -> None:
    require(torch, "measure on the device", "_foreach_norm", "_foreach_copy_")
    require(torch.autograd.Variable, "see gradients before they are clipped", "_execution_engine")
    require(torch._C._dynamo.eval_frame, "stay out of compiled code", "get_eval_frame_callback")
    require(dynamo.convert_frame, "stay out of compiled code", "FRAME_COUNTER")


def version(tensor: torch.Tensor) -> int:
    """It rises with each write in place, other than through `data`."""
    return 0 if tensor.is_inference() else int(tensor._version)


def lengths(tensors: list[torch.Tensor], dtype: torch.dtype | None) -> Sequence[torch.Tensor]:
    """In one kernel for all."""
    return list(torch._foreach_norm(tensors, 2, dtype=dtype))


def copy_all(targets: list[torch.Tensor], sources: list[torch.Tensor]) -> None:
    torch._foreach_copy_(targets, sources)


def after_backward(call: Callable[[], None]) -> None:
    torch.autograd.Variable._execution_engine.queue_callback(call)


def is_in_compiled_call() -> bool:
    return bool(torch._C._dynamo.eval_frame.get_eval_frame_callback())


def has_compiled() -> bool:
    """Whether anything has been compiled since Dynamo's cache was last emptied."""
    return bool(dynamo.convert_frame.FRAME_COUNTER)


def has_scaled(scaler: Any) -> bool:
    return scaler._scale is not None


def is_stepping(scaler: Any, optimizer: Any) -> bool:
    return id(optimizer) in scaler._per_optimizer_states


def time_out(group: Any) -> timedelta | None:
    """What the script gave `init_process_group`."""
    for entry in torch.distributed.get_backend_config(group).split(","):
        options = getattr(group._get_backend(torch.device(entry.split(":")[0])), "options", None)
        if isinstance(found := getattr(options, "_timeout", None), timedelta):
            return found
    return None


def refresh_types(sharded: Any) -> None:
    """FSDP2 works out the type of its gradients once, from what trains at its first pass."""
    from torch.distributed.fsdp import fully_shard
    for part in vars(fully_shard.state(sharded)).values():  # One group of parameters, or a list.
        for group in part if isinstance(part, list) else [part]:
            if hasattr(type(group), "_init_mp_dtypes"):
                group._init_mp_dtypes()


def fixed_reducer(wrapper: Any) -> str | None:
    """Why a DistributedDataParallel cannot be told to average other parameters, if it cannot."""
    require(wrapper, "average the gradients of a thawed layer", "_remove_autograd_hooks",
            "_build_params_for_reducer", "_ddp_init_helper", "_delay_all_reduce_params",
            "_get_ddp_logging_data", "_join_config")
    if wrapper._delay_all_reduce_params:
        return "delay_all_reduce_named_params, which fixes the parameters that it averages"
    if wrapper._use_python_reducer:
        return "the Python reducer, which is compiled for one set of parameters"
    hooks = [getattr(hook, "__module__", "") for hook, _ in wrapper._comm_hooks]
    if not hooks and wrapper._get_ddp_logging_data().get("comm_hook"):
        return "a built-in communication hook, which cannot be set again after a thaw"
    if any(kind in name for name in hooks
           for kind in ("powerSGD", "optimizer_overlap", "ddp_zero", "post_localSGD")):
        return "a communication hook that keeps state for each bucket, and buckets change at a thaw"
    return None


def rebuild_reducer(wrapper: Any) -> None:
    wrapper._remove_autograd_hooks()
    parameters, sparse = wrapper._build_params_for_reducer()
    wrapper._ddp_init_helper(parameters, sparse, {}, False)
    hooks, wrapper._comm_hooks = wrapper._comm_hooks, []
    for hook, state in hooks:
        wrapper.register_comm_hook(state, hook)


def is_joining(wrapper: Any) -> bool:
    return bool(wrapper._join_config.enable)


def callers_locals(kind: type) -> list[dict[str, Any]]:
    """Of the methods of a `kind` that are on the stack, from the innermost. Transformers shows a
    callback neither its trainer nor the checkpoint that it resumes from."""
    frame: FrameType | None = sys._getframe()
    found = []
    while frame is not None:
        if isinstance(frame.f_locals.get("self"), kind):
            found.append(dict(frame.f_locals))
        frame = frame.f_back
    return found
