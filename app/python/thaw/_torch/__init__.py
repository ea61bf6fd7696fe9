"""Steering of PyTorch models."""

from thaw._torch.adapter import TorchAdapter

__all__ = ["TorchAdapter"]
