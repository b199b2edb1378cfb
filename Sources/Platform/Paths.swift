/// Operations on files by name. None follows a symbolic link in the last component unless it says so.
package enum Paths {
    /// Nil if nothing has that name.
    package static func status(_ path: String, followingLinks: Bool = false) throws -> FileStatus? {
        var status = stat()
        if (followingLinks ? stat(path, &status) : lstat(path, &status)) == 0 { return FileStatus(status) }
        guard errno == ENOENT else { throw EnclaveError.system("examine \(path.quoted)") }
        return nil
    }

    package static func exists(_ path: String) throws -> Bool { try status(path) != nil }

    /// For an absolute path.
    package static func parent(of path: String) -> String {
        "/" + Bytes(path.utf8).split(separator: 0x2F).dropLast().joined(separator: [0x2F]).text
    }

    package static func lastComponent(of path: String) -> String { path.utf8.split(separator: 0x2F).last?.text ?? path }

    /// The path with every link followed; nil if it leads nowhere.
    package static func resolved(_ path: String) -> String? {
        // With no buffer, libc would take one from the host's allocator, which is not ours.
        var resolved = Bytes(repeating: 0, count: Int(PATH_MAX) + 1)
        guard realpath(path, &resolved) != nil else { return nil }
        return resolved.prefix { $0 != 0 }.text
    }

    package static func names(in folder: String) throws -> [String] {
        guard let listing = opendir(folder) else { throw EnclaveError.system("list \(folder.quoted)") }
        defer { closedir(listing) }
        var names: [String] = []
        while let entry = readdir(listing), let offset = MemoryLayout<dirent>.offset(of: \.d_name) {
            // The entry is only as long as its name, so d_name must not be read as a whole.
            names.append(String(cString: (UnsafeRawPointer(entry) + offset).assumingMemoryBound(to: CChar.self)))
        }
        return names.filter { $0 != "." && $0 != ".." }.sorted()
    }

    /// Makes the folder and its missing parents, durably, with mode 0700.
    package static func makeFolder(_ path: String) throws {
        guard try status(path, followingLinks: true) == nil else { return }
        try makeFolder(parent(of: path))
        guard mkdir(path, 0o700) == 0 || errno == EEXIST else { throw EnclaveError.system("make \(path.quoted)") }
        try syncFolder(parent(of: path))
    }

    package static func syncFolder(_ path: String) throws { try File(path, O_RDONLY | O_DIRECTORY).sync() }

    package static func move(_ path: String, to destination: String) throws {
        guard rename(path, destination) == 0 else { throw EnclaveError.system("rename \(path.quoted)") }
    }

    /// Removes a file, or a folder with all that it holds. `beforeRemoving` sees each regular file.
    package static func remove(_ path: String, beforeRemoving: (String) -> Void = { _ in }) throws {
        guard let type = try status(path)?.type else { return }
        if type == S_IFDIR {
            for name in try names(in: path) { try remove("\(path)/\(name)", beforeRemoving: beforeRemoving) }
        }
        if type == S_IFREG { beforeRemoving(path) }
        guard (type == S_IFDIR ? rmdir(path) : unlink(path)) == 0 else {
            throw EnclaveError.system("remove \(path.quoted)")
        }
    }

    /// The program that a shell would run for this name.
    package static func findProgram(_ name: String, searchPath: String?) -> String? {
        let folders = (searchPath ?? "/usr/local/bin:/usr/bin:/bin").split(separator: ":").filter { $0.hasPrefix("/") }
        let candidates = name.contains("/") ? [name] : folders.map { "\($0)/\(name)" }
        return candidates.first { access($0, X_OK) == 0 && (try? status($0, followingLinks: true))?.type == S_IFREG }
    }
}
