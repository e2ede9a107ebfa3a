"""The approvers' side of gatelatch's own bot."""

import threading

from .system import wait_for
from .telegram import OWNER, Telegram

ANA, BEN, STRANGER = OWNER, 2002, 6666
BOT_TOKEN = "777000:gatelatch-own_bot"


def buttons(message):
    rows = message.get("reply_markup", {}).get("inline_keyboard", [])
    return {button["text"]: button["callback_data"] for row in rows for button in row}


class Phone(Telegram):
    def __init__(self):
        super().__init__(token=BOT_TOKEN)
        self._sending = threading.Lock()
        self.root = f"http://127.0.0.1:{self.port}"

    def answer(self, method, params):
        with self._sending if method == "sendMessage" else threading.Lock():
            return super().answer(method, params)

    def stalled(self):
        """While this is held, a message that is sent gets no answer."""
        return self._sending

    def connect(self, stopped, approvers=None):
        (stopped.home / "keys/telegram").write_text(f"\ufeff{BOT_TOKEN}\r\n")
        stopped.edit_config({"telegram": {
            "tokenFile": "keys/telegram", "apiRoot": self.root,
            "approvers": {str(key): name for key, name in (approvers or {ANA: "ana"}).items()}}})

    def saying(self, words, chat=ANA, method="sendMessage"):
        return [each for each in self.sent if each["method"] == method
                and int(each["chat_id"]) == chat and words in each.get("text", "")]

    def wait(self, words, **how):
        return wait_for(lambda: self.saying(words, **how), f"a message with {words}")[-1]

    def edited(self, card, words):
        return wait_for(lambda: [
            each for each in self.saying(words, int(card["chat_id"]), "editMessageText")
            if each["message_id"] == card["message_id"]], f"an edit to {words}")[-1]

    def tap(self, card, label, data=None, **how):
        """Presses a button, by default as the chat's owner, and returns the bot's answer."""
        press = self.press(card, data or buttons(card)[label],
                           **{"sender": int(card["chat_id"]), **how})
        wait_for(lambda: press in self.toasts, f"an answer to {label}")
        return self.toasts[press]
