"""A command of gatelatch's on a terminal of 24 by 80."""

import os
import pty
import select
import termios

from .system import PATIENCE


class Terminal:
    def __init__(self, daemon, *args):
        self.fd, self.side = pty.openpty()
        termios.tcsetwinsize(self.fd, (24, 80))
        self.process = daemon.spawn(*args, stdin=self.side, stdout=self.side, stderr=self.side)
        self.text = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.fd)
        os.close(self.side)

    def expect(self, text):
        """Returns what came before it."""
        while text.encode() not in self.text:
            assert select.select([self.fd], [], [], PATIENCE)[0], self.text
            self.text += os.read(self.fd, 65536)
        before, _, self.text = self.text.partition(text.encode())
        return before.decode()

    def type(self, keys):
        os.write(self.fd, keys.encode())

    def rest(self):
        """All that is left once the command has ended."""
        while True:
            ended = self.process.poll() is not None
            if select.select([self.fd], [], [], 0.05)[0]:
                self.text += os.read(self.fd, 65536)
            elif ended:
                return self.text.decode()
