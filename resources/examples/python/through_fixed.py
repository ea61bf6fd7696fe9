#!/usr/bin/env python3
"""A learns from B's loss, through a B that this loss never changes.

B learns to classify points. A gets the points scrambled, and must undo that so well that B still
classifies them. With --argmax between the two, no gradient reaches A, and Thaw names the place.
"""

import argparse
from collections import OrderedDict

import torch
from torch import nn

import thaw


class Choice(nn.Module):
    def forward(self, scores: torch.Tensor) -> torch.Tensor:
        return nn.functional.one_hot(scores.argmax(-1), scores.shape[-1]).float()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", help="the run's folder")
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--window", action="store_true", help="open the desktop app on the run")
    parser.add_argument("--argmax", action="store_true", help="put an argmax between A and B")
    options = parser.parse_args()

    torch.manual_seed(0)
    model = nn.Sequential(OrderedDict(
        A=nn.Sequential(nn.Linear(4, 32), nn.Tanh(), nn.Linear(32, 4)),
        between=Choice() if options.argmax else nn.Identity(),
        B=nn.Sequential(nn.Linear(4, 32), nn.Tanh(), nn.Linear(32, 4))))
    optimizers = {"teach_B": torch.optim.Adam(model.B.parameters(), 0.01),
                  "teach_A": torch.optim.Adam(model.A.parameters(), 0.01)}
    scramble = torch.linalg.qr(torch.randn(4, 4)).Q

    with thaw.attach(model, optimizers, out=options.out, window=options.window,
                     name="A through a fixed B") as run:
        for _ in range(options.steps):
            points = torch.randn(64, 4)
            classes = points.argmax(-1)

            optimizers["teach_B"].zero_grad()
            clean = nn.functional.cross_entropy(model.B(points), classes)
            run.loss(clean=clean).backward()
            optimizers["teach_B"].step()

            optimizers["teach_A"].zero_grad()
            through = nn.functional.cross_entropy(model(points @ scramble), classes)
            run.loss(through=through).backward()
            optimizers["teach_A"].step()

            if not run.step():
                break
    print(f"clean {clean.item():.4f}, through {through.item():.4f}; the run is in {run.folder}")


if __name__ == "__main__":
    main()
