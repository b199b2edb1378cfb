import CLibcrypto

extension PublicKey {
    /// Reads one key from PEM, DER, a certificate, an ssh line, or an X9.63 point in binary, hex or base64.
    public init(parsing file: [UInt8]) throws {
        if let key = try Self.binary(file) {
            self = key
            return
        }
        let text = SavedText(file)
        let keys = try Self.pemKeys(in: text) + text.lines.compactMap(Self.sshKey)
        guard Set(keys).count <= 1 else {
            throw EnclaveError(.invalidInput, "It holds several different keys. Give a file with only one.")
        }
        guard let key = try keys.first ?? text.readings.compactMap(Self.binary).first else {
            throw EnclaveError(
                .invalidInput,
                "It holds no public key. Give PEM, DER, a certificate, an ssh line, or an X9.63 point in hex or base64."
            )
        }
        self = key
    }

    /// Reads a SubjectPublicKeyInfo; nil if the bytes are not one.
    package static func der(_ bytes: Bytes) throws -> PublicKey? {
        try Libcrypto.call {
            let fresh = X509_PUBKEY_new_ex(Libcrypto.context, Libcrypto.properties)
            guard let info = Libcrypto.decode(bytes, into: fresh, free: X509_PUBKEY_free, d2i: d2i_X509_PUBKEY) else {
                return nil
            }
            return try PublicKey(info: info.pointer)
        }
    }

    private static func binary(_ bytes: Bytes) throws -> PublicKey? {
        switch (bytes.count, bytes.first) {
        case (65, 4), (33, 2), (33, 3): try PublicKey(algorithm: .p256, rawRepresentation: bytes)
        case (_, 0x30): try der(bytes) ?? Certificate(der: bytes)?.publicKey()
        default: nil
        }
    }

    private static func pemKeys(in text: SavedText) throws -> [PublicKey] {
        let blocks = try PEM.blocks(in: text)
        // In a chain the first certificate is the subject's own.
        let usable = blocks.filter { $0.label == "PUBLIC KEY" } + blocks.filter { $0.label == "CERTIFICATE" }.prefix(1)
        if usable.isEmpty, let other = blocks.last {
            throw EnclaveError(
                .invalidInput, "It holds a PEM block \(other.label.quoted). Give the public key instead.")
        }
        return try usable.map { block in
            guard let key = try binary(block.der) else {
                throw EnclaveError(.invalidInput, "Its PEM block \(block.label.quoted) is damaged.")
            }
            return key
        }
    }

    /// The line may have options or host names before the key, and a comment after it.
    private static func sshKey(in line: Bytes) throws -> PublicKey? {
        let words = line.split(whereSeparator: \.isBlank)
        for (type, blob) in zip(words, words.dropFirst()) {
            let name = type.text.lowercased()
            guard ["ssh-", "ecdsa-", "sk-"].contains(where: name.hasPrefix), blob.starts(with: "AAAA".utf8) else {
                continue
            }
            guard name == sshType else { throw unsupported(name) }
            guard let fields = Base64.decode(blob).flatMap({ Fields.split($0) }), fields.count == 3,
                fields[0].text == sshType, fields[1].text == sshCurve
            else { throw EnclaveError(.invalidInput, "Its ssh key is cut short or damaged.") }
            return try PublicKey(algorithm: .p256, rawRepresentation: fields[2])
        }
        return nil
    }
}
