#!/usr/bin/env python3
"""A small language model is fine-tuned with LoRA, and its norms are thawed when that levels off:

    adapters.py --window

The model is first taught to count upwards, which stands in for a pretrained one. Its adapters then
learn to count in threes. adapters.toml thaws the norms, or with --by-hand you tick the boxes
yourself. In the end the adapter is saved and loaded as PEFT always does it, without Thaw.
"""

import argparse
import copy
import tempfile
from pathlib import Path

import peft
import torch
from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainingArguments

import thaw.transformers

WORDS = 48


def counting(stride: int, count: int) -> list[dict[str, torch.Tensor]]:
    rows = (torch.randint(WORDS, (count, 1)) + stride * torch.arange(12)) % WORDS
    return [{"input_ids": row, "labels": row} for row in rows]


def loss_of(model: torch.nn.Module, examples: list[dict[str, torch.Tensor]]) -> torch.Tensor:
    rows = torch.stack([each["input_ids"] for each in examples]).to(model.device)
    return model(input_ids=rows, labels=rows).loss


def pretrained() -> LlamaForCausalLM:
    model = LlamaForCausalLM(LlamaConfig(
        vocab_size=WORDS, hidden_size=32, intermediate_size=64, num_hidden_layers=4,
        num_attention_heads=4, use_cache=False))
    optimizer = torch.optim.AdamW(model.parameters(), 0.003)
    for _ in range(40):
        optimizer.zero_grad()
        loss_of(model, counting(1, 16)).backward()
        optimizer.step()
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", help="the run's folder")
    parser.add_argument("--adapter", help="the folder in which to save the adapter")
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--window", action="store_true", help="open the desktop app on the run")
    parser.add_argument("--by-hand", action="store_true", help="follow no schedule")
    options = parser.parse_args()
    schedule = None if options.by_hand else Path(__file__).with_suffix(".toml")

    torch.manual_seed(0)
    base, held_out = pretrained(), counting(3, 32)
    model = peft.get_peft_model(copy.deepcopy(base), peft.LoraConfig(
        r=2, target_modules=["q_proj", "v_proj"], task_type="CAUSAL_LM"))
    steer = thaw.transformers.Steer(out=options.out, schedule=schedule, window=options.window,
                                    name="Adapters, and then norms")
    with tempfile.TemporaryDirectory() as scratch:
        settings = TrainingArguments(
            scratch, max_steps=options.steps, learning_rate=0.01, lr_scheduler_type="constant",
            eval_strategy="steps", eval_steps=20, per_device_eval_batch_size=32, save_strategy="no",
            report_to="none", dataloader_pin_memory=False)
        Trainer(model, settings, train_dataset=counting(3, 2048), eval_dataset=held_out,
                callbacks=[steer]).train()
        model.save_pretrained(options.adapter or scratch)
        loaded = peft.PeftModel.from_pretrained(base.to(model.device), options.adapter or scratch)
    with torch.no_grad():
        print(f"loss {loss_of(model.eval(), held_out):.6f} as trained, "
              f"{loss_of(loaded, held_out):.6f} as loaded; the run is in {steer.run.folder}")


if __name__ == "__main__":
    main()
