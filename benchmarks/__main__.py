"""Run benchmarks, each in a process and a home of its own, and print their figures."""

import argparse
import importlib
import multiprocessing
import os
import pkgutil
import sys
import tempfile
from pathlib import Path

SUPPORT = {"__main__", "common", "support"}


def measure(name: str, scale: int) -> None:
    with tempfile.TemporaryDirectory(prefix="delicate-benchmark-") as home:
        os.environ["DELICATE_HOME"] = home
        figures = importlib.import_module(f"benchmarks.{name}").run(scale)
    print(f"\n{name}, scale {scale}")
    for figure, value in figures.items():
        print(f"  {figure}: {round(value, 3) if isinstance(value, float) else value}", flush=True)


def main() -> None:
    known = sorted({m.name for m in pkgutil.iter_modules([str(Path(__file__).parent)])} - SUPPORT)
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(known)}")
    parser.add_argument("--scale", type=int, nargs="+", default=[1], help="for example: 1 10")
    options = parser.parse_args()
    failed = []
    for name in options.names or known:
        for scale in options.scale:
            process = multiprocessing.Process(target=measure, args=(name, scale))
            process.start()
            process.join()
            if process.exitcode:
                failed.append(name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
