import Enclaves

/// The 32 random bytes that a login yields, and from which all of a token's protection is derived.
struct TokenSecret: Sendable {
    let bytes: SecretBytes
    let serial: String

    init(_ bytes: SecretBytes, serial: String) throws {
        self.bytes = try SecretBytes(copying: bytes, guarded: true)
        self.serial = serial
    }

    func ownerCredential() throws -> SecretBytes { try KeyDerivation.subkey(of: bytes, for: "owner credential") }

    func tag(defaultPolicy: String) throws -> Bytes {
        try Hash.sha256.authenticate(
            Bytes(defaultPolicy.utf8), key: KeyDerivation.subkey(of: bytes, for: "default policy"))
    }

    func key(for record: ObjectRecord) throws -> SecretBytes {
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
