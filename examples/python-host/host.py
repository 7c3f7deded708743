"""A workflow host in Python, for `a2at run --callbacks`. It needs only the standard library.

Usage: python host.py [PORT]. The first line of output is its URL.
"""

import hmac
import json
import os
import sys
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

LOSS_LIMIT_DB = 3.0
MAX_REQUEST_BYTES = 16 << 20


class BusinessFailure(Exception):
    """Fails a task or an edge with a code of the host's own."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def on_task(request: Json) -> Json:
    """Says what to send to an agent. The engine does the sending."""
    intent = request["workflowInput"]["runtimeIntent"]
    if not intent:
        raise BusinessFailure("complaint.missing", "give the complaint with --intent")
    return {
        "parts": [
            {"text": f"{request['instruction']}: {intent}"},
            {"data": {"findings": upstream_outputs(request)}},
        ]
    }


def on_self_task(request: Json) -> Json:
    """Does a local task: picks the worst of the readings."""
    readings = [found for found in upstream_outputs(request) if isinstance(found, dict)]
    if not readings:
        return {"success": False, "errorCode": "readings.missing", "error": "no agent measured"}
    return {"success": True, "outputs": [max(readings, key=lambda reading: reading["lossDb"])]}


def on_route(request: Json) -> Json:
    """Decides an edge, or leaves a condition that it does not know to a person."""
    if request["condition"] != "the line loses too much light":
        return {"ask": f"Does this hold: {request['condition']}?"}
    loss = request["currentResults"][0]["outputs"][0]["lossDb"]
    return {"allowed": loss > LOSS_LIMIT_DB, "reason": f"the worst loss is {loss} dB"}


def upstream_outputs(request: Json) -> list[Any]:
    steps = request["workflowInput"]["upstreamResults"]
    return [output for step in steps for task in step["taskResults"] for output in task["outputs"]]


CALLBACKS: dict[str, Callable[[Json], Json]] = {
    "onTask": on_task,
    "onSelfTask": on_self_task,
    "onRoute": on_route,
}


def answer(call: Json) -> Json:
    """Returns the `result` or `error` member of the reply to a JSON-RPC call."""
    callback = CALLBACKS.get(call["method"])
    if callback is None:
        return {"error": {"code": -32601, "message": "not implemented"}}
    try:
        return {"result": callback(call["params"])}
    except BusinessFailure as failure:
        return {"error": {"code": -32000, "message": str(failure), "data": {"code": failure.code}}}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        token = os.environ.get("A2AT_CALLBACKS_TOKEN")
        offered = self.headers.get("Authorization", "").encode()
        if token and not hmac.compare_digest(offered, f"Bearer {token}".encode()):
            return self.send_error(HTTPStatus.UNAUTHORIZED)
        length = int(self.headers.get("Content-Length", "0"))
        if not 0 < length <= MAX_REQUEST_BYTES:
            return self.send_error(HTTPStatus.BAD_REQUEST, "the body is empty or too large")
        call = json.loads(self.rfile.read(length))
        body = json.dumps({"jsonrpc": "2.0", "id": call["id"], **answer(call)}).encode()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Server(ThreadingHTTPServer):
    # Parallel steps call at the same moment.
    request_queue_size = 1024


if __name__ == "__main__":
    with Server(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8700), Handler) as server:
        print(f"http://127.0.0.1:{server.server_port}/", flush=True)
        server.serve_forever()
