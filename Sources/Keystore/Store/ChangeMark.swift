import Primitives

/// Tells whether the store may have changed since the mark was taken, at the cost of one read from the page cache.
///
/// Each writer puts new random bytes into `device/changes` before it commits. The file is read and not mapped,
/// because truncating a mapped file would kill the host.
struct ChangeMark: Sendable {
    static let length = MemoryLayout<UInt64>.size
    /// How long we trust that the open file is still the store's, which restoring a backup would end unannounced.
    private static let trustSeconds = 1.0

    private let file: File
    private let identity: FileStatus.Identity
    private let value: UInt64
    private var trustedUntil = Host.uptime + trustSeconds

    /// Nil if the store has no such file. An earlier mark lends its descriptor.
    init?(path: String, after earlier: ChangeMark?) throws {
        guard let identity = try Paths.status(path)?.identity else { return nil }
        let file = try earlier.flatMap { $0.identity == identity ? $0.file : nil } ?? File(path, O_RDONLY | O_NOFOLLOW)
        guard let value = Self.read(file) else { return nil }
        (self.file, self.identity, self.value) = (file, identity, value)
    }

    var isCurrent: Bool { Self.read(file) == value && Host.uptime < trustedUntil }

    /// The same mark for another while, if only its time was up.
    func renewed() -> ChangeMark? {
        guard Self.read(file) == value, (try? Paths.status(file.path))?.identity == identity else { return nil }
        var renewed = self
        renewed.trustedUntil = Host.uptime + Self.trustSeconds
        return renewed
    }

    private static func read(_ file: File) -> UInt64? {
        var value: UInt64 = 0
        return pread(file.descriptor, &value, length, 0) == length ? value : nil
    }
}
