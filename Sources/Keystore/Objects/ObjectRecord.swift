import Enclaves

/// A key, certificate or data object, in the store or in memory.
package struct ObjectRecord: Sendable {
    /// The parts that live on the heap. They sit behind one reference, copied on write, because copying a record is on
    /// the path of every operation.
    private struct Contents {
        var uniqueID: Bytes
        var label = Bytes()
        var id = Bytes()
        var access = Access()
        var mechanisms: [UInt64] = []
        var value = Bytes()
        var extras: [UInt64: Bytes] = [:]
        var secret: SecretBytes?
        var sealed = Bytes()
        var unknownPart: String?
    }

    private final class Shared: @unchecked Sendable {
        var contents: Contents

        init(_ contents: Contents) { self.contents = contents }
    }

    package static let uniqueIDLength = 16

    private var shared: Shared
    /// Its row; nil unless it is stored.
    package internal(set) var number: Int64?
    package let kind: ObjectKind
    package var keyType: KeyType?
    package var flags: ObjectFlags = []

    package internal(set) var uniqueID: Bytes {
        get { shared.contents.uniqueID }
        set { unshared().contents.uniqueID = newValue }
    }

    package var label: Bytes {
        get { shared.contents.label }
        set { unshared().contents.label = newValue }
    }

    package var id: Bytes {
        get { shared.contents.id }
        set { unshared().contents.id = newValue }
    }

    package var access: Access {
        get { shared.contents.access }
        set { unshared().contents.access = newValue }
    }

    /// The only mechanisms allowed, by the module's numbers; empty for all.
    package var mechanisms: [UInt64] {
        get { shared.contents.mechanisms }
        set { unshared().contents.mechanisms = newValue }
    }

    /// What anyone may read: a pair's public key, a certificate, or public data.
    package var value: Bytes {
        get { shared.contents.value }
        set { unshared().contents.value = newValue }
    }

    /// Attributes that only the module understands.
    package var extras: [UInt64: Bytes] {
        get { shared.contents.extras }
        set { unshared().contents.extras = newValue }
    }

    /// The secret part, while the object is only in memory.
    var secret: SecretBytes? {
        get { shared.contents.secret }
        set { unshared().contents.secret = newValue }
    }

    /// The secret part, as the store has it.
    var sealed: Bytes {
        get { shared.contents.sealed }
        set { unshared().contents.sealed = newValue }
    }

    /// Names the policy, key type or flag of a stored object that only a later release knows.
    package internal(set) var unknownPart: String? {
        get { shared.contents.unknownPart }
        set { unshared().contents.unknownPart = newValue }
    }

    package init(kind: ObjectKind, uniqueID: Bytes) {
        self.kind = kind
        shared = Shared(Contents(uniqueID: uniqueID))
    }

    package init(kind: ObjectKind) throws { self.init(kind: kind, uniqueID: try Random.bytes(Self.uniqueIDLength)) }

    package var algorithm: KeyAlgorithm? { if case .pair(let algorithm) = keyType { algorithm } else { nil } }

    package var secretLength: Int { secret?.count ?? max(sealed.count - SecretBox.overhead, 0) }

    /// When a key was made, in seconds since 1970. Nothing vouches for it, and older keys have none.
    package internal(set) var created: Int? {
        get { extras[Self.createdKey].map { Int(truncatingIfNeeded: UInt64(bigEndianBytes: $0)) } }
        set { extras[Self.createdKey] = newValue.map { Bytes(bigEndian: Int64($0)) } }
    }

    /// No PKCS#11 attribute has this number, and every release keeps the extras that it does not know.
    private static var createdKey: UInt64 { 1 << 63 }

    package var isSealed: Bool { !sealed.isEmpty }

    /// Whether it has no value but the one under its seal.
    var mustBeSealed: Bool {
        number != nil && (kind == .secretKey || kind == .privateKey || (kind == .data && flags.contains(.isPrivate)))
    }

    package var hasSecret: Bool { secret != nil || isSealed }

    package func allows(mechanism: UInt64) -> Bool { mechanisms.isEmpty || mechanisms.contains(mechanism) }

    package func publicKey() throws -> PublicKey {
        guard let key = algorithm.flatMap({ PublicKey($0, trusting: value) }) else {
            try checkIsKnown()
            throw EnclaveError.keyDamaged
        }
        return key
    }

    func checkIsKnown() throws {
        if let unknownPart { throw EnclaveError.tooNew("The object has \(unknownPart)") }
    }

    /// Gives a secret key or private data its value. Only an enclave gives a private key one.
    package mutating func setSecret(_ value: SecretBytes) throws {
        guard kind != .privateKey else {
            throw EnclaveError(.notPermitted, "A private key cannot be imported. Generate one.")
        }
        secret = value
        sealed = []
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
        let ofFormat2 = access.pcrKey.isEmpty ? [] : [access.pcrKey]
        return Fields.join(names + numbers + [uniqueID, access.enrolment, encodedMechanisms, value] + ofFormat2)
    }

    private mutating func unshared() -> Shared {
        if !isKnownUniquelyReferenced(&shared) { shared = Shared(shared.contents) }
        return shared
    }
}
