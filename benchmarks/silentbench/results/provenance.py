"""Where a result was made, without saying by whom."""

import os
import platform
import re
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path, PureWindowsPath
from typing import Any

ABSOLUTE = r"~?/|[A-Za-z]:[\\/]|\\\\"
LIBRARIES = (
    *("silentbench", "numpy", "scipy", "jiwer", "opencc", "cn2an", "pystoi", "pesq"),
    *("torch", "transformers", "numba", "av", "soundfile", "soxr"),
)


@cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def hardware() -> dict[str, Any]:
    found = {"os": platform.system(), "processor": _processor(), "cores": os.cpu_count()}
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        found["gpu"] = torch.cuda.get_device_name()
    return found


def without_paths(value: Any) -> Any:
    """A copy of settings in which each absolute path is cut to its last name."""
    if isinstance(value, dict):
        return {without_paths(key): without_paths(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_paths(item) for item in value]
    if isinstance(value, int | float | None):
        return value
    if re.match(ABSOLUTE, text := str(value)):
        return f".../{PureWindowsPath(text).name}"
    # Within a text, such as --model=/home/me/a.bin, a space is taken to end the path.
    inner = rf"""(?<=[\s="',])(?:{ABSOLUTE})[^\s"',]+"""
    return re.sub(inner, lambda path: f".../{PureWindowsPath(path[0]).name}", text)


def _processor() -> str:
    with suppress(OSError):
        if match := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return match[1]
    return platform.processor() or platform.machine()
