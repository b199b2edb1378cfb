import Enclaves

extension Login {
    /// Gives a key another name, along with its public half, its certificates and any staged successor.
    ///
    /// - Throws: `.alreadyExists` if the name is taken, `.invalidInput` if it is not allowed, and `.notPermitted` if the
    ///   key was made unmodifiable.
    @discardableResult
    public func rename(_ key: Key, to name: String) throws -> Key {
        try Token.checkKeyName(name)
        return try write { database in
            let record = try token.own(key).record(in: database)
            guard record.flags.contains(.modifiable) else {
                throw EnclaveError(
                    .notPermitted, "The key was made unmodifiable (CKA_MODIFIABLE), so it keeps its name.")
            }
            try token.checkIsFree(name, in: database)
            if let staged = try token.stagedSuccessor(of: record, in: database) {
                let stagedName = name + Key.stagedSuffix
                try Token.checkKeyName(stagedName)
                try token.checkIsFree(stagedName, in: database)
                _ = try token.relabel(staged, as: Bytes(stagedName.utf8), in: database)
            }
            return try token.relabel(record, as: Bytes(name.utf8), in: database)
        }
    }
}

extension Token {
    /// The companions that had the key's label get the new one too.
    func relabel(_ key: ObjectRecord, as label: Bytes, in database: Database) throws -> Key {
        for var each in try relatives(in: database).dependants(of: key) + [key] where each.label == key.label {
            each.label = label
            try database.updateNames(of: each)
        }
        var relabelled = key
        relabelled.label = label
        return Key(relabelled, in: self)
    }
}
