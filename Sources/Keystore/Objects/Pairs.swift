import Enclaves
import Formats

/// A private key and its public half.
package struct Pair {
    package let key: ObjectRecord
    package private(set) var half: ObjectRecord

    /// Completes the draft of a public half, or with none, makes the usual one.
    init(key: ObjectRecord, half draft: ObjectRecord? = nil) throws {
        self.key = key
        half = try draft ?? ObjectRecord(kind: .publicKey)
        if draft == nil {
            half.label = key.label
            half.flags = key.flags.intersection(.derive).union([.modifiable, .destroyable])
            half.flags.insert(key.algorithm?.family == .mlKEM ? .encapsulate : .verify)
        }
        if half.id.isEmpty { half.id = key.id }
        half.keyType = key.keyType
        half.value = key.value
        half.flags.insert(.local)
    }
}

extension Token {
    /// The public keys and certificates of a private key. They share its id or its label, and hold its public key.
    func companions(of key: ObjectRecord, in database: Database) throws -> [ObjectRecord] {
        let byLabel = key.label.isEmpty ? [] : try database.objects(slot: slot, ObjectQuery(label: key.label))
        return try (byLabel.filter { $0.id != key.id } + database.objects(slot: slot, ObjectQuery(id: key.id))).filter {
            other in
            switch other.kind {
            case .publicKey: other.value == key.value
            case .certificate: (try? Certificate(der: other.value)?.publicKey())?.rawRepresentation == key.value
            default: false
            }
        }
    }
}
