"""A local agent for `a2at serve --agent URL`: one POST in, a stream of events out."""

import json
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

Event = tuple[str, dict[str, str]]


def run(query: str, result: dict[str, str | None] | None) -> Iterator[Event]:
    """Runs for each question, and again with the result of each delegation."""
    if result is not None:
        booking = result.get("workflow_result")
        answer = f"You have {booking}." if booking else "The travel desk cannot help."
        yield "final_answer_chunk", {"content": answer}
    elif "trip" in query:
        yield "think_chunk", {"content": "This is one for the travel desk."}
        yield "delegate", {"agent_key": "travel", "task_description": query}
    else:
        yield "final_answer_chunk", {"content": "Hello. Ask me for a trip."}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for kind, data in run(call["query"], call["cascade_result"]):
            event = json.dumps({"type": kind, "data": data})
            self.wfile.write(f"data: {event}\n\n".encode())


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(f"http://127.0.0.1:{server.server_port}/", flush=True)
    server.serve_forever()
