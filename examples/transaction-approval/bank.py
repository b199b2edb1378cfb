"""A back end that moves money only on a device's signature. It keeps its state in bank.db."""

import base64
import json
import secrets
import sqlite3
import sys
import time
from collections.abc import Callable
from pathlib import Path

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils

database = sqlite3.connect("bank.db")
database.executescript("""
    CREATE TABLE IF NOT EXISTS devices (name TEXT PRIMARY KEY, key BLOB NOT NULL, revoked INTEGER NOT NULL DEFAULT 0);
    CREATE TABLE IF NOT EXISTS pending (nonce TEXT PRIMARY KEY, device TEXT NOT NULL, amount INTEGER NOT NULL);
""")


def verify(device: str, signature: bytes, message: bytes) -> None:
    row = database.execute("SELECT key FROM devices WHERE name = ? AND NOT revoked", (device,)).fetchone()
    if row is None:
        sys.exit("refused: the device is unknown or revoked")
    key = serialization.load_pem_public_key(row[0])
    if not isinstance(key, ec.EllipticCurvePublicKey):
        sys.exit("refused: the device's key is not an EC key")
    try:
        key.verify(signature, message, ec.ECDSA(hashes.SHA256()))
    except InvalidSignature:
        sys.exit("refused: bad signature")


def enrol(device: str) -> None:
    database.execute("INSERT INTO devices (name, key) VALUES (?, ?)", (device, sys.stdin.buffer.read()))


def prepare(device: str, amount: str) -> None:
    nonce = secrets.token_hex(16)
    database.execute("INSERT INTO pending VALUES (?, ?, ?)", (nonce, device, int(amount)))
    print(json.dumps({"device": device, "amount": int(amount), "nonce": nonce}))


def execute(transfer_file: str, signature_file: str) -> None:
    message = Path(transfer_file).read_bytes()
    transfer = json.loads(message)
    verify(transfer["device"], Path(signature_file).read_bytes(), message)
    used = database.execute("DELETE FROM pending WHERE (nonce, device, amount) = (:nonce, :device, :amount)", transfer)
    if used.rowcount != 1:
        sys.exit("refused: the transfer is unknown or already used")
    print(f"transferred {transfer['amount']}")


def decode(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")


def hand_over(device: str) -> None:
    header, payload, signature = sys.stdin.read().strip().split(".")
    r, s = (int.from_bytes(half, "big") for half in (decode(signature)[:32], decode(signature)[32:]))
    verify(device, utils.encode_dss_signature(r, s), f"{header}.{payload}".encode())
    claims = json.loads(decode(payload))
    if json.loads(decode(header)).get("typ") != "enclave-handover+jwt" or abs(time.time() - claims["iat"]) > 300:
        sys.exit("refused: not a recent hand-over")
    point = b"\4" + decode(claims["jwk"]["x"]) + decode(claims["jwk"]["y"])
    key = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)
    pem = key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    database.execute("UPDATE devices SET key = ? WHERE name = ?", (pem, device))


def revoke(device: str) -> None:
    database.execute("UPDATE devices SET revoked = 1 WHERE name = ?", (device,))


COMMANDS: dict[str, Callable[..., None]] = {
    "enrol": enrol,
    "prepare": prepare,
    "execute": execute,
    "hand-over": hand_over,
    "revoke": revoke,
}

with database:
    COMMANDS[sys.argv[1]](*sys.argv[2:])
