#!/usr/bin/env python3
"""Time `thaw train` beside PyTorch, TensorFlow and JAX, in turn, on the same cores.

ENVS holds the Python environments torch, tensorflow and jax; see docs/performance.md.
"""
import argparse
import itertools
import os
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
PEERS = {
    "torch": ["torch", "with_torch.py"],
    "torch.compile": ["torch", "with_torch.py", "compile"],
    "tensorflow": ["tensorflow", "with_tensorflow.py"],
    "tensorflow+xla": ["tensorflow", "with_tensorflow.py", "xla"],
    "jax": ["jax", "with_jax.py"],
}
PEERS_ON_AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}
FINETUNE_EPOCH = 60000 // 64 + 1
FINETUNE_EPOCHS = 8
NEAR = 1.3


@dataclass
class Workload:
    base: str
    steps: int
    settings: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)


@dataclass
class Timing:
    milliseconds: float
    mebibytes: float
    cached: float = 0


def mlp(first: int, second: int, batch: int, steps: int) -> Workload:
    settings = [f"model.layers.first.units={first}", f"model.layers.second.units={second}",
                f"training.batch_size={batch}"]
    return Workload("mlp", steps, settings,
                    {"WIDTHS": f"{first} {second}", "BATCH": str(batch)})


WORKLOADS = {
    "toy": Workload("toy", 200000),
    "mlp": Workload("mlp", 1000),
    "cnn": Workload("cnn", 250),
    "finetune": Workload("finetune", FINETUNE_EPOCH),
    "separator": Workload("separator", 500),
    "mlp-wide": mlp(2048, 1024, 256, 100),
    "mlp-odd": mlp(333, 77, 50, 3000),
    "cnn-odd": Workload("cnn", 400,
                        ["model.layers.0.channels=21", "model.layers.3.channels=45",
                         "training.batch_size=37"], {"CHANNELS": "21 45", "BATCH": "37"}),
}


def timed(command: list[str], pattern: str, variables: dict[str, str]) -> Timing | None:
    """Run a command; return the milliseconds a step that it prints, and its peak memory."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          env=os.environ | variables | {"PYTHONDONTWRITEBYTECODE": "1"}) as process:
        assert process.stdout
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    found = re.search(pattern, output)
    if not found:
        print(f"{' '.join(command)} failed: {output[-300:]}", file=sys.stderr)
        return None
    return Timing(float(found[1]), usage.ru_maxrss / 1024)


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path):
        self.options, self.scratch = options, scratch

    def python(self, environment: str, script: str) -> list[str]:
        return [str(self.options.envs / environment / "bin/python"), str(HERE / "peers" / script)]

    def thaw(self, workload: Workload, steps: int, *settings: str) -> Timing:
        experiment = HERE / "workloads" / f"{workload.base}.toml"
        command = [self.options.thaw, "train", str(experiment), f"--steps={steps}"]
        command += [f"--set={setting}" for setting in (*workload.settings, *settings)]
        variables = {"THAW_KERNELS": "avx2"} if self.options.avx2 else {}
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            timing = timed([*command, f"--out={folder}/run"], r"at (\S+) ms a step", variables)
        return timing or sys.exit(1)

    def rows(self, name: str) -> dict[str, Timing]:
        """Thaw's side of the workload's rows in the table."""
        workload = WORKLOADS[name]
        ours = self.thaw(workload, workload.steps)
        if name != "finetune":
            return {name: ours}
        # The cache's memory is counted apart, from a run without it.
        lean = self.thaw(workload, 50, "training.cache_mib=0").mebibytes
        longer = self.thaw(workload, FINETUNE_EPOCHS * workload.steps)
        later = (FINETUNE_EPOCHS * longer.milliseconds - ours.milliseconds) / (FINETUNE_EPOCHS - 1)
        return {"finetune, first epoch": Timing(ours.milliseconds, lean),
                "finetune, later epochs": Timing(later, lean, longer.mebibytes - lean)}

    def peers(self, workload: Workload, names: list[str]) -> dict[str, Timing]:
        timings = {}
        for name in names:
            environment, script, *mode = PEERS[name]
            command = [*self.python(environment, script), workload.base, *mode]
            variables = workload.variables | (PEERS_ON_AVX2 if self.options.avx2 else {})
            if timing := timed(command, r"ms_per_step=(\S+)", variables):
                timings[name] = timing
        return timings

    def report(self, name: str) -> None:
        """Every peer runs once. Those near the fastest then take turns with Thaw, so that a
        machine whose speed drifts treats both sides alike."""
        workload = WORKLOADS[name]
        peers = self.peers(workload, self.options.peers)
        fastest = min((peer.milliseconds for peer in peers.values()), default=0)
        rivals = [peer for peer in peers if peers[peer].milliseconds < NEAR * fastest]
        rounds = [(self.rows(name), self.peers(workload, rivals))
                  for _ in range(self.options.rounds)]
        for row in rounds[0][0]:
            print_row(row, [ours[row] for ours, _ in rounds],
                      {peer: [theirs[peer] for _, theirs in rounds] if peer in rivals else [timing]
                       for peer, timing in peers.items()})


def median_time(timings: list[Timing]) -> float:
    return statistics.median(timing.milliseconds for timing in timings)


def print_row(name: str, ours: list[Timing], peers: dict[str, list[Timing]]) -> None:
    peak = max(timing.mebibytes for timing in ours)
    cache = f", and {ours[0].cached:.0f} of cache" if ours[0].cached else ""
    cells = [name, f"{median_time(ours):.3g}", "", "", f"{peak:.0f}{cache}", ""]
    if peers:
        ranked = sorted(peers, key=lambda peer: median_time(peers[peer]))
        ratio = median_time(peers[ranked[0]]) / median_time(ours)
        each = [theirs.milliseconds / own.milliseconds
                for theirs, own in zip(itertools.cycle(peers[ranked[0]]), ours)]
        leanest = min(timing.mebibytes for timings in peers.values() for timing in timings)
        cells[2] = ", ".join(f"{peer} {median_time(peers[peer]):.3g}" for peer in ranked)
        cells[3] = f"{ratio:.2f}x ({min(each):.2f} to {max(each):.2f})"
        cells[5] = f"{peak / leanest:.2f}"
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("envs", type=Path, metavar="ENVS")
    parser.add_argument("--thaw", default=str(HERE.parents[1] / "build/thaw"))
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--avx2", action="store_true", help="hold Thaw and the peers to AVX2")
    parser.add_argument("--rounds", type=int, default=5, help="turns of Thaw and its rivals")
    options = parser.parse_args()
    subprocess.run([options.thaw, "--version"], check=True)
    print("| Workload | Thaw, ms a step | Peers, ms a step | Ratio to the fastest | "
          "Thaw's peak, MiB | Share of the leanest peer's |\n|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only:
            Bench(options, Path(scratch)).report(name)


if __name__ == "__main__":
    main()
