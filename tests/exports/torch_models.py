"""The PyTorch models whose exports `thaw import` is held against."""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
import torchvision
from torch import Tensor, nn


class Recurrent(nn.Module):
    def __init__(self, kind: str, read: str, tokens: int = 0, **options: Any) -> None:
        super().__init__()
        self.read = read
        self.embed = nn.Embedding(tokens, 5) if tokens else nn.Identity()
        self.rnn = getattr(nn, kind)(5, 6, **options)
        self.head = nn.Linear(12 if self.rnn.bidirectional else 6, 3)

    def forward(self, x: Tensor) -> Tensor:
        x = self.embed(x)
        if not self.rnn.batch_first:
            x = x.transpose(0, 1)
        if self.read == "zeros":
            zeros = torch.zeros(self.rnn.num_layers, x.size(0), 6)
            return self.head(self.rnn(x, (zeros, zeros))[0][:, -1, :])
        sequence, state = self.rnn(x)
        state = state[0] if isinstance(state, tuple) else state
        if not self.rnn.batch_first:
            sequence = sequence.transpose(0, 1)
        if self.read == "state":
            both = self.rnn.bidirectional
            return self.head(torch.cat([state[-2], state[-1]], 1) if both else state[-1])
        return self.head(sequence[:, -1] if self.read == "step" else sequence)


class Encoder(nn.Module):
    def __init__(self, causal: bool, **options: Any) -> None:
        super().__init__()
        self.causal = causal
        self.batch_first = options.get("batch_first", False)
        self.embed = nn.Embedding(20, 8)
        if causal:
            self.position = nn.Parameter(torch.randn(1, 12, 8))
        else:
            self.register_buffer("position", torch.sin(torch.arange(96.0)).reshape(1, 12, 8))
        layer = nn.TransformerEncoderLayer(8, 2, 16, **options)
        self.encoder = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
        self.head = nn.Linear(8, 4)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.embed(tokens) * math.sqrt(8) + self.position[:, :tokens.size(1)]
        if self.causal:
            mask = nn.Transformer.generate_square_subsequent_mask(tokens.size(1))
            return self.head(self.encoder(x, mask=mask, is_causal=True))
        if self.batch_first:
            return self.head(self.encoder(x).mean(1))
        return self.head(self.encoder(x.transpose(0, 1))[0])


class OwnAttention(nn.Module):
    """Attention written out by hand, as in most small language models."""

    def __init__(self) -> None:
        super().__init__()
        self.tokens, self.positions = nn.Embedding(20, 8), nn.Embedding(7, 8)
        self.norm = nn.LayerNorm(8)
        self.qkv, self.project = nn.Linear(8, 24), nn.Linear(8, 8)
        self.head = nn.Linear(8, 20, bias=False)
        self.head.weight = self.tokens.weight
        self.register_buffer("mask", torch.ones(7, 7).tril())

    def forward(self, tokens: Tensor) -> Tensor:
        batch, time = tokens.shape
        x = self.tokens(tokens) + self.positions(torch.arange(time))
        q, k, v = (part.view(batch, time, 2, 4).transpose(1, 2)
                   for part in self.qkv(self.norm(x)).split(8, 2))
        scores = (q @ k.transpose(-2, -1) / 2).masked_fill(self.mask == 0, -math.inf)
        mixed = (scores.softmax(-1) @ v).transpose(1, 2).reshape(batch, time, 8)
        return self.head(x + F.gelu(self.project(mixed), approximate="tanh"))


class Digits(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2d(1, 4, 3), nn.Conv2d(4, 6, 3, padding="same")
        self.fc1, self.fc2 = nn.Linear(54, 8), nn.Linear(8, 8)
        self.out = nn.Linear(8, 10)

    def forward(self, x: Tensor) -> Tensor:
        x = F.max_pool2d(F.relu(self.conv1((x - 0.13) / 0.31)), 2)
        x = F.avg_pool2d(F.silu(self.conv2(x)), 2)
        x = torch.tanh(self.fc1(x.view(x.size(0), -1)))
        return F.log_softmax(self.out(self.fc2(F.elu(self.fc2(x)))), 1)


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down = nn.Sequential(nn.ReflectionPad2d(1), nn.Conv2d(3, 4, 3, 2), nn.GroupNorm(2, 4),
                                  nn.PReLU(4), nn.Conv2d(4, 4, (1, 3), padding=(0, 2), dilation=2),
                                  nn.InstanceNorm2d(4, affine=True), nn.Hardswish())
        self.up = nn.ConvTranspose2d(4, 2, 3, 2, 1, output_padding=1)
        self.out = nn.Conv2d(10, 2, 1)

    def forward(self, x: Tensor) -> Tensor:
        code = self.down(x)
        parts = [self.up(code), F.interpolate(code, scale_factor=2),
                 F.interpolate(code, size=(8, 8), mode="bilinear")]
        return self.out(torch.cat(parts, 1))[:, :, ::2, 1:].sigmoid()


def perceptron() -> nn.Module:
    return nn.Sequential(nn.Flatten(), nn.Linear(12, 8), nn.BatchNorm1d(8), nn.ReLU(),
                         nn.Dropout(0.2), nn.Linear(8, 8, bias=False), nn.LayerNorm(8), nn.GELU(),
                         nn.Linear(8, 8), nn.LeakyReLU(0.2), nn.Linear(8, 3))


def signal() -> nn.Module:
    return nn.Sequential(nn.Conv1d(2, 4, 5, padding=2), nn.BatchNorm1d(4), nn.ReLU(),
                         nn.MaxPool1d(2), nn.Conv1d(4, 4, 4, padding="same"), nn.Softplus(),
                         nn.AdaptiveAvgPool1d(2), nn.AdaptiveMaxPool1d(1), nn.Flatten(),
                         nn.Linear(4, 1))


# By name: the model, the shape of one example, and how many tokens there are if it reads tokens.
MODELS: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...], int]] = {
    "mlp": (perceptron, (3, 4), 0),
    "digits": (Digits, (1, 14, 14), 0),
    "signal": (signal, (2, 16), 0),
    "decoder": (Decoder, (3, 8, 8), 0),
    "lstm": (lambda: Recurrent("LSTM", "zeros", batch_first=True, num_layers=2), (7, 5), 0),
    "bilstm": (lambda: Recurrent("LSTM", "state", 20, batch_first=True, num_layers=2,
                                 bidirectional=True), (7,), 20),
    "gru": (lambda: Recurrent("GRU", "state", batch_first=True), (7, 5), 0),
    "bigru": (lambda: Recurrent("GRU", "sequence", bidirectional=True), (7, 5), 0),
    "rnn": (lambda: Recurrent("RNN", "step", batch_first=True, nonlinearity="relu"), (7, 5), 0),
    "encoder": (lambda: Encoder(False, batch_first=True), (7,), 20),
    "time_first": (lambda: Encoder(False), (7,), 20),
    "causal": (lambda: Encoder(True, batch_first=True, norm_first=True, activation="gelu"),
               (7,), 20),
    "own_attention": (OwnAttention, (7,), 20),
    "resnet18": (torchvision.models.resnet18, (3, 64, 64), 0),
    "mobilenet_v2": (torchvision.models.mobilenet_v2, (3, 64, 64), 0),
}


def examples(name: str, count: int) -> Tensor:
    _, shape, tokens = MODELS[name]
    return torch.randint(tokens, (count, *shape)) if tokens else torch.randn(count, *shape)


def build(name: str) -> nn.Module:
    """The model with statistics and vectors that are neither all zero nor all one.

    The encoders keep theirs, so that they hold equal tensors for the exporters to merge.
    """
    torch.manual_seed(0)
    model = MODELS[name][0]()
    with torch.no_grad():
        if name not in ("encoder", "time_first"):
            for parameter in model.parameters():
                if parameter.dim() == 1:
                    parameter.add_(0.1 * torch.randn_like(parameter))
        norms = [module for module in model.modules() if hasattr(module, "momentum")]
        for norm in norms:
            norm.momentum = 1.0
        model(examples(name, 8))
        for norm in norms:
            norm.momentum = 0.1
    return model.eval()
