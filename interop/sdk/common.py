"""What the peers of both SDK generations share.

Every agent in this suite, in Python or Rust, follows the `script` in a message's metadata:

    ask     asks for input
    reply   answers with a message and makes no task
    chunks  streams one artifact in CHUNKS pieces
    (none)  WORKING, one artifact that repeats the parts, COMPLETED
"""

import json
import socket
import traceback
from collections.abc import Awaitable, Callable
from typing import Any

import uvicorn
from starlette.types import ASGIApp

CHUNKS = 200


def listen() -> tuple[socket.socket, str]:
    """A free loopback port that already takes connections, and its URL."""
    listener = socket.create_server(("127.0.0.1", 0))
    return listener, f"http://127.0.0.1:{listener.getsockname()[1]}"


async def serve(app: ASGIApp, listener: socket.socket, url: str) -> None:
    """Prints the URL, which the runner waits for, and serves until killed."""
    print(url, flush=True)
    await uvicorn.Server(uvicorn.Config(app, log_level="warning")).serve([listener])


async def report(case: str, check: Callable[[], Awaitable[None]]) -> None:
    """Runs one check and prints its outcome as a line of JSON."""
    failure = None
    try:
        await check()
    except Exception:  # noqa: BLE001 - any failure is the outcome to report
        failure = traceback.format_exc()
    print(json.dumps({"case": case, "failure": failure}), flush=True)


def expect(actual: Any, expected: Any) -> None:
    if actual != expected:
        raise AssertionError(f"expected {expected!r}, got {actual!r}")


async def expect_error[E: Exception](kind: type[E], call: Awaitable[Any]) -> E:
    try:
        result = await call
    except kind as error:
        return error
    raise AssertionError(f"expected {kind.__name__}, got {result!r}")
