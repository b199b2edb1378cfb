import Platform

/// The record of use: a file that processes append whole lines to, with no lock and no sync. When it is full it
/// becomes the older half, and the half before that is dropped.
struct UseLog {
    private typealias Name = StoreFolder.Name

    static let fullSize = 1 << 20
    /// How many keys' last uses are carried into a new file.
    private static let mostCarried = 2048

    let home: Folder

    /// Oldest first.
    func lines() throws -> [ArraySlice<UInt8>] {
        try [Name.olderUses, Name.uses].flatMap { try home.file($0, O_RDONLY).map(Self.lines) ?? [] }
    }

    /// `mayCreate` throws where a new file must not be made.
    func append(_ line: Bytes, mayCreate: () throws -> Void) throws {
        guard let file = try home.file(Name.uses, O_RDWR | O_APPEND) else {
            try mayCreate()
            return try Self.write(line, to: begin())
        }
        try Self.write(line, to: file)
        guard try file.status().size >= Self.fullSize, try file.tryLock(exclusive: true) else { return }
        defer { file.unlock() }
        // Another process may have retired the file since we opened it.
        guard try home.status(of: Name.uses)?.identity == file.status().identity else { return }
        try home.move(Name.uses, to: Name.olderUses)
        try Self.write(Self.carriedOver(from: file), to: begin())
    }

    /// A line that another process appends meanwhile may be lost.
    func forget(_ token: Token) throws {
        for name in [Name.olderUses, Name.uses] {
            guard let file = try home.file(name, O_RDONLY) else { continue }
            let kept = try Self.lines(of: file).filter { UseRecord(line: $0)?.token != token.label.printable }
            try home.publish(name, replacing: true) { try $0.write(kept.flatMap { $0 + [0x0A] }) }
        }
    }

    private func begin() throws -> File {
        do {
            return try home.create(Name.uses, O_WRONLY | O_APPEND)
        } catch {
            guard let made = try home.file(Name.uses, O_WRONLY | O_APPEND) else { throw error }
            return made
        }
    }

    private static func write(_ lines: Bytes, to file: File) throws {
        let status = try file.status()
        // Beyond RLIMIT_FSIZE the host would get a signal. A file that cannot be retired must not grow for ever.
        guard status.type == S_IFREG, status.size < 2 * fullSize, ep_may_write_up_to(off_t(4 * fullSize)) else {
            return
        }
        try file.write(lines)
    }

    private static func lines(of file: File) throws -> [ArraySlice<UInt8>] {
        let size = min(try file.status().size, 4 * fullSize)
        // What follows the last line end is still being written.
        return try file.read(upTo: size, at: 0).split(separator: 0x0A, omittingEmptySubsequences: false).dropLast()
    }

    /// A busy key would otherwise push out when a quiet one was last used.
    private static func carriedOver(from file: File) throws -> Bytes {
        var seen: Set<Bytes> = []
        var carried = Bytes()
        for line in try lines(of: file).reversed() where seen.count < mostCarried {
            guard let head = UseRecord.Head(line), head.isDone, seen.insert(head.keyID).inserted else { continue }
            carried +=
                UseRecord(
                    time: head.time, keyID: head.keyID, count: 0, outcome: UseRecord.done, token: "", key: "",
                    operation: "", program: ""
                ).line
        }
        return carried
    }
}

extension Token {
    /// A failure to write is ignored, since it must never fail a signature.
    func append(_ use: UseRecord) {
        try? ForkGate.inside {
            guard let files = try store.open() else { return }
            // A process that outlives a wipe must not bring the record back.
            try UseLog(home: files.home).append(use.line) { _ = try deviceKey() }
        }
    }
}

extension TokenStore {
    /// The record of use, oldest first.
    package func uses() throws -> [UseRecord] {
        let uses = try useLines().compactMap(UseRecord.init(line:)).filter { $0.count > 0 }
        // A batch is written some time after its last use.
        return uses.enumerated().sorted { ($0.element.time, $0.offset) < ($1.element.time, $1.offset) }.map(\.element)
    }

    /// When each key was last used with success, in Unix seconds, by its uniqueID.
    package func lastUses() throws -> [Bytes: Int] {
        let heads = try useLines().compactMap(UseRecord.Head.init).filter(\.isDone)
        return Dictionary(heads.map { ($0.keyID, $0.time) }, uniquingKeysWith: max)
    }

    private func useLines() throws -> [ArraySlice<UInt8>] {
        try store.open().map { try UseLog(home: $0.home).lines() } ?? []
    }
}
