import Primitives

/// The files of a store. Whoever changes them holds the folder's lock, but for the counters, which have their own.
package struct StoreFolder: Sendable {
    package let home: String

    package var database: String { "\(home)/tokens.db" }
    package var device: String { "\(home)/device" }
    package var secret: String { "\(device)/secret" }
    var journal: String { "\(database)-journal" }
    var changes: String { "\(device)/changes" }
    var setAside: String { "\(home)/set-aside" }
    /// What `device` is renamed to by a wipe. While it exists, the store counts as empty.
    var wiped: String { "\(home)/wiped" }

    private static let secretLength = 32

    func attempts(slot: Int) -> String { "\(device)/attempts-\(slot)" }

    /// Nil if there is none.
    func deviceSecret() throws -> SecretBytes? {
        try refuseLink(device)
        guard let file = try File.openIfPresent(secret, O_RDONLY | O_NOFOLLOW) else { return nil }
        guard try file.status().size == Self.secretLength else {
            throw EnclaveError.damaged(secret, "its length is wrong")
        }
        return try file.readAll(limit: Self.secretLength)
    }

    /// Makes the secret of a new store. That of an old one is never made again, since its tokens depend on it.
    func ensureDeviceSecret() throws -> SecretBytes {
        if let existing = try deviceSecret() { return existing }
        guard try !Paths.exists(database) else { throw missingSecret }
        try makeFolder(device)
        let fresh = try SecretBytes(randomCount: Self.secretLength)
        try publish(secret) { try $0.write(fresh) }
        return fresh
    }

    var missingSecret: EnclaveError {
        .foreignDevice("The device secret \(secret.quoted) is missing: the token was wiped, or made on another device")
    }

    /// Makes a file appear whole and durable, or not at all. `link` never replaces one that exists.
    func publish(_ path: String, fill: (File) throws -> Void) throws {
        let draft = "\(path).new"
        try Paths.remove(draft)
        defer { unlink(draft) }
        let file = try File(draft, O_RDWR | O_CREAT | O_EXCL)
        try adopt(file)
        try fill(file)
        try file.sync()
        guard link(draft, path) == 0 else { throw EnclaveError.system("make \(path.quoted)") }
        try Paths.syncFolder(Paths.parent(of: path))
    }

    /// A kill in the middle of `publish` leaves a second name for the file.
    func discardDrafts() { for path in [database, secret] { unlink("\(path).new") } }

    func makeFolder(_ path: String) throws {
        try Paths.makeFolder(path)
        try adopt(File(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW))
    }

    /// Erases all that a committed wipe has left. It can be repeated after any interruption.
    func finishWipe() throws {
        guard try Paths.exists(wiped) else { return }
        try checkHoldsOnlyOurFiles(wiped)
        for path in [journal, database, "\(database).new", setAside] {
            try Paths.remove(path, beforeRemoving: overwriteSecret)
        }
        try Paths.syncFolder(home)
        try Paths.remove(wiped, beforeRemoving: overwriteSecret)
        try Paths.syncFolder(home)
    }

    /// The home may be set wrongly, and a folder that only shares a name with one of ours must not be erased.
    func checkHoldsOnlyOurFiles(_ path: String) throws {
        try refuseLink(path)
        let patterns =
            path == setAside
            ? ["[0-9]*T[0-9]*Z-????"] : ["secret", "changes", "attempts-[0-9]*"].flatMap { [$0, "\($0).new"] }
        let isOurs = { (name: String) in
            (patterns + [".DS_Store"]).contains { (pattern: String) in fnmatch(pattern, name, 0) == 0 }
        }
        guard try Paths.exists(path), let other = try Paths.names(in: path).first(where: { !isOurs($0) }) else {
            return
        }
        throw EnclaveError(
            .notPermitted,
            "\(path.quoted) holds \(other.quoted), which is no part of a store. Move it, or check ENCLAVE_PKCS11_HOME.")
    }

    /// A wipe would remove the link, and leave the secret.
    func refuseLink(_ path: String) throws {
        if try Paths.status(path)?.type == S_IFLNK { throw EnclaveError.system("open \(path.quoted)", code: ELOOP) }
    }

    /// As far as the file system writes in place.
    private func overwriteSecret(_ path: String) {
        guard Paths.lastComponent(of: path).hasPrefix("secret"), let file = try? File(path, O_WRONLY | O_NOFOLLOW)
        else { return }
        try? file.write(Bytes(repeating: 0, count: Self.secretLength), at: 0)
        try? file.sync()
    }

    /// What root makes in another account's store must stay usable by that account.
    private func adopt(_ file: File) throws {
        guard geteuid() == 0, let folder = try Paths.status(home, followingLinks: true), folder.owner != 0 else {
            return
        }
        guard fchown(file.descriptor, folder.owner, folder.group) == 0 else {
            throw EnclaveError.system("set the owner of \(file.path.quoted)")
        }
    }
}
