"""The `bench` command: parse, call the library, print."""

import io
import os
import signal
import sys

from silentbench.errors import BenchError
lazy from silentbench.cli.commands import app


def main() -> None:
    # torch's threads would spin for milliseconds as they wait, on cores that another run needs.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    if isinstance(sys.stdout, io.TextIOWrapper):  # JSON is UTF-8, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    for name in ("SIGTERM", "SIGHUP"):  # As Ctrl-C does, these end a system's program too.
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        app(prog_name="bench")
    except BenchError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename2 or error.filename}: " if error.filename else ""
        print(f"Error: {place}{error.strerror or error}.", file=sys.stderr)
        sys.exit(2)
