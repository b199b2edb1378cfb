package struct FileStatus: Sendable {
    /// Tells a file from another that has taken its name.
    package struct Identity: Equatable, Sendable {
        let device: dev_t
        let inode: ino_t
    }

    package let identity: Identity
    package let size: Int
    package let owner: uid_t
    package let group: gid_t
    package let permissions: mode_t
    /// One of the S_IF constants.
    package let type: mode_t
    /// False for an open file that has been removed or replaced.
    package let hasName: Bool
    /// Nanoseconds since 1970.
    package let modified: Int64

    init(_ status: stat) {
        identity = Identity(device: status.st_dev, inode: status.st_ino)
        size = Int(status.st_size)
        owner = status.st_uid
        group = status.st_gid
        permissions = status.st_mode & 0o777
        type = status.st_mode & S_IFMT
        hasName = status.st_nlink > 0
        #if os(macOS)
        let time = status.st_mtimespec
        #else
        let time = status.st_mtim
        #endif
        modified = Int64(time.tv_sec) &* 1_000_000_000 &+ Int64(time.tv_nsec)
    }
}
