#!/usr/bin/env python3
"""Times Thaw's loading of a million rows of 20 columns beside pandas.read_csv.

    read_table.py THAW [--rounds N]      run it with a Python that has pandas

Thaw's time is all of `thaw check`: starting, reading inputs and target, medians, hashes and the
account. That of pandas is the call alone.
"""
import argparse
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

ROWS = 10_000
REPEATS = 100
EXPERIMENT = """format = 1
[data.train]
x = { file = "t.csv" }
y = { file = "t.csv", columns = ["c19"] }
[model]
layers = [{ name = "fit", type = "dense", units = 1, input = "x" }]
[[loss]]
name = "error"
type = "mse"
prediction = "fit"
target = "y"
"""


def tables() -> dict[str, pd.DataFrame]:
    random = np.random.default_rng(0)
    full = pd.DataFrame(random.normal(size=(ROWS, 20)) * 50).add_prefix("c")
    mixed = full.round(2)
    for name in ("c0", "c1", "c2"):
        mixed[name] = random.choice(["north", "south", "east", "west"], ROWS)
    for name in ("c3", "c4", "c5", "c6"):
        mixed[name] = random.integers(0, 1000, ROWS)
    for name in ("c7", "c8"):
        mixed[name] = mixed[name].where(random.random(ROWS) > 0.05)
    mixed["c9"] = pd.to_datetime(random.integers(0, 20_000, ROWS), unit="D")
    return {"17 digits": full, "4 decimals": full.round(4), "text, dates and gaps": mixed}


def seconds(work: Callable[[], object]) -> float:
    """Of the processor, in this process and its children."""
    start = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("thaw")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "t.csv")
        Path(folder, "e.toml").write_text(EXPERIMENT)
        command = [arguments.thaw, "check", f"{folder}/e.toml", "--threads", "1"]
        for name, table in tables().items():
            header, rows = table.to_csv(index=False).split("\n", 1)
            file.write_text(header + "\n" + rows * REPEATS)
            rounds = [(seconds(lambda: subprocess.run(command, check=True, capture_output=True)),
                       seconds(lambda: pd.read_csv(file))) for _ in range(arguments.rounds)]
            thaw, pandas = (statistics.median(times) for times in zip(*rounds))
            print(f"{name}: Thaw {thaw:.2f} s, pandas {pandas:.2f} s, "
                  f"{pandas / thaw:.2f} times as fast", flush=True)


if __name__ == "__main__":
    main()
