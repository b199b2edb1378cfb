"""Opens a software token by docs/store.md alone: read_store.py HOME PIN KEY_LABEL MACHINE_ID_HEX

Prints the token secret and the key's scalar in hex.
"""

import sqlite3
import struct
import sys
from pathlib import Path

from argon2.low_level import Type, hash_secret_raw
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF


def subkey(secret, purpose, salt):
    return HKDF(hashes.SHA256(), 32, salt, f"enclave-pkcs11 {purpose}".encode()).derive(secret)


def unbox(box, key, context=b""):
    return AESGCM(key).decrypt(box[:12], box[12:], context)


def fields(*parts):
    return b"".join(struct.pack(">I", len(part)) + part for part in parts)


home, pin, label, machine = sys.argv[1], sys.argv[2].encode(), sys.argv[3].encode(), bytes.fromhex(sys.argv[4])
database = sqlite3.connect(f"{home}/tokens.db")
database.row_factory = sqlite3.Row
serial = database.execute("SELECT serial FROM tokens").fetchone()[0].encode()
seal = database.execute("SELECT * FROM seals WHERE role = 'user'").fetchone()
key = database.execute("SELECT * FROM objects WHERE class = 'private' AND label = ?", (label,)).fetchone()

device_key = subkey(Path(home, "device/secret").read_bytes(), "device key", serial)
assert (seal["memory_kib"], seal["passes"]) == (32768, 2)
stretched = hash_secret_raw(pin, seal["salt"], seal["passes"], seal["memory_kib"], 1, 32, Type.ID)
credential = subkey(stretched + device_key, "seal credential", seal["salt"])
token_secret = unbox(seal["blob"], subkey(credential, "software enclave", machine))

names = [key[column].encode() for column in ("class", "key_type", "policy")]
numbers = [struct.pack(">q", key[column]) for column in ("flags", "reuse", "pcrs")]
context = fields(
    serial, *names, *numbers, *(key[column] for column in ("unique_id", "enrolment", "mechanisms", "value"))
)
payload = unbox(key["sealed"], subkey(token_secret, "object key", key["unique_id"]), context)
scalar = unbox(payload[32:], subkey(payload[:32], "software enclave", machine))

public = ec.derive_private_key(int.from_bytes(scalar, "big"), ec.SECP256R1()).public_key()
assert public.public_bytes(serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint) == key["value"]
print(token_secret.hex(), scalar.hex())
