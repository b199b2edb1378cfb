import Enclaves

package enum ObjectKind: String, Sendable {
    case data, certificate
    case publicKey = "public"
    case privateKey = "private"
    case secretKey = "secret"
}

package enum KeyType: Hashable, Sendable {
    case pair(KeyAlgorithm)
    case generic, aes, hkdf

    var name: String {
        switch self {
        case .pair(let algorithm): algorithm.rawValue
        case .generic: "generic"
        case .aes: "aes"
        case .hkdf: "hkdf"
        }
    }

    init?(name: String) {
        guard
            let type = KeyAlgorithm(rawValue: name).map(KeyType.pair)
                ?? [.generic, .aes, .hkdf].first(where: { $0.name == name })
        else { return nil }
        self = type
    }
}

/// The bits are part of the store's format.
package struct ObjectFlags: OptionSet, Sendable {
    package let rawValue: UInt32

    package init(rawValue: UInt32) { self.rawValue = rawValue }

    private init(bit: Int) { rawValue = 1 << bit }

    package static var isPrivate: Self { Self(bit: 0) }
    package static var modifiable: Self { Self(bit: 1) }
    package static var copyable: Self { Self(bit: 2) }
    package static var destroyable: Self { Self(bit: 3) }
    package static var sensitive: Self { Self(bit: 4) }
    package static var extractable: Self { Self(bit: 5) }
    package static var alwaysSensitive: Self { Self(bit: 6) }
    package static var neverExtractable: Self { Self(bit: 7) }
    package static var local: Self { Self(bit: 8) }
    package static var sign: Self { Self(bit: 9) }
    package static var verify: Self { Self(bit: 10) }
    package static var encrypt: Self { Self(bit: 11) }
    package static var decrypt: Self { Self(bit: 12) }
    package static var wrap: Self { Self(bit: 13) }
    package static var unwrap: Self { Self(bit: 14) }
    package static var derive: Self { Self(bit: 15) }
    package static var signRecover: Self { Self(bit: 16) }
    package static var verifyRecover: Self { Self(bit: 17) }
    package static var encapsulate: Self { Self(bit: 18) }
    package static var decapsulate: Self { Self(bit: 19) }
    package static var alwaysAuthenticate: Self { Self(bit: 20) }
    package static var trusted: Self { Self(bit: 21) }
    package static var wrapWithTrusted: Self { Self(bit: 22) }
    /// The set of fingers was seen to differ. It stays set if the old set comes back.
    package static var invalidated: Self { Self(bit: 23) }

    /// What every private key is.
    package static var enclaveBound: Self { [.sensitive, .alwaysSensitive, .neverExtractable, .local] }
}

/// A key, certificate or data object, in the store or in memory.
package struct ObjectRecord: Sendable {
    /// Its row; nil unless it is stored.
    package internal(set) var number: Int64?
    package internal(set) var uniqueID: Bytes
    package let kind: ObjectKind
    package var keyType: KeyType?
    package var label: Bytes = []
    package var id: Bytes = []
    package var flags: ObjectFlags = []
    package var access = Access()
    /// The only mechanisms allowed, by the module's numbers; empty for all.
    package var mechanisms: [UInt64] = []
    /// What anyone may read: a pair's public key, a certificate, or public data.
    package var value: Bytes = []
    /// Attributes that only the module understands.
    package var extras: [UInt64: Bytes] = [:]
    /// The secret part: open while the object is only in memory, and sealed in the store.
    var secret: SecretBytes?
    var sealed: Bytes = []

    init(kind: ObjectKind, uniqueID: Bytes) {
        self.kind = kind
        self.uniqueID = uniqueID
    }

    package init(kind: ObjectKind) throws { self.init(kind: kind, uniqueID: try Random.bytes(16)) }

    package var algorithm: KeyAlgorithm? { if case .pair(let algorithm) = keyType { algorithm } else { nil } }

    package var secretLength: Int { secret?.count ?? max(sealed.count - SecretBox.overhead, 0) }

    package var isSealed: Bool { !sealed.isEmpty }

    package var hasSecret: Bool { secret != nil || isSealed }

    package func publicKey() throws -> PublicKey {
        guard let key = algorithm.flatMap({ PublicKey($0, trusting: value) }) else { throw EnclaveError.keyDamaged }
        return key
    }

    /// Gives a secret key or private data its value. Only an enclave gives a private key one.
    package mutating func setSecret(_ value: SecretBytes) throws {
        guard kind != .privateKey else {
            throw EnclaveError(.notPermitted, "A private key cannot be imported. Generate one.")
        }
        (secret, sealed) = (value, [])
    }

    /// Makes a data object's value one that anyone may read.
    package mutating func setPublicValue(_ value: Bytes) {
        if kind == .data { (self.value, secret, sealed) = (value, nil, []) }
    }

    /// Whether making, changing or using it takes the user's login.
    package func needsLogin(stored: Bool) -> Bool {
        flags.contains(.isPrivate) || kind == .privateKey || (stored && hasSecret)
    }

    var encodedMechanisms: Bytes { Fields.join(mechanisms.map(Bytes.init(bigEndian:))) }

    /// All that restricts the object. Its seal opens only while none of this has changed.
    func associatedData(serial: String) -> Bytes {
        let names = [serial, kind.rawValue, keyType?.name ?? "", access.policy.rawValue].map { Bytes($0.utf8) }
        let numbers = [Int64(flags.rawValue), Int64(access.reuseSeconds), Int64(access.pcrs)].map(
            Bytes.init(bigEndian:))
        return Fields.join(names + numbers + [uniqueID, access.enrolment, encodedMechanisms, value])
    }
}
