"""Validation in a process of its own, with a time limit.

libxml2 may take hours over a schema, and neither returns to Python nor heeds a signal meanwhile.
"""

import faulthandler
import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import IO, Any, Self

import msgspec

from annotations.formats.core.records import FormatError
from annotations.formats.tei import schema
from annotations.formats.tei.schema import SchemaError

SECONDS = 120
"""For compiling a schema, and for checking one file."""

Errors = tuple[list[SchemaError], list[SchemaError]]


class TooSlow(FormatError):
    """The time limit was reached."""


def _send(pipe: IO[bytes], message: object) -> None:
    data = msgspec.msgpack.encode(message)
    pipe.write(len(data).to_bytes(8) + data)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> Any:
    """None once the other side has ended."""
    data = pipe.read(int.from_bytes(pipe.read(8)))
    return msgspec.msgpack.decode(data) if data else None


class Validator:
    """Entering it compiles the schema. `waiting` is called each second meanwhile."""

    def __init__(
        self,
        content: bytes,
        name: str,
        waiting: Callable[[], object] = lambda: None,
        seconds: float = 0,
    ) -> None:
        self.content, self.name, self.waiting = content, name, waiting
        self.seconds = seconds or SECONDS

    def __enter__(self) -> Self:
        command = [sys.executable, "-P", "-m", __name__, str(self.seconds)]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        )
        self._reader = ThreadPoolExecutor(1)
        try:
            self._ask(
                self.name,
                [self.content, self.name],
                "compiling this schema",
                "no file was checked against it",
            )
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._reader.shutdown()
        self._process.communicate()

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def errors(self, before: bytes | None, after: bytes, path: str) -> Errors:
        """The errors that an exported file introduces, and those of its source."""
        found = self._ask(
            path,
            [before, after, path],
            "checking this file",
            "it and the later ones were not checked",
        )
        introduced, inherited = ([SchemaError(**error) for error in errors] for errors in found)
        return introduced, inherited

    def _ask(self, path: str, message: object, work: str, outcome: str) -> Any:
        assert self._process.stdin and self._process.stdout
        _send(self._process.stdin, message)
        pending = self._reader.submit(_receive, self._process.stdout)
        while wait([pending], 1).not_done:
            self.waiting()
        if (reply := pending.result()) is None:
            self._process.wait()
            raise TooSlow(path, f"{work} took more than {self.seconds:g} seconds, so {outcome}.")
        if reply["error"]:
            raise FormatError(*reply["error"])
        return reply["result"]


def _serve(seconds: float) -> None:
    """The first request is a schema, and each further one a file."""
    rules = None
    with Path(os.devnull).open("w") as nowhere:
        while request := _receive(sys.stdin.buffer):
            # This watchdog needs no Python to run, so it works even if the parent has been killed.
            faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
            reply: dict[str, object] = {"error": None, "result": None}
            try:
                if rules is None:
                    rules = schema.load_schema(*request)
                elif request[0] is None:
                    reply["result"] = schema.schema_errors(rules, *request[1:]), []
                else:
                    reply["result"] = schema.compare_errors(rules, *request)
            except FormatError as error:
                reply["error"] = error.args
            faulthandler.cancel_dump_traceback_later()
            _send(sys.stdout.buffer, reply)


if __name__ == "__main__":
    _serve(float(sys.argv[1]))
