#!/usr/bin/env python3
"""What checkpoints cost beside a large frozen base, and what a freeze saves under gradient
checkpointing. Needs the thaw package beside PyTorch, Transformers and PEFT, and Linux.

Each measurement is a forked process of its own on one thread. Times are those of the processor.
The status is 1 if a limit is passed.
"""

import argparse
import multiprocessing
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import peft
import torch
import transformers

import thaw

MIB = 1 << 20


def counter(file: str, key: str) -> int:
    lines = Path("/proc/self", file).read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(key))


def adapted(dtype: torch.dtype, width: int, rank: int, words: int) -> tuple[Any, Any]:
    """24 blocks. The weights are filled from one random row, as drawing them all takes long."""
    torch.manual_seed(0)
    with torch.device("meta"):
        base = transformers.LlamaForCausalLM(transformers.LlamaConfig(
            vocab_size=words, hidden_size=width, intermediate_size=width * 11 // 4,
            num_hidden_layers=24, num_attention_heads=width // 64, use_cache=False)).to(dtype)
    base.to_empty(device="cpu")
    base.model.rotary_emb = type(base.model.rotary_emb)(base.config)
    for parameter in base.parameters():
        parameter.data.copy_(torch.randn(parameter.shape[-1]) * 0.02 if parameter.ndim > 1 else 1)
    model = peft.get_peft_model(base, peft.LoraConfig(r=rank, target_modules=["q_proj", "v_proj"]))
    return model, torch.optim.AdamW([each for each in model.parameters() if each.requires_grad])


def take_step(model: Any, optimizer: Any, run: thaw.Run | None, words: torch.Tensor) -> float:
    start = time.process_time()
    optimizer.zero_grad()
    loss = model.train()(input_ids=words, labels=words).loss
    (run.loss(error=loss) if run else loss).backward()
    optimizer.step()
    if run:
        run.step()
    return time.process_time() - start


def saving(out: Path | None, options: argparse.Namespace) -> dict[str, float]:
    """Without Thaw, the script saves what trains with `torch.save`."""
    model, optimizer = adapted(torch.bfloat16, 1024, 16, 8000)
    trained = {name: each for name, each in model.named_parameters() if each.requires_grad}
    start = time.process_time()
    run = None if out is None else thaw.attach(model, optimizer, out=out)
    found = {"start": time.process_time() - start, "written": 0.0, "saves": 0.0,
             "parameters": sum(each.numel() for each in model.parameters()),
             "trained": 3 * sum(each.nbytes for each in trained.values())}
    steps = []
    for step in range(options.steps):
        steps.append(take_step(model, optimizer, run, torch.randint(8000, (1, options.tokens))))
        if (step + 1) % options.save_every == 0:
            start, written = time.process_time(), counter("io", "wchar")
            if run:
                run.validation(error=1 / run.steps_done)
                run.save()
            else:
                with tempfile.TemporaryFile() as file:
                    torch.save([trained, optimizer.state_dict()], file)
            found["saves"] += time.process_time() - start
            found["written"] = max(found["written"], counter("io", "wchar") - written)
    start = time.process_time()
    if run:
        run.close()
    return found | {"whole": sum(steps) + found["saves"] + time.process_time() - start,
                    "memory": counter("status", "VmHWM") * 1024}


def freezing(out: Path | None, reentrant: bool) -> dict[str, float]:
    model, optimizer = adapted(torch.float32, 128, 8, 256)
    model.gradient_checkpointing_enable({"use_reentrant": reentrant})
    run = None if out is None else thaw.attach(model, optimizer, out=out)
    if run:
        run.send(f"freeze = {[f'*layers.{block}' for block in range(18)]}")
    else:
        model.base_model.model.model.layers[:18].requires_grad_(False)
    seconds = [take_step(model, optimizer, run, torch.randint(256, (8, 128))) for _ in range(5)]
    return {"step": statistics.median(seconds[1:]), "memory": counter("status", "VmHWM") * 1024}


def both(measure: Callable[..., dict[str, float]], argument: object) -> list[dict[str, float]]:
    """Without Thaw, and with it."""
    found = []
    with tempfile.TemporaryDirectory() as folder:
        for out in None, Path(folder, "run"):
            with multiprocessing.get_context("fork").Pool(1) as pool:
                found.append(pool.apply(measure, (out, argument)))
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["saving", "freezing"])
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--save-every", type=int, default=30)
    parser.add_argument("--tokens", type=int, default=64, help="in a step")
    options = parser.parse_args()
    torch.set_num_threads(1)
    transformers.LlamaForCausalLM  # Imported once, before the forks.
    if options.what == "freezing":
        ratios = []
        for reentrant in False, True:
            plain, steered = both(freezing, reentrant)
            ratios.append(plain["step"] / steered["step"])
            print(f"use_reentrant={reentrant}: a step takes {plain['step'] * 1e3:.0f} ms and with "
                  f"Thaw {steered['step'] * 1e3:.0f} ms, {ratios[-1]:.2f} times as fast (limit 2); "
                  f"peak memory {plain['memory'] / MIB:.0f} and {steered['memory'] / MIB:.0f} MiB")
        return int(min(ratios) < 2)
    plain, steered = both(saving, options)
    size, memory, seconds = (steered["written"] / steered["trained"],
                             steered["memory"] / plain["memory"], steered["whole"] / plain["whole"])
    print(f"{plain['parameters'] / 1e6:.0f} million parameters; attaching, with the one copy of "
          f"the base, takes {steered['start']:.1f} s\n"
          f"a save writes {steered['written'] / MIB:.1f} MiB, {size:.2f} times the trained state "
          "(limit 1.2)\n"
          f"peak memory {plain['memory'] / MIB:.0f} and {steered['memory'] / MIB:.0f} MiB, "
          f"{memory - 1:+.1%} (limit 5%)\n"
          f"the run takes {plain['whole']:.1f} and {steered['whole']:.1f} s, {seconds - 1:+.1%} "
          f"(limit 5%), of which saving {plain['saves']:.2f} and {steered['saves']:.2f} s")
    return int(size > 1.2 or memory > 1.05 or seconds > 1.05)


if __name__ == "__main__":
    sys.exit(main())
