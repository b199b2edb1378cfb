"""Checks the evidence from `enclavectl attest`, with the cryptography package and tpm2_makecredential.

    verify.py challenge EVIDENCE PUBLIC_KEY_PEM NONCE_HEX CA_PEM CHALLENGE_OUT STATE_OUT
    verify.py answer STATE ANSWER_HEX

Only the second step proves anything: until then, the attestation key could be anyone's. CA_PEM holds the maker's
root and intermediate certificates. STATE stays with the verifier.
"""

import base64
import hashlib
import hmac
import json
import secrets
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

# TPM 2.0 Library, part 2.
FIXED_TPM, FIXED_PARENT, MADE_INSIDE, RESTRICTED, DECRYPT, SIGN = 0x2, 0x10, 0x20, 0x10000, 0x20000, 0x40000
BOUND = FIXED_TPM | FIXED_PARENT | MADE_INSIDE
ALG_ECC, ALG_SHA256, ALG_NULL, CURVE_P256 = 0x23, 0x0B, 0x10, 3
GENERATED_BY_TPM, CERTIFY = 0xFF544347, 0x8017


def require(holds: bool, failure: str) -> None:
    if not holds:
        sys.exit(f"rejected: {failure}")


class Reader:
    def __init__(self, data: bytes) -> None:
        self.rest = data

    def take(self, count: int) -> bytes:
        require(count <= len(self.rest), "a structure is cut short")
        taken, self.rest = self.rest[:count], self.rest[count:]
        return taken

    def number(self, size: int = 2) -> int:
        return int.from_bytes(self.take(size), "big")

    def sized(self) -> bytes:
        return self.take(self.number())


class PublicArea:
    """The TPM2B_PUBLIC of a P-256 key."""

    def __init__(self, data: bytes) -> None:
        body = Reader(data).sized()
        self.name = struct.pack(">H", ALG_SHA256) + hashlib.sha256(body).digest()
        area = Reader(body)
        require((area.number(), area.number()) == (ALG_ECC, ALG_SHA256), "a key is not an EC key named by SHA-256")
        self.attributes = area.number(4)
        area.sized()  # policy
        require(area.number() == ALG_NULL, "a key is a storage key")
        if area.number() != ALG_NULL:
            area.number()  # the scheme's hash
        require((area.number(), area.number()) == (CURVE_P256, ALG_NULL), "a key is not on P-256")
        x, y = (int.from_bytes(area.sized(), "big") for _ in "xy")
        self.key = ec.EllipticCurvePublicNumbers(x, y, ec.SECP256R1()).public_key()


def check_statement(evidence: dict[str, bytes], claimed_pem: bytes, nonce: bytes) -> PublicArea:
    key, signer = PublicArea(evidence["public_area"]), PublicArea(evidence["attestation_key"])
    require(key.key == serialization.load_pem_public_key(claimed_pem), "the evidence is about another key")
    require(key.attributes & BOUND == BOUND, "the key could have come from outside, or can leave")
    wanted = BOUND | RESTRICTED | SIGN
    require(signer.attributes & (wanted | DECRYPT) == wanted, "the attestation key could sign anything")
    try:
        signer.key.verify(evidence["signature"], evidence["statement"], ec.ECDSA(hashes.SHA256()))
    except InvalidSignature:
        sys.exit("rejected: the statement's signature is wrong")
    statement = Reader(evidence["statement"])
    require((statement.number(4), statement.number()) == (GENERATED_BY_TPM, CERTIFY), "not a TPM's certification")
    statement.sized()  # the signer's qualified name
    require(statement.sized() == nonce, "the nonce is wrong")
    statement.take(17 + 8)  # clock and firmware version
    require(statement.sized() == key.name, "the statement is about another key")
    return signer


def challenge(evidence_file: str, key_file: str, nonce: str, ca_file: str, challenge_file: str, state: str) -> None:
    evidence = {name: base64.b64decode(text) for name, text in json.loads(Path(evidence_file).read_text()).items()}
    signer = check_statement(evidence, Path(key_file).read_bytes(), bytes.fromhex(nonce))
    certificate = x509.load_der_x509_certificate(evidence["endorsement_certificate"])
    chain = subprocess.run(
        ["openssl", "verify", "-trusted", ca_file],
        input=certificate.public_bytes(serialization.Encoding.PEM),
        capture_output=True,
        check=False,
    )
    require(chain.returncode == 0, "the endorsement certificate is not from this CA")
    endorsement_key, secret = certificate.public_key(), secrets.token_bytes(32)
    with tempfile.NamedTemporaryFile() as pem:
        pem.write(
            endorsement_key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
        )
        pem.flush()
        kind = "rsa" if isinstance(endorsement_key, rsa.RSAPublicKey) else "ecc"
        command = ["tpm2_makecredential", "-Q", "-T", "none", "-u", pem.name, "-G", kind, "-s", "-"]
        subprocess.run([*command, "-n", signer.name.hex(), "-o", challenge_file], input=secret, check=True)
    Path(state).write_text(hashlib.sha256(secret).hexdigest())


def answer(state: str, secret: str) -> None:
    digest = hashlib.sha256(bytes.fromhex(secret)).hexdigest()
    require(hmac.compare_digest(digest, Path(state).read_text()), "the answer is wrong")
    print("The key was made in a TPM that the CA vouches for, and cannot leave it.")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["challenge", *arguments] if len(arguments) == 6:
            challenge(*arguments)
        case ["answer", state_file, secret_hex]:
            answer(state_file, secret_hex)
        case _:
            sys.exit(__doc__)
