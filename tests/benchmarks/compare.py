#!/usr/bin/env python3
"""Time `thaw train` beside PyTorch, TensorFlow and JAX, in turn, on the same cores.

ENVS holds the Python environments torch, tensorflow and jax; see docs/performance.md.
"""
import argparse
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


@dataclass
class Workload:
    base: str
    steps: int
    goal: float | None = None
    settings: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)


@dataclass
class Timing:
    milliseconds: float
    mebibytes: float


def mlp(first: int, second: int, batch: int, steps: int) -> Workload:
    settings = [f"model.layers.first.units={first}", f"model.layers.second.units={second}",
                f"training.batch_size={batch}"]
    return Workload("mlp", steps, None, settings,
                    {"WIDTHS": f"{first} {second}", "BATCH": str(batch)})


WORKLOADS = {
    "toy": Workload("toy", 200000, 10),
    "mlp": Workload("mlp", 1000, 1.5),
    "cnn": Workload("cnn", 250, 1.5),
    "finetune": Workload("finetune", FINETUNE_EPOCH, 1.5),
    "separator": Workload("separator", 500, 2.5),
    "mlp-wide": mlp(2048, 1024, 256, 100),
    "mlp-odd": mlp(333, 77, 50, 3000),
    "cnn-odd": Workload("cnn", 400, None,
                        ["model.layers.0.channels=21", "model.layers.3.channels=45",
                         "training.batch_size=37"], {"CHANNELS": "21 45", "BATCH": "37"}),
    "resnet18": Workload("resnet18", 20),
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

    def experiment(self, workload: Workload) -> Path:
        if workload.base != "resnet18":
            return HERE / "workloads" / f"{workload.base}.toml"
        model, folder = self.scratch / "resnet18.onnx", self.scratch / "resnet18"
        if not folder.exists():
            for command in ([*self.python("torch", "resnet_with_torch.py"), str(model)],
                            [self.options.thaw, "import", str(model), "--to", str(folder)]):
                subprocess.run(command, check=True, capture_output=True,
                               env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"})
        return folder / "experiment.toml"

    def thaw(self, workload: Workload, steps: int, *settings: str) -> Timing:
        """The median of three runs."""
        command = [self.options.thaw, "train", str(self.experiment(workload)), f"--steps={steps}"]
        if workload.base == "resnet18":
            settings = (*settings, "training.batch_size=32")
        command += [f"--set={setting}" for setting in (*workload.settings, *settings)]
        variables = {"THAW_KERNELS": "avx2"} if self.options.avx2 else {}
        timings = []
        for _ in range(3):
            with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
                timing = timed([*command, f"--out={folder}/run"], r"at (\S+) ms a step", variables)
            timings.append(timing or sys.exit(1))
        return Timing(statistics.median(one.milliseconds for one in timings),
                      max(one.mebibytes for one in timings))

    def peers(self, workload: Workload) -> dict[str, Timing]:
        timings = {}
        for name in self.options.peers:
            environment, script, *mode = PEERS[name]
            if workload.base != "resnet18":
                command = [*self.python(environment, script), workload.base, *mode]
            elif environment == "torch":
                command = [*self.python(environment, "resnet_with_torch.py"), *mode]
            else:
                continue
            variables = workload.variables | (PEERS_ON_AVX2 if self.options.avx2 else {})
            if timing := timed(command, r"ms_per_step=(\S+)", variables):
                timings[name] = timing
        return timings

    def report(self, name: str) -> None:
        workload = WORKLOADS[name]
        peers = self.peers(workload)
        ours = self.thaw(workload, workload.steps)
        if name != "finetune":
            print_row(name, ours, peers, workload.goal)
            return
        # The cache's memory is counted apart, from a run without it.
        lean = self.thaw(workload, 50, "training.cache_mib=0").mebibytes
        longer = self.thaw(workload, 5 * workload.steps)
        later = (5 * longer.milliseconds - ours.milliseconds) / 4
        print_row("finetune, first epoch", Timing(ours.milliseconds, lean), peers, workload.goal)
        print_row(f"finetune, later epochs (cache {longer.mebibytes - lean:.0f} MiB)",
                  Timing(later, lean), peers, 5)


def print_row(name: str, ours: Timing, peers: dict[str, Timing], goal: float | None) -> None:
    if not peers:
        print(f"| {name} | {ours.milliseconds:.3g} | | | | {ours.mebibytes:.0f} | |", flush=True)
        return
    ratio = min(peer.milliseconds for peer in peers.values()) / ours.milliseconds
    leanest = min(peer.mebibytes for peer in peers.values())
    times = ", ".join(f"{peer} {timing.milliseconds:.3g}" for peer, timing in
                      sorted(peers.items(), key=lambda entry: entry[1].milliseconds))
    verdict = f"{goal}x, {'met' if ratio >= goal else 'MISSED'}" if goal else ""
    print(f"| {name} | {ours.milliseconds:.3g} | {times} | {ratio:.2f}x | {verdict} | "
          f"{ours.mebibytes:.0f} | {ours.mebibytes / leanest:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("envs", type=Path, metavar="ENVS")
    parser.add_argument("--thaw", default=str(HERE.parents[1] / "build/thaw"))
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--avx2", action="store_true", help="hold Thaw and the peers to AVX2")
    options = parser.parse_args()
    subprocess.run([options.thaw, "--version"], check=True)
    print("| Workload | Thaw, ms a step | Peers, ms a step | Ratio to the fastest | Goal | "
          "Thaw's peak, MiB | Share of the leanest peer's |\n|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only:
            Bench(options, Path(scratch)).report(name)


if __name__ == "__main__":
    main()
