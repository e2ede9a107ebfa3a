"""A local Telegram Bot API, through which a test chats with a bot: the agent's or gatelatch's."""

import json
import re
import threading
import time
from email.parser import BytesParser
from email.policy import HTTP
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .system import wait_for

OWNER = 1001
GUEST = 1002
GROUP = -1003
BOT = {"id": 123456, "is_bot": True, "first_name": "Test", "username": "test_bot"}
TOKEN = f"{BOT['id']}:TEST"
POLL_SECONDS = 1
MAX_TEXT = 4096
MAX_BUTTON_DATA = 64


class Telegram:
    """`sent` lists what the bot has sent: each call's params, its `method`, any `files`, and its
    `message_id`. `failures` are answers that the next calls to send something get instead."""

    def __init__(self, port=0, token=TOKEN):
        self.token = token
        self.sent = []
        self.toasts = {}
        self.failures = []
        self.polls = 0
        self._updates = []
        self._files = {}
        self._changed = threading.Condition()
        # The gateway remembers the last id that it saw, so a new server must start above it.
        self._last_id = int(time.time() * 10) % 2**31
        self._server = ThreadingHTTPServer(("127.0.0.1", port), BotApi)
        self._server.telegram = self
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    @property
    def config(self):
        """For openclaw.json. The gateway must run without OPENCLAW_SKIP_CHANNELS."""
        return {
            "channels": {"telegram": {
                "enabled": True, "botToken": TOKEN, "apiRoot": f"http://127.0.0.1:{self.port}",
                "dmPolicy": "allowlist", "allowFrom": [str(OWNER), str(GUEST)],
                "groups": {str(GROUP): {"requireMention": False}}, "streaming": {"mode": "off"},
                "network": {"dangerouslyAllowPrivateNetwork": True}}},
            "commands": {"ownerAllowFrom": [f"telegram:{OWNER}"]},
        }

    def wait_polling(self):
        before = self.polls
        wait_for(lambda: self.polls > before, "the bot to poll")

    def send(self, text, sender=OWNER, chat=None, document=None, **more):
        """A user's message. `document` is a file's name and its bytes."""
        message = self._message(chat or sender, {"id": sender, "is_bot": False, "first_name": "Al"})
        if document:
            name, data = document
            file = f"file{message['message_id']}"
            self._files[file] = data
            message |= {"caption": text, "document": {
                "file_id": file, "file_unique_id": file, "file_name": name, "file_size": len(data)}}
        else:
            message["text"] = text
            if command := re.match(r"/\w+(@\w+)?", text, re.ASCII):
                message["entities"] = [
                    {"type": "bot_command", "offset": 0, "length": command.end()}]
        self._update(message=message | more)

    def press(self, sent, data, sender=OWNER, **more):
        """Presses a button of an item of `sent`. Returns the press's key in `toasts`."""
        message = self._message(int(sent["chat_id"]), BOT) | {"message_id": sent["message_id"]}
        press = str(self._new_id())
        self._update(callback_query={"id": press, "from": {"id": sender, "is_bot": False},
                                     "message": message | more, "data": data})
        return press

    def ask(self, text, **how):
        """Sends a message, and returns the text of the next one that the bot sends."""
        before = len(self.sent)
        self.send(text, **how)
        wait_for(lambda: self.sent[before:], f"an answer to {text}")
        return self.sent[before].get("text") or self.sent[before].get("caption", "")

    def answer(self, method, params):
        if method == "getUpdates":
            return self._poll(int(params.get("offset") or 0))
        if method == "getFile":
            return {"file_id": params["file_id"], "file_path": params["file_id"]}
        if method.startswith(("send", "edit")) and method != "sendChatAction":
            message = self._message(int(params["chat_id"]), BOT)
            self.sent.append({"method": method, "message_id": message["message_id"], **params})
            return message
        if method == "answerCallbackQuery":
            self.toasts[params["callback_query_id"]] = params.get("text")
        return {"getMe": BOT, "getWebhookInfo": {"url": ""}}.get(method, True)

    def refusal(self, method, params):
        """The answer to a call that fails, as ordered or for passing one of Telegram's limits."""
        markup = params.get("reply_markup")
        rows = markup.get("inline_keyboard", []) if isinstance(markup, dict) else []
        if self.failures and method.startswith(("send", "edit")):
            return self.failures.pop(0)
        if len(params.get("text", "").encode("utf-16-le")) > 2 * MAX_TEXT or any(
                len(button.get("callback_data", "").encode()) > MAX_BUTTON_DATA
                for row in rows for button in row):
            return {"error_code": 400, "description": "Bad Request: too long"}
        return None

    def _update(self, **content):
        with self._changed:
            self._updates.append({"update_id": self._new_id(), **content})
            self._changed.notify_all()

    def _new_id(self):
        with self._changed:
            self._last_id += 1
            return self._last_id

    def _message(self, chat, sender):
        kind = {"type": "private"} if chat > 0 else {"type": "group", "title": "Friends"}
        return {"message_id": self._new_id(), "date": int(time.time()), "from": sender,
                "chat": {"id": chat, **kind}}

    def _poll(self, offset):
        with self._changed:
            self.polls += 1
            self._updates = [each for each in self._updates if each["update_id"] >= offset]
            self._changed.wait_for(lambda: self._updates, POLL_SECONDS)
            return list(self._updates)


def read_form(content_type, body):
    form = BytesParser(policy=HTTP).parsebytes(
        f"Content-Type: {content_type}\r\n\r\n".encode() + body)
    params = {"files": {}}
    for part in form.iter_parts():
        data = part.get_payload(decode=True)
        if part.get_filename():
            params["files"][part.get_filename()] = data
        else:
            params[part.get_param("name", header="content-disposition")] = data.decode()
    return params


class BotApi(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith(f"/file/bot{self.server.telegram.token}/"):
            return self._reply(self.server.telegram._files[self.path.rsplit("/", 1)[1]])
        self.do_POST()

    def do_POST(self):
        if not self.path.startswith(f"/bot{self.server.telegram.token}/"):
            return self.send_error(401)
        kind, body = self.headers.get("Content-Type", ""), self._body()
        params = read_form(kind, body) if "multipart" in kind else json.loads(body or "{}")
        method = self.path.split("/")[2].split("?")[0]
        if refusal := self.server.telegram.refusal(method, params):
            return self._reply(json.dumps({"ok": False, **refusal}).encode(), refusal["error_code"])
        result = self.server.telegram.answer(method, params)
        self._reply(json.dumps({"ok": True, "result": result}).encode())

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + len("\r\n"))[:size]
        self.rfile.readline()
        return body

    def _reply(self, body, status=200):
        try:
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            pass  # The gateway gave up a poll.

    def log_message(self, *_):
        pass
