"""ask.py SOCKET COMMAND: has the guest run the command once it is up, and ends with its output and status."""

import contextlib
import re
import secrets
import socket
import sys
import time

PATIENCE_SECONDS = 600


def receive(port: socket.socket) -> bytes:
    return port.recv(65536) or sys.exit("The guest has stopped.")


def ask(port: socket.socket, command: str) -> tuple[bytes, int]:
    tag = secrets.token_hex(4)
    port.settimeout(PATIENCE_SECONDS)
    port.sendall(f"\n@{tag} {command}\n".encode())
    seen = b""
    while not (answer := re.search(rf"@{tag} begins\n(.*)@{tag} ends (\d+)\n".encode(), seen, re.DOTALL)):
        seen += receive(port)
    return answer[1], int(answer[2])


def connect(path: str) -> socket.socket:
    deadline = time.monotonic() + PATIENCE_SECONDS
    port = socket.socket(socket.AF_UNIX)
    while time.monotonic() < deadline and port.connect_ex(path) != 0:
        time.sleep(0.1)
    # What is sent before the listener has opened its port is lost.
    port.settimeout(0.5)
    seen = b""
    while time.monotonic() < deadline:
        with contextlib.suppress(TimeoutError):
            port.sendall(b"\n@hello :\n")
            while b"@hello ends" not in seen:
                seen += receive(port)
            return port
    sys.exit("The guest does not answer.")


def main(path: str, command: str) -> None:
    output, status = ask(connect(path), command)
    sys.stdout.buffer.write(output)
    sys.exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
