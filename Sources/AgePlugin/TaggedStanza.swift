import CLibcrypto
import Formats
import Platform
import Primitives

/// A file key that is wrapped for a P-256 key: the p256tag stanza of c2sp.org/age, which is HPKE with
/// ChaCha20-Poly1305.
package struct TaggedStanza {
    package static let type = "p256tag"

    private static let label = Bytes("age-encryption.org/p256tag".utf8)
    /// RFC 9180's number for the cipher.
    private static let cipherID: UInt16 = 3
    private static let tagLength = 4
    private static let fileKeyLength = 16
    private static let authenticatorLength = 16

    private let tag: Bytes
    private let sender: PublicKey
    private let body: Bytes

    package init(wrapping fileKey: Bytes, for recipient: PublicKey) throws {
        guard fileKey.count == Self.fileKeyLength else {
            throw EnclaveError(.invalidInput, "A file key has \(Self.fileKeyLength) bytes. Use a released age client.")
        }
        let ephemeral = try SoftwareKeyPair(generating: .p256)
        sender = ephemeral.publicKey
        tag = try Self.tag(sender: sender, recipient: recipient)
        let agreed = try ephemeral.agree(with: recipient)
        body = try Self.crypt(fileKey, encrypting: true, agreed: agreed, sender: sender, recipient: recipient).exposed
    }

    package init(_ stanza: Stanza) throws {
        let arguments = stanza.words.dropFirst().compactMap(Stanza.decode)
        guard stanza.words.first == Self.type, stanza.words.count == 3,
            arguments.map(\.count) == [Self.tagLength, KeyAlgorithm.p256.publicKeyLength],
            stanza.body.count == Self.fileKeyLength + Self.authenticatorLength,
            let sender = try? PublicKey(algorithm: .p256, rawRepresentation: arguments[1])
        else { throw Self.damaged }
        tag = arguments[0]
        self.sender = sender
        body = stanza.body
    }

    package var stanza: Stanza {
        Stanza([Self.type, Stanza.encode(tag), Stanza.encode(sender.rawRepresentation)], body: body)
    }

    /// Needs no private key, so a file for another key causes no prompt.
    package func isAddressed(to recipient: PublicKey) -> Bool {
        (try? Self.tag(sender: sender, recipient: recipient)) == tag
    }

    package func unwrap(for recipient: PublicKey, agree: (PublicKey) throws -> SecretBytes) throws -> SecretBytes {
        try Self.crypt(body, encrypting: false, agreed: agree(sender), sender: sender, recipient: recipient)
    }

    private static let damaged = EnclaveError(
        .notAuthentic, "The age file's header is damaged. Ask the sender for it again.")

    private static func tag(sender: PublicKey, recipient: PublicKey) throws -> Bytes {
        let hint = try Hash.sha256.digest(of: recipient.compressed()).prefix(tagLength)
        return try KeyDerivation.hkdf(.extract, secret: sender.rawRepresentation + hint, salt: label).prefix(tagLength)
            .exposed
    }

    private static func crypt(
        _ input: Bytes, encrypting: Bool, agreed: SecretBytes, sender: PublicKey, recipient: PublicKey
    ) throws -> SecretBytes {
        let (key, nonce) = try SealedMessage.schedule(
            agreed, sender: sender, recipient: recipient, cipherID: cipherID, info: label)
        let output = try SecretBytes(count: fileKeyLength)
        var authenticator =
            encrypting ? Bytes(repeating: 0, count: authenticatorLength) : Bytes(input.suffix(authenticatorLength))
        try Libcrypto.call {
            let cipher = try Owned(
                EVP_CIPHER_fetch(Libcrypto.context, "ChaCha20-Poly1305", Libcrypto.properties), free: EVP_CIPHER_free)
            let context = try Owned(EVP_CIPHER_CTX_new(), free: EVP_CIPHER_CTX_free)
            let state = context.pointer
            let started = key.withUnsafeBytes {
                EVP_CipherInit_ex2(state, cipher.pointer, $0.octets, nonce, encrypting ? 1 : 0, nil)
            }
            try Libcrypto.check(started, "start ChaCha20-Poly1305")
            var length: Int32 = 0
            let updated = output.withUnsafeMutableBytes {
                EVP_CipherUpdate(state, $0.octets, &length, input, Int32(fileKeyLength))
            }
            try Libcrypto.check(updated, "run ChaCha20-Poly1305")
            let control = { (command: Int32) in
                try Libcrypto.check(
                    EVP_CIPHER_CTX_ctrl(state, command, Int32(authenticatorLength), &authenticator), "pass a tag")
            }
            if !encrypting { try control(EVP_CTRL_AEAD_SET_TAG) }
            var nothing: UInt8 = 0
            guard EVP_CipherFinal_ex(state, &nothing, &length) > 0 else { throw damaged }
            if encrypting { try control(EVP_CTRL_AEAD_GET_TAG) }
        }
        return encrypting ? try SecretBytes(joining: output, authenticator) : output
    }
}
