/// What a handle stands for.
final class Object: Sendable {
    let live: LiveObject
    let isPrivate: Bool
    /// The session whose end destroys it; nil for a token object.
    let owner: CK_SESSION_HANDLE?
    /// Key schedules, kept only for a key that is in memory anyway.
    let ciphers: Pool<AESGCM>?

    init(_ live: LiveObject, isPrivate: Bool, owner: CK_SESSION_HANDLE? = nil, isAESKey: Bool = false) {
        self.live = live
        self.isPrivate = isPrivate
        self.owner = owner
        ciphers = isAESKey && owner != nil ? Pool() : nil
    }
}

/// An object's contents at one moment.
struct ObjectView {
    let record: ObjectRecord
    let isToken: Bool
    let slot: Slot

    func read(_ type: CK_ATTRIBUTE_TYPE) throws -> any ByteSource {
        try Attribute.require(type, in: Attribute.Classes(of: record)).read(from: self)
    }

    /// The value of a secret key, a data object or a certificate.
    func secret() throws -> SecretBytes {
        guard record.hasSecret else { return try SecretBytes(copying: record.value) }
        return try slot.token.secret(of: record, login: record.isSealed ? slot.user() : nil)
    }

    /// An attribute that is absent or may not be read matches nothing.
    func matches(_ template: Template) -> Bool { template.entries.allSatisfy { has($0.type, equalTo: $0.value) } }

    func has(_ type: CK_ATTRIBUTE_TYPE, equalTo wanted: RawBytes) -> Bool {
        (try? Attribute.find(type, in: Attribute.Classes(of: record))?.read(from: self))?.constantTimeEquals(wanted)
            == true
    }
}

/// The object behind a handle, with its contents now.
struct Resolved {
    let object: Object
    let view: ObjectView

    var record: ObjectRecord { view.record }

    func secret() throws -> SecretBytes { try view.secret() }
}
