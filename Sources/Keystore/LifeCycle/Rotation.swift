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
    /// Replaces a key by a successor with the same algorithm and restrictions, which takes its name in one transaction.
    /// That is the one that `stageSuccessor(of:)` made, if there is one.
    ///
    /// - Throws: `.keyDamaged` if the key's record was altered, `.invalidInput` if it has no name, and what signing
    ///   with it throws.
    public func rotate(_ key: Key) throws -> Rotation { try rotate(key, audience: nil) }

    /// Makes the key that a later `rotate` will promote, under the name `NAME.next`. It can be certified first.
    ///
    /// - Throws: `.alreadyExists` if that name is taken, and `.keyDamaged` if the key's record was altered.
    @discardableResult
    public func stageSuccessor(of key: Key) throws -> Key {
        let old = try rotatable(key)
        let name = old.record.label.text + Key.stagedSuffix
        try token.checkIsFree(name)
        let pair = try makeSuccessor(of: old, labelled: Bytes(name.utf8), uniqueID: Staging.uniqueID(after: old.record))
        return try write { database in
            _ = try token.own(key).record(in: database)
            try token.checkIsFree(name, in: database)
            return try insert(pair, into: database)
        }
    }

    package func rotate(_ key: Key, audience: String?) throws -> Rotation {
        let old = try rotatable(key)
        let staged = try token.stagedSuccessor(of: key).map { try verify($0.record).record }
        let pair = try staged.map { try Pair(key: $0) } ?? makeSuccessor(of: old, labelled: old.record.label)
        let handover = try signHandover(to: pair.key.publicKey(), by: key, audience: audience)
        return try write { database in
            let present = try token.own(key).record(in: database)
            guard present.label == key.record.label else {
                throw EnclaveError(
                    .alreadyExists, "Another process has just renamed or rotated the key. Check `enclavectl list`.")
            }
            let retired = try token.relabel(present, as: retiredLabel(for: present, in: database), in: database)
            guard let staged else {
                return Rotation(successor: try insert(pair, into: database), retired: retired, handover: handover)
            }
            let successor = try token.relabel(
                LiveObject(staged, in: token).record(in: database), as: present.label, in: database)
            return Rotation(successor: successor, retired: retired, handover: handover)
        }
    }

    /// An altered record must not pass a weaker policy on.
    private func rotatable(_ key: Key) throws -> VerifiedObject {
        let record = try token.own(key).record()
        guard !record.label.isEmpty else {
            throw EnclaveError(
                .invalidInput, "The key has no name for a successor to take. Give it one with `enclavectl rename`.")
        }
        return try verify(record)
    }

    private func makeSuccessor(of old: VerifiedObject, labelled label: Bytes, uniqueID: Bytes? = nil) throws -> Pair {
        var draft = try ObjectRecord(kind: .privateKey)
        if let uniqueID { draft.uniqueID = uniqueID }
        draft.label = label
        draft.access = old.record.access
        draft.mechanisms = old.record.mechanisms
        draft.extras = old.record.extras
        draft.flags = old.record.flags.subtracting(.invalidated)
        return try generatePair(old.record.publicKey().algorithm, key: draft, policy: draft.access.policy)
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
