"""Steering of PyTorch models."""

import torch

from thaw._adapter import require

require("torch", torch.__version__)

from thaw._torch.adapter import TorchAdapter  # noqa: E402
from thaw._torch.tree import unwrapped  # noqa: E402

__all__ = ["TorchAdapter", "unwrapped"]
