"""A remote account on a real Dovecot or Cyrus with TLS, and a proxy that spoils the way to it."""

import re
import socket
import threading
import time
from contextlib import ExitStack, suppress
from queue import SimpleQueue

from tests.support import cyrus
from tests.support.dovecot import dovecot, tls_settings
from tests.support.environment import free_port
from tests.support.imap import tokens
from tests.support.program import message_files, parse

LAYOUTS = {
    "dots": "namespace inbox {\n inbox = yes\n prefix = INBOX.\n separator = .\n}\n",
    "slashes": "namespace inbox {\n inbox = yes\n separator = /\n}\n",
}


class Account:
    def __init__(self, directory, authority=None, layout="slashes"):
        self.maildir = directory / "remote"
        self.port, self.tls_port = free_port(), free_port() if authority else 0
        self._layout = layout
        self._settings = LAYOUTS[layout]
        if authority:
            self._settings += tls_settings(authority)
        self._running = ExitStack()

    def start(self, extra=""):
        self.stop()
        self.login = self._running.enter_context(
            dovecot(self.maildir, self._settings + extra, self.port, self.tls_port)
        )

    def stop(self):
        self._running.close()

    def name(self, path):
        return "INBOX." + path.replace("/", ".") if self._layout == "dots" else path

    def client(self, path=None):
        return self.login.bare(path and self.name(path))

    def put(self, path, message, flags=""):
        with self.client() as client:
            client(f"CREATE {self.name(path)}", expect="")
            client.append(self.name(path), message, f"({flags})")

    def messages(self, path):
        """Each with its flags, in the order of their UIDs."""
        with self.client() as client:
            if not client(f"EXAMINE {self.name(path)}", expect="").result.startswith(b"OK"):
                return []
            rows = [tokens(line) for line in client("UID FETCH 1:* (FLAGS BODY.PEEK[])").untagged if b"BODY[]" in line]
        flags = [{each.decode() for each in row[3][row[3].index(b"FLAGS") + 1]} - {"\\Recent"} for row in rows]
        return [(parse(row[3][-1]), each) for row, each in zip(rows, flags, strict=True)]

    def subjects(self, path):
        return [message["Subject"] for message, _ in self.messages(path)]

    def count(self):
        return len(message_files(self.maildir))


class CyrusAccount(Account):
    def __init__(self, directory, authority, state):
        super().__init__(directory)
        self._authority, self._state = authority, state

    def start(self):
        self.stop()
        self.login = self._running.enter_context(cyrus.cyrus(self._state, self.maildir, self.port, self._authority))

    def count(self):
        return sum(1 for _ in self.maildir.rglob("[0-9]*."))


class Proxy:
    """`fault` is given each APPEND with its message, and may say "before", "after", or a line to answer with.

    That needs plain text. With a `round_trip` it only delays, and TLS passes through.
    """

    def __init__(self, target_port, fault=lambda _: None, round_trip=0, edit_reply=lambda data: data):
        self.port, self.sent = free_port(), bytearray()
        self._target, self._fault, self._delay, self._edit = target_port, fault, round_trip / 2, edit_reply
        self._listener = socket.create_server(("127.0.0.1", self.port))
        _in_thread(self._accept)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        while True:
            client, server = self._listener.accept()[0], socket.create_connection(("127.0.0.1", self._target))
            doomed = threading.Event()
            _in_thread(self._upstream, client, server, doomed)
            _in_thread(self._downstream, client, server, doomed)

    def _upstream(self, client, server, doomed):
        send, commands = self._delayed(server), client.makefile("rb")
        while command := commands.read1() if self._delay else commands.readline():
            self.sent += command
            announced = re.search(rb"^\S+ APPEND .*\{(\d+)\+\}\r\n", command)
            command += commands.read(int(announced[1])) + commands.readline() if announced else b""
            fault = self._fault(command) if announced else None
            if fault == "before":
                send(command[: len(command) // 2])
                break
            if fault == "after":
                doomed.set()
            elif fault:
                client.sendall(command.split()[0] + f" {fault}\r\n".encode())
                continue
            send(command)
        send(b"")

    def _downstream(self, client, server, doomed):
        send = self._delayed(client)
        while (data := server.recv(65536)) and not (
            doomed.is_set() and re.search(rb"Append completed|APPENDUID", data)
        ):
            send(self._edit(data))
        send(b"")

    def _delayed(self, target):
        """Returns a function that sends after the delay, and hangs up when given nothing."""
        queue = SimpleQueue()
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

        def drain():
            while True:
                due, data = queue.get()
                time.sleep(max(due - time.monotonic(), 0))
                if not data:
                    return target.shutdown(socket.SHUT_RDWR)
                target.sendall(data)

        _in_thread(drain)
        return lambda data: queue.put((time.monotonic() + self._delay, data))


def _in_thread(work, *arguments):
    def run():
        with suppress(OSError):
            work(*arguments)

    threading.Thread(target=run, daemon=True).start()
