"""An experiment's layers and losses in PyTorch."""
import itertools
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Table = dict[str, Any]

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": F.relu, "leaky_relu": F.leaky_relu, "tanh": torch.tanh, "sigmoid": torch.sigmoid,
    "gelu": F.gelu, "silu": F.silu, "softmax": lambda x: x.softmax(-1)}
ELEMENT_LOSSES = {"mse": F.mse_loss, "mae": F.l1_loss, "huber": F.huber_loss,
                  "binary_cross_entropy": F.binary_cross_entropy_with_logits}
RECURRENT = ("rnn", "gru", "lstm")


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def pick(spec: Table, *keys: str) -> Table:
    return {key: spec[key] for key in keys if key in spec}


def make_module(spec: Table, x: Tensor) -> nn.Module | None:
    """The module that holds a layer's variables, if it has any."""
    kind = spec["type"]
    if kind == "parameter":
        return nn.ParameterDict({"bare": torch.zeros(spec["shape"])})
    if kind == "dense":
        return nn.Linear(x.shape[-1], spec["units"], **pick(spec, "bias"))
    if kind.startswith("conv"):
        make = getattr(nn, ("ConvTranspose" if "transpose" in kind else "Conv") + kind[-2:])
        options = pick(spec, "stride", "padding", "dilation", "groups", "bias")
        return make(x.shape[1], spec["channels"], spec["kernel"], **options)
    if kind in RECURRENT:
        return getattr(nn, kind.upper())(x.shape[-1], spec["units"], spec.get("layers", 1),
                                         batch_first=True, **pick(spec, "bidirectional"))
    if kind == "attention":
        return nn.MultiheadAttention(x.shape[-1], spec["heads"], batch_first=True)
    if kind == "embedding":
        return nn.Embedding(spec["count"], spec["units"], **pick(spec, "padding_idx"))
    if kind == "layer_norm":
        return nn.LayerNorm(x.shape[-1], **pick(spec, "eps"))
    if kind == "batch_norm":
        make = nn.BatchNorm2d if x.dim() == 4 else nn.BatchNorm1d
        return make(x.shape[1], **pick(spec, "momentum", "eps"))
    return None


def apply_module(spec: Table, module: nn.Module, x: Tensor, statistics: str) -> Tensor:
    """`statistics` is "stored", "batch" or "update", which also moves the stored ones."""
    kind = spec["type"]
    if kind == "parameter":
        return module["bare"]
    if kind in RECURRENT:
        sequence, state = module(x)
        last = (state[0] if kind == "lstm" else state)[-1 - module.bidirectional:]
        return torch.cat(list(last), -1) if spec.get("output") == "last" else sequence
    if kind == "attention":
        mask = torch.ones(x.shape[1], x.shape[1]).triu(1).bool() if spec.get("causal") else None
        return module(x, x, x, attn_mask=mask, need_weights=False)[0]
    if kind == "batch_norm":
        stored = (module.running_mean, module.running_var)
        return F.batch_norm(x, *((None, None) if statistics == "batch" else stored), module.weight,
                            module.bias, statistics != "stored", module.momentum, module.eps)
    return module(x.long() if kind == "embedding" else x)


def apply_function(spec: Table, xs: list[Tensor]) -> Tensor:
    """A layer without variables."""
    kind, x = spec["type"], xs[0]
    if kind in ("argmax", "round"):
        soft = x.softmax(-1) if kind == "argmax" else x
        hard = (F.one_hot(x.argmax(-1), x.shape[-1]).to(x.dtype) if kind == "argmax"
                else x.detach().round())
        return hard + (soft - soft.detach()) if spec.get("gradient") == "straight_through" else hard
    if kind in ("spectrogram", "spectral_mask"):
        frames = {"n_fft": spec["window"], "hop_length": spec["hop"],
                  "window": torch.hann_window(spec["window"])}
        spectrum = torch.stft(x, return_complex=True, **frames)
        if kind == "spectrogram":
            return spectrum.abs().log1p().transpose(1, 2)
        return torch.istft(spectrum * xs[1].transpose(1, 2), length=x.shape[1], **frames)
    if kind[3:8] == "_pool":
        return getattr(F, kind)(x, spec["kernel"], **pick(spec, "stride", "padding"))
    if kind in ACTIVATIONS:
        return F.leaky_relu(x, spec["slope"]) if "slope" in spec else ACTIVATIONS[kind](x)
    axis = spec.get("axis", -1)
    functions: dict[str, Callable[[], Tensor]] = {
        "add": lambda: sum(xs), "subtract": lambda: x - xs[1], "multiply": lambda: x * xs[1],
        "concat": lambda: torch.cat(xs, axis), "stack": lambda: torch.stack(xs, axis),
        "flatten": lambda: x.flatten(1), "reshape": lambda: x.reshape(len(x), *spec["shape"]),
        "transpose": lambda: x.permute(*spec["axes"]), "mean": lambda: x.mean(axis),
        "slice": lambda: x.narrow(axis, spec["start"], spec["stop"] - spec["start"]),
        "global_avg_pool": lambda: x.flatten(2).mean(2), "stop_gradient": x.detach}
    return functions[kind]()


def si_sdr(estimate: Tensor, target: Tensor, zero_mean: bool) -> Tensor:
    if zero_mean:
        estimate, target = estimate - estimate.mean(-1, True), target - target.mean(-1, True)
    signal = target * (((estimate * target).sum(-1, True) + 1e-8)
                       / (target.square().sum(-1, True) + 1e-8))
    noise = estimate - signal
    return 10 * torch.log10((signal.square().sum(-1) + 1e-8) / (noise.square().sum(-1) + 1e-8))


def loss_of(spec: Table, values: dict[str, Tensor]) -> Tensor:
    """A loss of a prediction against a target. The cross entropies take logits."""
    kind = spec["type"]
    if kind == "si_sdr":
        estimates, targets = ([values[name] for name in listed(spec[key])]
                              for key in ("prediction", "target"))
        orders = itertools.permutations(estimates) if spec.get("permute") else [tuple(estimates)]
        scores = [sum(si_sdr(estimate, target, spec.get("zero_mean", True))
                      for estimate, target in zip(order, targets)) for order in orders]
        return -torch.stack(scores).amax(0).mean() / len(targets)
    y, given = values[spec["prediction"]], spec["target"]
    target = values[given] if isinstance(given, str) else torch.full_like(y, given)
    if kind != "cross_entropy":
        return ELEMENT_LOSSES[kind](y, target.reshape(y.shape))
    axis, weights = spec.get("axis", -1), spec.get("class_weights")
    rows = y.movedim(axis, -1).flatten(0, -2)
    target = (target.movedim(axis, -1).flatten(0, -2) if target.shape == y.shape
              else target.long().flatten())
    return F.cross_entropy(rows, target, torch.tensor(weights).to(y.dtype) if weights else None,
                           **pick(spec, "label_smoothing"))
