#!/usr/bin/env python3
"""A small BERT is thawed from the top down, on as many processes as torchrun starts:

    torchrun --nproc-per-node 2 top_down.py --window

It learns whether most of a sentence's words come from the upper half of the vocabulary. Only its
head trains at first. top_down.toml thaws the rest, or with --by-hand you tick the boxes yourself.
"""

import argparse
import os
from pathlib import Path

import torch
import torch.distributed as dist
from transformers import BertConfig, BertForSequenceClassification

import thaw


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", help="the run's folder")
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--window", action="store_true", help="open the desktop app on the run")
    parser.add_argument("--by-hand", action="store_true", help="follow no schedule")
    options = parser.parse_args()
    schedule = None if options.by_hand else Path(__file__).with_suffix(".toml")

    torch.manual_seed(0)
    model = BertForSequenceClassification(BertConfig(
        vocab_size=64, hidden_size=32, num_hidden_layers=3, num_attention_heads=2,
        intermediate_size=64, max_position_embeddings=9))
    model.bert.embeddings.requires_grad_(False)
    model.bert.encoder.requires_grad_(False)
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], 0.001)
    scheduler = torch.optim.lr_scheduler.LinearLR(optimizer, 0.1, total_iters=20)
    wrapped = model
    if "RANK" in os.environ:
        dist.init_process_group("gloo")
        torch.manual_seed(dist.get_rank())
        wrapped = torch.nn.parallel.DistributedDataParallel(model)

    with thaw.attach(wrapped, optimizer, out=options.out, schedule=schedule, window=options.window,
                     name="BERT from the top down") as run:
        for _ in range(options.steps):
            words = torch.randint(64, (32, 9))
            labels = ((words >= 32).sum(-1) > 4).long()
            optimizer.zero_grad()
            error = wrapped(input_ids=words, labels=labels).loss
            run.loss(error=error).backward()
            optimizer.step()
            scheduler.step()
            if not run.step():
                break

    total = sum(parameter.double().sum().item() for parameter in model.parameters())
    print(f"error {error.item():.4f}, sum of the weights {total!r}; the run is in {run.folder}\n",
          end="")
    if dist.is_initialized():
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
