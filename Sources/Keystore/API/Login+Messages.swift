import Enclaves
import Formats

/// Whole tasks with a named key. Each may wait for the approval that the key's policy asks for.
extension Login {
    /// ECDSA over SHA-256 as r‖s, or plain ML-DSA.
    ///
    /// - Throws: What any use of an `EnclavePrivateKey` throws.
    public func sign(_ message: [UInt8], with key: Key) throws -> [UInt8] {
        try message.withUnsafeBytes { try sign(buffer: $0, with: key) }
    }

    /// ECDSA of a digest of any length, as r‖s.
    ///
    /// - Throws: What any use of an `EnclavePrivateKey` throws.
    public func sign(digest: [UInt8], with key: Key) throws -> [UInt8] {
        try digest.withUnsafeBytes { try sign(digest: $0, with: unrestricted(key), confirmation: ownConfirmation) }
    }

    /// The x coordinate from ECDH. Pass it through a KDF before using it as a key.
    ///
    /// - Throws: What any use of an `EnclavePrivateKey` throws.
    public func sharedSecret(with peer: PublicKey, using key: Key) throws -> [UInt8] {
        try agree(with: peer, using: unrestricted(key), confirmation: ownConfirmation).exposed
    }

    /// The secret in an ML-KEM ciphertext.
    ///
    /// - Throws: What any use of an `EnclavePrivateKey` throws, and `.invalidInput` if the length is wrong.
    public func decapsulate(_ ciphertext: [UInt8], with key: Key) throws -> [UInt8] {
        try decapsulate(ciphertext, with: unrestricted(key), confirmation: ownConfirmation).exposed
    }

    /// Decrypts what `PublicKey.seal` made.
    ///
    /// - Throws: What any use of an `EnclavePrivateKey` throws, and `.notAuthentic` if it is damaged or for another
    ///   key.
    public func open(_ sealed: [UInt8], with key: Key) throws -> [UInt8] {
        try sealed.withUnsafeBytes { try open(buffer: $0, with: key) }.exposed
    }

    package func sign(buffer message: RawBytes, with key: Key) throws -> Bytes {
        if key.record.algorithm == .p256 { return try sign(digest: Hash.sha256.digest(of: message), with: key) }
        return try sign(
            message: message, options: SigningOptions(), with: unrestricted(key), confirmation: ownConfirmation)
    }

    package func open(buffer sealed: RawBytes, with key: Key) throws -> SecretBytes {
        do {
            return try SealedMessage.open(sealed, for: key.publicKey()) {
                try agree(with: $0, using: unrestricted(key), confirmation: ownConfirmation)
            }
        } catch let error as EnclaveError where error.reason == .notAuthentic {
            throw EnclaveError(.notAuthentic, "\(error) What was sealed before a rotation opens with the retired key.")
        }
    }

    /// Only the module knows what a key's list of mechanisms means, so no other caller may use a key that has one.
    func unrestricted(_ key: Key) throws -> LiveObject {
        guard key.record.mechanisms.isEmpty else {
            // An altered record is the better explanation.
            _ = try open(token.own(key))
            throw EnclaveError(
                .notPermitted,
                "The key is limited to certain mechanisms (CKA_ALLOWED_MECHANISMS). Use it through the module.")
        }
        return try token.own(key)
    }

    package func attest(_ key: Key, nonce: Bytes) throws -> Attestation {
        let record = try token.own(key).record()
        return try token.attester().attest(
            verify(record).wrappedKey(), root: token.record.root, nonce: nonce)
    }
}

extension Token {
    package func attester() throws -> any AttestingEnclave {
        guard let enclave = try enclave() as? any AttestingEnclave else {
            throw EnclaveError(
                .unsupported,
                "The \(try backend().title) cannot attest its keys. Only a token on a TPM can. If this machine has one, "
                    + "run `enclavectl init --backend tpm --label tpm`, and make a new key in that token.")
        }
        return enclave
    }
}
