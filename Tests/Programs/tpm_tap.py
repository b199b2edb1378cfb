"""Stands between a test's client and its swtpm, in the test's folder: tpm_tap.py MODE [COUNT].

It writes its own address to the file `tap-address`, and adds each command to the file `commands`, in hex. Modes:

    listen       changes nothing
    tcp          the same, on a port of the loopback interface
    cut-short    drops the end of each response
    extend       extends another register just before each of the first COUNT signatures, as IMA might
    swap-root    shows another key's point as the persistent root's, under the true Name
"""

import socket
import sys
from pathlib import Path

HEADER_LENGTH = 10
SIGN = bytes.fromhex("0000015d")
READ_PUBLIC = bytes.fromhex("00000173")
# TPM2_PCR_Extend of register 10 with an empty password, by a SHA-256 digest of zeros.
EXTEND = bytes.fromhex("8002 00000041 00000182 0000000a 00000009 40000009 0000 00 0000 00000001 000b") + bytes(32)
# The generator of P-256, as a TPMS_ECC_POINT.
OTHER_POINT = bytes.fromhex(
    "0020 6b17d1f2e12c4247f8bce6e563a440f277037d812deb33a0f4a13945d898c296"
    "0020 4fe342e2fe1a7f9b8ee7eb4a7c0f9e162bce33576b315ececbb6406837bf51f5"
)


def receive(peer: socket.socket) -> bytes:
    header = peer.recv(HEADER_LENGTH, socket.MSG_WAITALL)
    rest = int.from_bytes(header[2:6], "big") - HEADER_LENGTH
    return header + (peer.recv(rest, socket.MSG_WAITALL) if rest > 0 else b"")


def ask_tpm(command: bytes) -> bytes:
    with socket.socket(socket.AF_UNIX) as tpm:
        tpm.connect("tpm")
        tpm.sendall(command)
        return receive(tpm)


def with_other_point(response: bytes) -> bytes:
    end = HEADER_LENGTH + 2 + int.from_bytes(response[HEADER_LENGTH : HEADER_LENGTH + 2], "big")
    return response[: end - len(OTHER_POINT)] + OTHER_POINT + response[end:]


def listen(mode: str) -> socket.socket:
    if mode == "tcp":
        server = socket.create_server(("127.0.0.1", 0))
        address = f"host=127.0.0.1,port={server.getsockname()[1]}"
    else:
        Path("tap").unlink(missing_ok=True)
        server = socket.create_server("tap", family=socket.AF_UNIX)
        address = f"path={Path('tap').resolve()}"
    Path("tap-address.new").write_text(f"swtpm:{address}")
    Path("tap-address.new").rename("tap-address")
    return server


def main(mode: str, count: str = "0") -> None:
    server = listen(mode)
    extensions_left = int(count)
    while True:
        with server.accept()[0] as client:
            command = receive(client)
            with Path("commands").open("a") as log:
                print(command.hex(), file=log)
            code = command[6:HEADER_LENGTH]
            if mode == "extend" and code == SIGN and extensions_left > 0:
                extensions_left -= 1
                ask_tpm(EXTEND)
            response = ask_tpm(command)
            if mode == "swap-root" and code == READ_PUBLIC and len(response) > HEADER_LENGTH:
                response = with_other_point(response)
            client.sendall(response[:-1] if mode == "cut-short" else response)


if __name__ == "__main__":
    main(*sys.argv[1:])
