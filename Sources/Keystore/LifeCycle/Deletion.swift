import Enclaves

extension Login {
    /// Destroys the key, with its public key and its certificates. It cannot be brought back.
    ///
    /// - Throws: `.keyRemoved` if it is gone already, `.notPermitted` if it was made indestructible, and
    ///   `.loginRequired`.
    public func delete(_ key: Key) throws {
        try checkIsOpen()
        let object = try token.own(key)
        try write { database in
            let record = try object.record(in: database)
            guard record.flags.contains(.destroyable) else {
                throw EnclaveError(
                    .notPermitted, "The key was made indestructible (CKA_DESTROYABLE). Only a wipe removes it.")
            }
            let relatives = token.relatives(in: database)
            let hasCopy = try relatives.halves(.privateKey, of: record).count > 1
            let attachments = hasCopy ? [] : try token.attachments(of: record, in: database)
            for each in try relatives.dependants(of: record) + attachments + [record]
            where each.flags.contains(.destroyable) { try database.delete(each) }
        }
        close(object)
    }
}
