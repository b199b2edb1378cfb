import Primitives

/// Transactions on a store that other threads and processes share.
///
/// Readers share a lock on the folder and a writer has it alone, so the database and the files beside it change as one.
final class Store: @unchecked Sendable {
    let folder: StoreFolder
    private let lock = Lock()
    private var connection: (database: Database, identity: FileStatus.Identity, generation: Int)?
    private var mark: ChangeMark?

    init(home: String) {
        folder = StoreFolder(home: home)
        ForkGate.watch()
    }

    deinit { disconnect() }

    /// Nil if the store is empty. Makes no file.
    func read<Result>(_ body: (Database, ChangeMark?) throws -> Result) throws -> Result? {
        try locked(exclusive: false) {
            guard try !Paths.exists(folder.wiped), let database = try connect() else { return nil }
            mark = try ChangeMark(path: folder.changes, after: mark)
            return try transaction(on: database, writing: false) { try body(database, mark) }
        }
    }

    /// One transaction, durable when it returns. Nil if the store is empty.
    func write<Result>(_ body: (Database) throws -> Result) throws -> Result? {
        try locked(exclusive: true) {
            try folder.finishWipe()
            return try commit(body)
        }
    }

    /// For changes beyond the database. Makes the folder.
    func exclusively<Result>(_ body: (Exclusive) throws -> Result) throws -> Result {
        try Paths.makeFolder(folder.home)
        let result = try locked(exclusive: true) {
            try folder.finishWipe()
            return .some(try body(Exclusive(store: self)))
        }
        guard let result else { throw EnclaveError.system("open \(folder.home.quoted)", code: ENOENT) }
        return result
    }

    /// What the holder of the writer's lock may do.
    struct Exclusive {
        fileprivate let store: Store

        func write(_ body: (Database) throws -> Void) throws { try store.commit(body) }

        /// Before the database's file is moved, copied or erased.
        func release() throws {
            try store.announceChange()
            store.disconnect()
        }

        func ensureDatabase() throws {
            store.folder.discardDrafts()
            guard try !Paths.exists(store.folder.database) else { return }
            // SQLite would play an old journal into the new file.
            try Paths.remove(store.folder.journal)
            try store.folder.publish(store.folder.database) { draft in
                try Database(path: Paths.resolved(draft.path) ?? draft.path).execute(
                    "PRAGMA journal_mode = OFF; BEGIN; \(Schema.definition) COMMIT")
            }
        }
    }

    private func commit<Result>(_ body: (Database) throws -> Result) throws -> Result? {
        guard let database = try connect() else { return nil }
        return try transaction(on: database, writing: true) {
            let result = try body(database)
            try announceChange()
            return result
        }
    }

    private func transaction<Result>(on database: Database, writing: Bool, _ body: () throws -> Result) throws -> Result
    {
        try database.transaction(writing: writing) {
            try Schema.check(database)
            return try body()
        }
    }

    /// Only running processes read the mark, so it need not reach the disk.
    private func announceChange() throws {
        let fresh = try Random.bytes(ChangeMark.length)
        if let file = try File.openIfPresent(folder.changes, O_WRONLY | O_NOFOLLOW) {
            try file.write(fresh, at: 0)
        } else if try Paths.exists(folder.device) {
            try folder.publish(folder.changes) { try $0.write(fresh) }
        }
    }

    private func locked<Result>(exclusive: Bool, _ body: () throws -> Result?) throws -> Result? {
        try ForkGate.inside {
            try lock.withLock {
                // Opened for each use: a descriptor shared with a forked child would share the lock as well.
                guard try Paths.status(folder.home, followingLinks: true) != nil else { return nil }
                return try File(folder.home, O_RDONLY | O_DIRECTORY).withLock(exclusive: exclusive, body)
            }
        }
    }

    private func connect() throws -> Database? {
        let status = try Paths.status(folder.database)
        if connection?.identity != status?.identity || connection?.generation != ForkGate.generation { disconnect() }
        guard let status else { return nil }
        if status.type != S_IFREG { try folder.refuseLink(folder.database) }
        // SQLite would take an empty file for a new database.
        guard status.size > 0 else { throw EnclaveError.damaged(folder.database, "it is empty") }
        if connection == nil {
            connection = (
                try Database(path: Paths.resolved(folder.database) ?? folder.database), status.identity,
                ForkGate.generation
            )
        }
        return connection?.database
    }

    private func disconnect() {
        // SQLite forbids any use of a parent's connection, even closing it.
        if let connection, connection.generation != ForkGate.generation {
            _ = Unmanaged.passRetained(connection.database)
        }
        connection = nil
    }
}
