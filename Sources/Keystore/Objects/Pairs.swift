import Enclaves
import Formats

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
