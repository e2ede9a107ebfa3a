"""A model that says and calls what a test scripts, over OpenAI's chat completions."""

import json
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .system import PATIENCE, wait_for

MARK = re.compile(r"script-[0-9a-f]{12}")
SHELL_REQUEST = re.compile(r"\brun: (.+)")
# It comes last in each request of a channel's turn, and quotes earlier messages with their marks.
CHANNEL_CONTEXT = "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>"
UNSCRIPTED = 'I am a scripted model. Write "run: COMMAND", and I will call my exec tool.'


def say(text):
    return {"content": text}


def tool(name, /, **arguments):
    call = {"name": name, "arguments": json.dumps(arguments)}
    return {"tool_calls": [
        {"index": 0, "id": f"call{uuid.uuid4().hex[:12]}", "type": "function", "function": call}]}


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


class Turn:
    """Steps that the model takes when a user's message holds `message`; then it says "done".

    A step is say(...), tool(...), or a function of this turn that returns one.
    """

    def __init__(self, steps):
        self.message = f"script-{uuid.uuid4().hex[:12]}"
        self.steps = steps
        self.requests = []
        self.results = []  # the text that each tool call returned
        self.finished = False
        self.end = None  # the last chat event, after Model.run

    @property
    def prompt(self):
        """All that the model was told before its first step."""
        return "\n".join(map(text_of, self.requests[0]["messages"]))

    @property
    def tools(self):
        return [offered["function"]["name"] for offered in self.requests[0]["tools"]]

    def next_step(self, request, since):
        self.requests.append(request)
        self.results = [text_of(message) for message in since if message["role"] == "tool"]
        taken = sum(message["role"] == "assistant" for message in since)
        step = self.steps[taken] if taken < len(self.steps) else say("done")
        step = step(self) if callable(step) else step
        self.finished = "content" in step
        return step


class Model:
    """A script is found by its mark, so sub-agents, jobs and heartbeats cannot disturb another."""

    def __init__(self, port=0):
        self.requests = []
        self.keys = set()  # each Authorization that it has been sent
        self._turns = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", port), Completions)
        self._server.model = self
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def script(self, *steps):
        turn = Turn(steps)
        self._turns[turn.message] = turn
        return turn

    def run(self, client, *steps, **params):
        """Scripts a turn, starts it through the client, and returns it once it has ended."""
        turn = self.script(*steps)
        turn.end = client.chat(turn.message, **params)
        assert turn.requests, f"the model was never asked: {turn.end}"
        return turn

    def wait_told(self, words):
        wait_for(lambda: any(words in json.dumps(request["messages"][-2:])
                             for request in self.requests), words, 3 * PATIENCE)

    def reply(self, request):
        self.requests.append(request)
        messages = request["messages"]
        # Titles and summaries are asked for without tools.
        for at in reversed(range(len(messages) if request.get("tools") else 0)):
            if messages[at]["role"] != "user":
                continue
            text, since = text_of(messages[at]), messages[at + 1:]
            if text.startswith(CHANNEL_CONTEXT):
                continue
            if turns := [self._turns[m] for m in MARK.findall(text) if m in self._turns]:
                return turns[-1].next_step(request, since)
            if asked := SHELL_REQUEST.search(text):
                steps = tool("exec", command=asked[1]), lambda turn: say(turn.results[0])
                return Turn(steps).next_step(request, since)
        return say(UNSCRIPTED)


class Completions(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "messages" not in request:
            return self.send_error(404)
        self.server.model.keys.add(self.headers["Authorization"])
        step = self.server.model.reply(request)
        finish = "tool_calls" if "tool_calls" in step else "stop"
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for delta, reason in ({"role": "assistant", **step}, None), ({}, finish):
            chunk = {"id": "scripted", "object": "chat.completion.chunk", "model": request["model"],
                     "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass
