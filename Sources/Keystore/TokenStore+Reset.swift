import Enclaves

extension TokenStore {
    /// Destroys every token and the device secret, and all that was set aside. Running processes stop at their next
    /// operation, and no copy of the database works again.
    public func wipe() throws {
        guard try [folder.database, folder.device, folder.wiped, folder.setAside].contains(where: Paths.exists) else {
            return
        }
        try store.exclusively { exclusive in
            try [folder.device, folder.setAside].forEach(folder.checkHoldsOnlyOurFiles)
            try exclusive.release()
            if try Paths.exists(folder.device) {
                try Paths.move(folder.device, to: folder.wiped)
            } else {
                try folder.makeFolder(folder.wiped)
            }
            try Paths.syncFolder(home)
            try folder.finishWipe()
        }
    }

    /// Reads the whole database, and throws `.storeDamaged` for any fault in it or in the device secret.
    package func checkIntegrity() throws {
        _ = try folder.deviceSecret()
        try store.read { database, _ in
            let report = try database.all("PRAGMA integrity_check(1)") { $0.text(0) }.joined()
            guard report == "ok" else { throw database.damaged(report.printable) }
        }
    }

    /// The tokens that can never work here again; nil if the database itself is damaged. A device that is only out of
    /// reach is an error.
    package func deadTokens() throws -> [Token]? {
        do {
            try checkIntegrity()
            let all = try tokens()
            // Tokens that need a secret which is gone are dead. With none, the database alone is in the way.
            if all.isEmpty, try Paths.exists(folder.database), try folder.deviceSecret() == nil { return nil }
            return try all.filter { token in
                do {
                    try token.checkDevice()
                    return try !token.damagedSeals().canRecover
                } catch  where error.reason == .foreignDevice || error.reason == .storeDamaged {
                    return true
                }
            }
        } catch  where error.reason == .storeDamaged {
            return nil
        }
    }

    /// Moves dead tokens, or a damaged database, to a folder that is a whole store of its own. Working tokens stay.
    ///
    /// - Returns: That folder, or nil if nothing was dead.
    @discardableResult
    public func setAsideDeadTokens() throws -> String? {
        let examined = try fingerprint()
        let dead = try deadTokens()
        guard dead?.isEmpty != true else { return nil }
        return try store.exclusively { exclusive in
            guard try fingerprint() == examined else {
                throw EnclaveError(
                    .alreadyExists, "Another process has just replaced the store. Check `enclavectl list`.")
            }
            try folder.checkHoldsOnlyOurFiles(folder.device)
            var working: [TokenRecord] = []
            if let dead {
                try exclusive.write {
                    working = try $0.tokens().filter { record in !dead.contains { $0.serial == record.serial } }
                }
            }
            try exclusive.release()
            let aside = try copyAside()
            if let dead, !working.isEmpty {
                // Left in the copy, a working token would keep the keys that are later deleted from it.
                try Store(home: aside.home).write { database in try working.forEach(database.delete) }
                try exclusive.write { database in for token in dead { try database.delete(token.record) } }
            } else {
                for path in [folder.database, folder.journal, folder.device] { try Paths.remove(path) }
                try Paths.syncFolder(home)
            }
            return aside.home
        }
    }

    /// Differs once the store has been replaced.
    private func fingerprint() throws -> (FileStatus.Identity?, Bytes?) {
        let secret = try File.openIfPresent(folder.secret, O_RDONLY | O_NOFOLLOW)?.readAll(limit: Limits.fileLength)
        return (try Paths.status(folder.database)?.identity, try secret.map { try Hash.sha256.digest(of: $0) })
    }

    private func copyAside() throws -> StoreFolder {
        let time = Host.format(unixTime: Host.unixTime, as: "%Y%m%dT%H%M%SZ") ?? ""
        let aside = StoreFolder(home: "\(folder.setAside)/\(time)-\(try Random.bytes(2).hex)")
        for path in [folder.setAside, aside.home, aside.device] { try folder.makeFolder(path) }
        let deviceFiles = try Paths.exists(folder.device) ? Paths.names(in: folder.device).map { "device/\($0)" } : []
        for name in [folder.database, folder.journal].map(Paths.lastComponent) + deviceFiles {
            guard let source = try File.openIfPresent("\(home)/\(name)", O_RDONLY | O_NOFOLLOW) else { continue }
            try folder.publish("\(aside.home)/\(name)") { copy in try source.readPieces { try copy.write($0) } }
        }
        return aside
    }
}
