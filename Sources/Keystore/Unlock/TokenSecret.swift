import Enclaves

/// The 32 random bytes that a login yields, and from which all of a token's protection is derived.
struct TokenSecret: Sendable {
    let bytes: SecretBytes
    private let serial: String

    init(_ bytes: SecretBytes, serial: String) throws {
        self.bytes = try SecretBytes(copying: bytes, guarded: true)
        self.serial = serial
    }

    func ownerCredential() throws -> SecretBytes { try KeyDerivation.subkey(of: bytes, for: "owner credential") }

    func tag(defaultPolicy: String) throws -> Bytes {
        try Hash.sha256.authenticate(
            Bytes(defaultPolicy.utf8), key: KeyDerivation.subkey(of: bytes, for: "default policy"))
    }

    /// The record as it may be stored.
    func sealing(_ record: ObjectRecord) throws -> ObjectRecord {
        guard let secret = record.secret else { return record }
        var stored = record
        stored.secret = nil
        stored.sealed = try SecretBox.seal(
            secret, key: key(for: record), context: record.associatedData(serial: serial))
        return stored
    }

    func open(_ record: ObjectRecord) throws -> SecretBytes {
        if let secret = record.secret { return secret }
        guard
            let secret = try SecretBox.open(
                record.sealed, key: key(for: record), context: record.associatedData(serial: serial))
        else { throw EnclaveError.keyDamaged }
        return secret
    }

    private func key(for record: ObjectRecord) throws -> SecretBytes {
        try KeyDerivation.subkey(of: bytes, for: "object key", salt: record.uniqueID)
    }
}

/// A token's share of the device secret.
enum DeviceKey {
    static func derive(from deviceSecret: SecretBytes, serial: String) throws -> SecretBytes {
        try KeyDerivation.subkey(of: deviceSecret, for: "device key", salt: Bytes(serial.utf8))
    }

    static func check(_ deviceKey: SecretBytes) throws -> Bytes {
        try Hash.sha256.authenticate(Fields.join([Bytes("check".utf8)]), key: deviceKey)
    }
}
