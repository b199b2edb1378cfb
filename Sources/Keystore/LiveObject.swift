import Enclaves

/// An object as it is now, whichever process last changed it.
package final class LiveObject: @unchecked Sendable {
    /// The object at one moment. A new one is made whenever the store may have changed.
    final class Snapshot: Sendable {
        let record: ObjectRecord

        init(_ record: ObjectRecord) { self.record = record }
    }

    package let token: Token
    package let uniqueID: Bytes
    let number: Int64?
    /// A private key that is only in memory still ends with its token.
    private let dependsOnStore: Bool
    private let lock = Lock()
    private var snapshot: Snapshot?
    private var mark: ChangeMark?

    /// A stored object, read when it is first used.
    package init(number: Int64, uniqueID: Bytes, in token: Token) {
        (self.token, self.number, self.uniqueID, dependsOnStore) = (token, number, uniqueID, true)
    }

    init(_ record: ObjectRecord, in token: Token) {
        (self.token, number, uniqueID) = (token, record.number, record.uniqueID)
        dependsOnStore = record.number != nil || record.kind == .privateKey
        snapshot = Snapshot(record)
    }

    package var isStored: Bool { number != nil }

    /// As it was when it was last read, which may be long ago, if it was then a private key with this usage.
    package func lastKnownPrivateKey(for usage: ObjectFlags) -> ObjectRecord? {
        lock.withLock {
            snapshot?.record.kind == .privateKey && snapshot?.record.flags.contains(usage) == true
                ? snapshot?.record : nil
        }
    }

    /// Throws `.keyRemoved` or `.tokenRemoved` once it is gone.
    package func record() throws -> ObjectRecord { try current().record }

    package func checkExists() throws { _ = try current() }

    func current() throws -> Snapshot {
        lock.lock()
        let snapshot = snapshot
        let mark = mark
        lock.unlock()
        if let snapshot, !dependsOnStore || mark?.isCurrent == true { return snapshot }
        return try refresh()
    }

    /// Changes an object that is only in memory, wholly or not at all.
    func replace(with change: (ObjectRecord) throws -> ObjectRecord) throws {
        try lock.withLock {
            guard let record = snapshot?.record else { throw EnclaveError.keyRemoved }
            snapshot = Snapshot(try change(record))
        }
    }

    /// Ends an object that is only in memory, for operations that have already begun with it too. A stored one is read
    /// afresh at its next use.
    package func discard() { lock.withLock { snapshot = nil } }

    func record(in database: Database) throws -> ObjectRecord {
        guard let record = try number.flatMap({ try database.object(number: $0, uniqueID: uniqueID) }) else {
            throw EnclaveError.keyRemoved
        }
        return record
    }

    @inline(never)
    private func refresh() throws -> Snapshot {
        let renewed = lock.withLock { () -> Snapshot? in
            mark = mark?.renewed()
            return mark == nil ? nil : snapshot
        }
        if let renewed { return renewed }
        return try token.read { database, mark in
            let stored = isStored ? try record(in: database) : nil
            return try lock.withLock {
                guard let record = stored ?? snapshot?.record else { throw EnclaveError.keyRemoved }
                let fresh = Snapshot(record)
                (self.snapshot, self.mark) = (fresh, mark)
                return fresh
            }
        }
    }
}

extension EnclaveError {
    static let keyRemoved = EnclaveError(
        .keyRemoved, "The object has been deleted. `enclavectl list` shows the keys that are left.")
    static let tokenRemoved = EnclaveError(
        .tokenRemoved, "The token has been wiped or replaced. Open the token afresh.")
    package static let loginRequired = EnclaveError(
        .loginRequired, "This needs the user's login. Log in with the PIN first.")
}
