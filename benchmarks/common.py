"""What the benchmarks share."""

import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def p95_ms(work: Callable[[], object], repeats: int = 20) -> float:
    """The 95th percentile of the time that `work` takes, after one call to warm it."""
    work()
    times = [seconds(work) for _ in range(repeats)]
    return 1000 * statistics.quantiles(times, n=20, method="inclusive")[-1]


def peak_megabytes(pid: int | str | None = "self") -> float:
    """Mapped files included. Unlike `ru_maxrss`, this does not inherit the parent's peak."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return int(dict(line.split(":", 1) for line in lines)["VmHWM"].split()[0]) / 1024


def start_django() -> None:
    """Load the application and create its database. Call before importing any model."""
    import django
    from django.core.management import call_command

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "delicate_web.settings")
    django.setup()
    call_command("migrate", verbosity=0)
