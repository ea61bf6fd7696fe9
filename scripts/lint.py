"""The checks behind scripts/lint.

clang-tidy spends nearly all its time in Qt's and the standard library's headers, so each folder's
files are checked together, as one generated translation unit. A folder that passed is not checked
again until it, a header of the project that it includes, or the settings change.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "thaw" / "lint"
TIDY = "clang-tidy-19"
INCLUDE = re.compile(r'^\s*#\s*include "([^"]+)"', re.MULTILINE)
# Each test, benchmark and fuzzer defines one of these.
ENTRY_POINTS = ("main", "LLVMFuzzerTestOneInput", "LLVMFuzzerInitialize")


def files_below(folder: Path) -> list[Path]:
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders
                      if name == ".ci" or not name.startswith((".", "build", "__pycache__"))]
        found += [Path(parent, name) for name in names]
    return found


def is_shell(file: Path) -> bool:
    if file.suffix:
        return file.suffix in (".sh", ".bash")
    with file.open("rb") as stream:
        return re.match(rb"#!.*\b(ba)?sh\b", stream.readline(80)) is not None


def passes(title: str, command: list[str], files: list[Path]) -> bool:
    if not files:
        return True
    start = time.monotonic()
    result = subprocess.run([*command, *map(str, files)], cwd=ROOT, text=True, check=False,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if result.returncode == 0:
        print(f"ok      {title} ({time.monotonic() - start:.0f} s)", flush=True)
    else:
        print(f"FAILED  {title}\n{result.stdout}", flush=True)
    return result.returncode == 0


def mypy_units(files: list[Path]) -> dict[Path, list[Path]]:
    """The package as a whole, and other folders one by one. The package's tests have no types."""
    package = ROOT / "app" / "python"
    units: dict[Path, list[Path]] = {}
    for file in files:
        if not file.is_relative_to(ROOT / "tests" / "python"):
            folder = package if file.is_relative_to(package) else file.parent
            units.setdefault(folder, []).append(file)
    return units


@cache
def compile_commands() -> list[tuple[Path, list[str]]]:
    entries = json.loads((ROOT / "build" / "compile_commands.json").read_text())
    commands = []
    for entry in entries:
        file = Path(entry["file"])
        # CMake compiles several sources through one file that includes them.
        sources = INCLUDE.findall(file.read_text()) if file.parent.name == "Unity" else [file]
        commands += [(Path(source), shlex.split(entry["command"])) for source in sources]
    return commands


def compiler_flags(folder: Path) -> list[str]:
    """Every library's include path, and the definitions and instruction set of the folder."""
    paths = {f"-I{ROOT}", f"-I{ROOT}/core/api"}
    own: dict[Path, list[str]] = {}
    for file, words in compile_commands():
        paths |= {f"-isystem{path}" for flag, path in zip(words, words[1:]) if flag == "-isystem"}
        if file.parent == folder:
            # A file that is built once an instruction set is checked in its first build.
            own.setdefault(file, [word for word in words if word.startswith(("-D", "-m"))])
    if not own and ROOT / "tests" in folder.parents:
        own[folder] = ["-DQT_CORE_LIB", "-DQT_GUI_LIB", "-DQT_WIDGETS_LIB"]
    by_name = {word.split("=")[0]: word for words in own.values() for word in words}
    return ["-std=c++20", "-fPIC", "-w", *sorted(paths), *sorted(by_name.values())]


def with_includes(files: list[Path]) -> list[Path]:
    seen = set(files)
    waiting = list(files)
    while waiting:
        file = waiting.pop()
        for name in INCLUDE.findall(file.read_text()):
            for header in (ROOT / name, file.parent / name):
                if header not in seen and header.is_file():
                    seen.add(header)
                    waiting.append(header)
    return sorted(seen)


@cache
def tidy_version() -> str:
    output = subprocess.run([TIDY, "--version"], capture_output=True, text=True, check=True).stdout
    return output.strip().splitlines()[0]


def fingerprint(files: list[Path], flags: list[str]) -> str:
    digest = hashlib.sha256((tidy_version() + " ".join(flags)).replace(str(ROOT), "").encode())
    for file in [ROOT / ".clang-tidy", Path(__file__).resolve(), *with_includes(files)]:
        digest.update(str(file).replace(str(ROOT), "").encode() + file.read_bytes())
    return digest.hexdigest()


def write_unit(files: list[Path], scratch: Path) -> Path:
    lines = []
    for number, file in enumerate(files):
        text = file.read_text()
        if file.suffix == ".cpp":
            lines += [f"#define {name} entry{number}{name.title()}" for name in ENTRY_POINTS]
            lines += [f'#include "{file}"', *(f"#undef {name}" for name in ENTRY_POINTS)]
        elif "#pragma once" in text:
            lines.append(f'#include "{file}"')
        # What moc writes is not ours to check, and nothing is linked.
        for name in INCLUDE.findall(text):
            if name.endswith(".moc") or name.startswith("moc_"):
                (scratch / name).touch()
    unit = scratch / "unit.cpp"
    unit.write_text("\n".join(lines) + "\n")
    return unit


def tidy(folder: Path, files: list[Path]) -> bool:
    title = f"clang-tidy {folder.relative_to(ROOT)}"
    flags = compiler_flags(folder)
    stamp = CACHE / fingerprint(files, flags)
    if stamp.exists():
        print(f"ok      {title} (unchanged)", flush=True)
        return True
    own_files = re.sub(r"[][.+*?^$(){}|\\]", r"\\\g<0>", str(folder)) + "/[^/]*$"
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "compile_flags.txt").write_text("\n".join([*flags, f"-I{scratch}"]))
        command = [TIDY, "--quiet", f"--config-file={ROOT / '.clang-tidy'}",
                   f"--header-filter={own_files}"]
        if not passes(title, command, [write_unit(files, scratch)]):
            return False
    CACHE.mkdir(parents=True, exist_ok=True)
    stamp.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/lint")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("folders", nargs="*", type=Path, default=[ROOT])
    arguments = parser.parse_args()
    folders = [folder.resolve() for folder in arguments.folders]
    for folder in folders:
        if not folder.is_dir() or not folder.is_relative_to(ROOT):
            parser.error(f"{folder} is not a folder of this checkout")

    files = sorted({file for folder in folders for file in files_below(folder)})
    cpp = [file for suffix in (".cpp", ".h") for file in files if file.suffix == suffix]
    python = [file for file in files if file.suffix in (".py", ".pyi")]
    results = [
        passes("clang-format", ["clang-format-19", "--dry-run", "--Werror"], cpp),
        passes("shellcheck", ["shellcheck", "--external-sources"], list(filter(is_shell, files))),
        passes("flake8", ["flake8"], python),
    ]
    for folder, typed in mypy_units(python).items():
        results.append(passes(f"mypy {folder.relative_to(ROOT)}",
                              ["mypy", f"--cache-dir={CACHE / 'mypy'}"], typed))
    if arguments.quick:
        return 0 if all(results) else 1

    units: dict[Path, list[Path]] = {}
    for file in cpp:
        units.setdefault(file.parent, []).append(file)
    largest_first = sorted(units, key=lambda folder: -len(units[folder]))
    with ThreadPoolExecutor(arguments.jobs) as pool:
        results += pool.map(lambda folder: tidy(folder, units[folder]), largest_first)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
