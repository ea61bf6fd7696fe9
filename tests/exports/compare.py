"""Usage: compare.py THAW FOLDER [PATTERN]

Imports each export that export_torch.py and export_keras.py left in FOLDER, and checks that
- `thaw predict` gives the source's output to 1e-4, on a batch of another size;
- `thaw check` finds nothing, and the experiment trains as it is;
- an export that keeps the names comes back as the source's state_dict, and any other is warned of.
"""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

TOLERANCE = 1e-4


class Mismatch(Exception):
    pass


def run(*command: str | Path) -> str:
    result = subprocess.run(command, text=True, check=False, stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT)
    if result.returncode != 0:
        raise Mismatch(f"{command[1]} ended with status {result.returncode}: {result.stdout}")
    return result.stdout


def differences(source: Path, ours: Path) -> list[str]:
    """What a strict load_state_dict would refuse or would change."""
    expected = {name: tensor for name, tensor in load_file(source).items()
                if not name.endswith("num_batches_tracked")}
    found = load_file(ours)
    return sorted(expected.keys() ^ found.keys()) + [
        name for name in expected.keys() & found.keys()
        if not np.array_equal(expected[name], found[name])]


def compare(thaw: Path, export: Path) -> str:
    model, way = export.stem.split(".")
    work = export.with_suffix("")
    shutil.rmtree(work, ignore_errors=True)
    said = run(thaw, "import", export, "--to", work)
    if "The export itself is wrong" in said:
        return "not compared: the exporter's optimizer has mixed up biases"
    experiment = work / "experiment.toml"
    document = tomllib.loads(experiment.read_text())
    field = next(iter(document["data"]["train"]))
    run(thaw, "predict", experiment, "--input", f"{field}={export.parent / model}.input.npy",
        "--to", work / "output.npy")
    expected, found = np.load(export.parent / f"{model}.output.npy"), np.load(work / "output.npy")
    if expected.shape != found.shape:
        raise Mismatch(f"expected the shape {expected.shape}, found {found.shape}")
    error = np.abs(expected - found).max()
    if not error <= TOLERANCE:
        raise Mismatch(f"the outputs differ by {error:.2g}")

    run(thaw, "check", experiment)
    run(thaw, "train", experiment, "--out", work / "run", "--steps", "2", "--threads", "1")
    if not model.startswith("keras"):
        run(thaw, "export", work / "run", "--step", "0", "--to", work / "back.safetensors")
        wrong = differences(export.parent / f"{model}.safetensors", work / "back.safetensors")
        if wrong and ("kept" in way or "export again" not in said):
            raise Mismatch(f"the state_dict differs in {wrong}")
        if "kept" in way and "export again" in said:
            raise Mismatch(said)
    shutil.rmtree(work / "run")
    return f"{error:8.1e} {len(document['model']['layers']):4} layers"


def main() -> int:
    thaw, folder = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    failures = 0
    for export in sorted(folder.glob(f"{sys.argv[3] if len(sys.argv) > 3 else '*'}.onnx")):
        try:
            verdict = compare(thaw, export)
        except Mismatch as mismatch:
            verdict = f"FAILED: {mismatch}".strip()
            failures += 1
        print(f"{export.stem:32}{verdict}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
