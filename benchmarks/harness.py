"""What the benchmarks share: running the command as a user does, and naming the machine."""

import argparse
import json
import os
import platform
import subprocess
import sys
from pathlib import Path

from retriever.runtime.cores import usable_cores

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each start would compile whatever was installed uncompiled.

RETRIEVER = [sys.executable, "-m", "retriever"]


def parser(description: str, *, data: bool = True) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    if data:
        options.add_argument("--data", type=Path, required=True, help="the folder that docs/benchmarks.md describes")
    return options


def retriever(*arguments: object) -> str:
    return subprocess.run(
        [*RETRIEVER, *map(str, arguments)], check=True, stdout=subprocess.PIPE, encoding="utf-8"
    ).stdout


def evaluate(index: Path, file: Path, *options: object) -> dict:
    return json.loads(retriever("evaluate", "--index", index, file, "--json", *options))


def python_with(packages: list[str], home: Path) -> Path:
    """That of a virtual environment with these packages, which is made on first use."""
    python = home / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not (home / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
        (home / "ready").touch()
    return python


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    name = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.processor())
    return f"{name}, {usable_cores()} cores, {platform.system()}, Python {platform.python_version()}"
