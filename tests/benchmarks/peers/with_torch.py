"""with_torch.py WORKLOAD [compile]: PyTorch with fused Adam, freezing by requires_grad."""
import sys

import torch
import torch.nn.functional as F
from common import BINS, CHANNELS, HOP, SAMPLES, WIDTHS, WINDOW, active, batches, measure
from torch import nn

workload, compiled = sys.argv[1], "compile" in sys.argv
torch.set_flush_denormal(True)
frames = dict(n_fft=WINDOW, hop_length=HOP, window=torch.hann_window(WINDOW))


def block(inputs, outputs):
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(True),
        nn.MaxPool2d(2),
    )


def si_sdr(y, t):
    y, t = y - y.mean(1, True), t - t.mean(1, True)
    signal = t * ((y * t).sum(1, True) + 1e-8) / (t.square().sum(1, True) + 1e-8)
    return (
        10
        * torch.log10(
            (signal.square().sum(1) + 1e-8) / ((y - signal).square().sum(1) + 1e-8)
        ).mean()
    )


def separation(one, two):
    spectrum = torch.stft(one + two, return_complex=True, **frames)
    features = spectrum.abs().log1p().transpose(1, 2)
    total = 1e-5 * sum(p.square().sum() for p in model.parameters())
    for first, second, voice in ((model.A, model.B, one), (model.C, model.D, two)):
        hidden = first[1](first[0](features)[0])
        mask = second[1](second[0](hidden)[0]).sigmoid().transpose(1, 2)
        total = (
            total
            + F.mse_loss(hidden, features)
            - si_sdr(torch.istft(spectrum * mask, length=SAMPLES, **frames), voice)
        )
    return total


def loss(x, y):
    if workload == "toy":
        return F.mse_loss(torch.stack([model.square(x), model.cube(x)], -1), y)
    if workload == "separator":
        return separation(x, y)
    x = x.permute(0, 3, 1, 2) if x.dim() == 4 else x
    for part in model.values():
        x = part(x)
    return F.cross_entropy(x, y.long())


model = nn.ModuleDict(
    {
        "toy": lambda: dict(square=nn.Linear(2, 2), cube=nn.Linear(2, 2)),
        "mlp": lambda: dict(
            first=nn.Sequential(nn.Linear(784, WIDTHS[0]), nn.ReLU(True)),
            second=nn.Sequential(nn.Linear(*WIDTHS), nn.ReLU(True)),
            head=nn.Linear(WIDTHS[1], 10),
        ),
        "separator": lambda: {
            name: nn.ModuleList([nn.GRU(BINS, 64, batch_first=True), nn.Linear(64, BINS)])
            for name in "ABCD"
        },
    }.get(
        workload,
        lambda: dict(
            low=block(1, CHANNELS[0]),
            high=block(*CHANNELS),
            head=nn.Sequential(
                nn.Flatten(), nn.Linear(49 * CHANNELS[1], 128), nn.ReLU(True), nn.Linear(128, 10)
            ),
        ),
    )()
)
model.to(memory_format=torch.channels_last)
optimizer = torch.optim.Adam(
    model.parameters(), 3e-3 if workload == "separator" else 1e-3, fused=True
)
data = [tuple(map(torch.from_numpy, batch)) for batch in batches(workload)]
forward, training = torch.compile(loss) if compiled else loss, None


def step(done):
    global training
    if training != (training := active(workload, list(model), done)):
        for name, part in model.items():
            part.requires_grad_(name in training).train(name in training)
    optimizer.zero_grad()
    total = forward(*data[done % len(data)])
    total.backward()
    norms = [
        nn.utils.get_total_norm([p.grad for p in model[name].parameters()]) for name in training
    ]
    if workload == "separator":
        nn.utils.clip_grads_with_norm_(model[training[0]].parameters(), 5.0, norms[0])
    optimizer.step()


measure("torch.compile" if compiled else "torch", workload, step)
