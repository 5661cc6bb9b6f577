"""A stand-in for the three providers, on loopback. It gives the replies that a test scripts."""

import contextlib
import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-0123456789abcdef"
VARIABLES = {
    "gemini": ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"),
    "claude": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_KEY"),
}
OTHER_KEYS = ("GOOGLE_API_KEY", "ANTHROPIC_AUTH_TOKEN")


@dataclass
class Reply:
    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    hangs: bool = False
    missing_bytes: int = 0


@dataclass
class Request:
    path: str
    headers: dict
    raw: str
    time: float

    @property
    def body(self):
        return json.loads(self.raw)


def answer(provider, said, stop=None):
    """A reply in which the model thinks, and then says this text or JSON."""
    text = said if isinstance(said, str) else json.dumps(said)
    if provider == "gemini":
        parts = [{"text": "hmm", "thought": True}, {"text": text[:3]}, {"text": text[3:]}]
        candidate = {"content": {"parts": parts}, "finishReason": stop or "STOP"}
        return Reply({"candidates": [candidate], "modelVersion": "model-1"})
    if provider == "claude":
        content = [{"type": "thinking", "thinking": "hmm"}, {"type": "text", "text": text}]
        return Reply({"model": "model-1", "content": content, "stop_reason": stop or "end_turn"})
    message = {"content": f"<think>hmm</think>{text}", "refusal": None}
    choice = {"message": message, "finish_reason": stop or "stop"}
    return Reply({"model": "model-1", "choices": [choice]})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"])).decode()
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.requests.append(Request(self.path, headers, raw, time.monotonic()))
        replies = self.server.replies
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        if reply.hangs:
            self.server.closing.wait()
            return
        body = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", len(body) + reply.missing_bytes)
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.requests, self.replies, self.closing = [], [Reply(status=418)], threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def environment(self):
        """Every provider is pointed here, so that no test can reach a real one."""
        env = dict.fromkeys(OTHER_KEYS, "")
        for address, key in VARIABLES.values():
            env |= {address: self.url, key: KEY}
        return env
