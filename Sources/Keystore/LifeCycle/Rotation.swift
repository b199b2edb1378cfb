import Enclaves
import Formats

/// The result of `Login.rotate`.
public struct Rotation: Sendable {
    /// It has the old key's name.
    public let successor: Key
    /// The old key under its new name.
    public let retired: Key
    /// A compact JWS by the old key. Nil if that key is dead or cannot sign: the successor must be enrolled afresh.
    public let handover: String?
}

extension Login {
    /// Makes a successor with the same algorithm and restrictions, which takes the key's name in one transaction.
    public func rotate(_ key: Key) throws -> Rotation { try rotate(key, audience: nil) }

    /// As `rotate(_:)`, with a hand-over that names whom it is meant for.
    public func rotate(_ key: Key, audience: String?) throws -> Rotation {
        let object = try token.own(key)
        let old = try object.record()
        guard !old.label.isEmpty else {
            throw EnclaveError(
                .invalidInput,
                "The key has no name for a successor to take. Give it a CKA_LABEL, or generate another key.")
        }
        // An altered record must not pass a weaker policy on.
        _ = try verify(old)
        var draft = try ObjectRecord(kind: .privateKey)
        (draft.label, draft.access, draft.mechanisms, draft.extras) = (
            old.label, old.access, old.mechanisms, old.extras
        )
        draft.flags = old.flags.subtracting(.invalidated)
        let pair = try generatePair(old.publicKey().algorithm, key: draft, policy: old.access.policy)
        let handover = try signHandover(to: pair.key.publicKey(), by: key, audience: audience)
        return try write { database in
            var retired = try object.record(in: database)
            guard retired.label == key.record.label else {
                throw EnclaveError(
                    .alreadyExists, "Another process has just renamed or rotated the key. Check `enclavectl list`.")
            }
            let label = try retiredLabel(for: retired, in: database)
            for var each in try token.companions(of: retired, in: database) + [retired]
            where each.label == retired.label {
                each.label = label
                try database.update(each)
            }
            retired.label = label
            return Rotation(
                successor: try insert(pair, into: database), retired: Key(retired, in: token), handover: handover)
        }
    }

    private func signHandover(to successor: PublicKey, by key: Key, audience: String?) throws -> String? {
        guard key.record.flags.contains(.sign), key.record.mechanisms.isEmpty, successor.algorithm.family != .mlKEM
        else { return nil }
        do {
            let handover = Handover(successor: successor, issuedAt: Host.unixTime, audience: audience)
            return try handover.signed(as: key.publicKey()) { try sign($0, with: key) }
        } catch  where [.keyInvalidated, .bootStateChanged, .keyDamaged].contains(error.reason) {
            return nil
        }
    }

    private func retiredLabel(for key: ObjectRecord, in database: Database) throws -> Bytes {
        let suffix = ".retired-\(Host.format(unixTime: Host.unixTime, as: "%Y%m%d") ?? "")"
        var count = 1
        while true {
            let ending = Bytes((count == 1 ? suffix : "\(suffix)-\(count)").utf8)
            let label = key.label.prefix(Limits.nameLength - ending.count) + ending
            if try database.objects(slot: token.slot, ObjectQuery(label: Bytes(label))).isEmpty { return Bytes(label) }
            count += 1
        }
    }
}
