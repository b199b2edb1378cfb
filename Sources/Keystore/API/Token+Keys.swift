import Enclaves
import Formats

/// Keys by name. None of this needs a login or touches the device.
extension Token {
    /// In order of creation.
    ///
    /// - Throws: What reading a `TokenStore` throws.
    public func keys() throws -> [Key] { try keys(ObjectQuery(kind: .privateKey)) }

    /// The keys with this label or ssh fingerprint, or that this `pkcs11:` URI describes.
    package func keys(named name: String) throws -> [Key] {
        guard PKCS11URI.looksLikeOne(name) else {
            let labelled = try keys(ObjectQuery(kind: .privateKey, label: Bytes(name.utf8)))
            guard labelled.isEmpty, name.hasPrefix("SHA256:") else { return labelled }
            return try keys().filter { $0.fingerprint == name }
        }
        let uri = try PKCS11URI(parsing: name)
        guard uri["object"] ?? uri["id"] != nil, (uri["type"]?.text ?? "private") == "private" else {
            throw EnclaveError(
                .invalidInput,
                "A key's URI has an object or an id, and no type but private. `enclavectl uri` prints one.")
        }
        return isDescribed(by: uri) ? try keys(ObjectQuery(kind: .privateKey, label: uri["object"], id: uri["id"])) : []
    }

    /// The one key with this label, or that this `pkcs11:` URI describes.
    ///
    /// - Throws: `.notFound` if there is none, and `.invalidInput` if there are several or the URI is malformed.
    public func key(named name: String) throws -> Key {
        let matches = try keys(named: name)
        guard let key = matches.first else {
            throw EnclaveError(
                .notFound, "The token \(label.quoted) has no key \(name.quoted). `enclavectl list` shows its keys.")
        }
        // Exact copies differ in nothing that a person could name, so the first stands for them.
        let names = Set(matches.map { Fields.join([$0.record.label, $0.id, $0.record.value]) })
        guard names.count == 1 else {
            let uris = Set(matches.map(\.exactURI)).sorted()
            let choices = uris.count == names.count ? uris : matches.map { $0.fingerprint ?? $0.exactURI }
            throw EnclaveError(
                .invalidInput,
                "\(matches.count) keys match \(name.quoted). Name one as "
                    + choices.prefix(5).map(\.shellWord).joined(separator: " or "))
        }
        return key
    }

    package func isDescribed(by uri: PKCS11URI) -> Bool {
        let own = [
            "serial": serial, "slot-id": String(slot), "model": record.backend, "manufacturer": Product.name,
            "library-manufacturer": Product.name,
        ]
        return (uri["token"] ?? record.label) == record.label && own.allSatisfy { (uri[$0]?.text ?? $1) == $1 }
    }

    func own(_ key: Key) throws -> LiveObject {
        guard key.token.serial == serial else {
            throw EnclaveError(
                .invalidInput, "The key \(key.name.quoted) belongs to another token. Log in to that one.")
        }
        return key.token === self ? key.object : LiveObject(key.record, in: self)
    }

    private func keys(_ query: ObjectQuery) throws -> [Key] {
        try read { database, _ in try database.objects(slot: slot, spelledAnyWay: query) }.map { Key($0, in: self) }
    }
}
