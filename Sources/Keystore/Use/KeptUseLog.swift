import Platform

/// Keeps the record open between an agent's uses, since finding it costs more than a signature does. The module never
/// comes here, so no host is left with the descriptor.
final class KeptUseLog: @unchecked Sendable {
    private struct Kept {
        let home: String
        let file: File
        let until: Double
    }

    static let shared = KeptUseLog()

    /// For how long a file that someone has moved away may still be written to.
    private static let keptSeconds = 1.0

    private let lock = Lock()
    private var kept: Kept?

    func append(_ use: UseRecord, for token: Token) {
        let home = token.store.folder.home
        let now = Host.uptime
        if let kept = lock.withLock({ kept }), kept.home == home, now < kept.until, Self.add(use.line, to: kept.file) {
            return
        }
        token.append(use)
        let file = try? token.store.open()?.home.file(StoreFolder.Name.uses, O_WRONLY | O_APPEND)
        lock.withLock { kept = file.map { Kept(home: home, file: $0, until: now + Self.keptSeconds) } }
    }

    /// False for a file that has been erased or replaced, or is full.
    private static func add(_ line: Bytes, to file: File) -> Bool {
        guard let status = try? file.status(), status.type == S_IFREG, status.hasName, status.size < UseLog.fullSize
        else { return false }
        return write(file.descriptor, line, line.count) == line.count
    }
}
