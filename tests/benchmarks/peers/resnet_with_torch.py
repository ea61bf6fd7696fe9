"""resnet_with_torch.py [compile | MODEL.onnx]: ResNet-18 at 64 by 64, batch 32; or its export."""
import sys

import torch
import torch.nn.functional as F
from common import measure
from torch import nn
from torchvision.models import resnet18

argument = sys.argv[1] if len(sys.argv) > 1 else ""
model = resnet18(num_classes=10)
images, labels = torch.randn(32, 3, 64, 64), torch.randint(10, (32,))
if argument.endswith(".onnx"):
    torch.onnx.export(
        model.eval(), (images[:2],), argument, dynamo=False, do_constant_folding=False
    )
    sys.exit()

torch.set_flush_denormal(True)
model.to(memory_format=torch.channels_last)
images = images.contiguous(memory_format=torch.channels_last)
optimizer = torch.optim.Adam(model.parameters(), 1e-3, fused=True)
forward = torch.compile(model) if argument else model


def step(done):
    optimizer.zero_grad()
    F.cross_entropy(forward(images), labels).backward()
    nn.utils.get_total_norm([p.grad for p in model.parameters()])
    optimizer.step()


measure("torch.compile" if argument else "torch", "resnet18", step)
