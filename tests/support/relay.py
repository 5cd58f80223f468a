"""A port on loopback in front of a server, at which tests cut it off or let it hang."""

import socket
import threading
from collections import deque
from contextlib import suppress

from tests.support.servers import free_port


class Relay:
    """With several targets it is a load balancer: connections go to each in turn that takes them."""

    def __init__(self, *target_ports):
        self.port = free_port()
        self._targets = deque(target_ports)
        self._flowing = threading.Event()
        self._listener = None
        self._sockets = set()
        self.mend()

    def cut(self):
        """Drops every connection, and refuses new ones."""
        listener, self._listener = self._listener, None
        for each in filter(None, [listener, *self._sockets]):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        if listener:
            listener.close()
        self._flowing.set()

    def hang(self):
        """Takes connections and bytes, and passes nothing on."""
        self._flowing.clear()

    def mend(self):
        self._flowing.set()
        if self._listener is None:
            self._listener = socket.create_server(("127.0.0.1", self.port), backlog=200)
            threading.Thread(target=self._accept, args=(self._listener,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cut()

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(listener.accept()[0],), daemon=True).start()

    def _connect(self):
        self._targets.rotate()
        for port in self._targets.copy():
            with suppress(ConnectionRefusedError):
                return socket.create_connection(("127.0.0.1", port))
        raise ConnectionRefusedError

    def _serve(self, client):
        with suppress(OSError), client, self._connect() as server:
            for each in (client, server):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._sockets |= {client, server}
            answers = threading.Thread(target=self._pass_on, args=(server, client), daemon=True)
            answers.start()
            self._pass_on(client, server)
            answers.join()
            self._sockets -= {client, server}

    def _pass_on(self, source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 18):
                self._flowing.wait()
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
