import Enclaves
import Formats

extension Token {
    /// The key's X.509 certificate as DER; the newest, if there are several.
    public func certificate(for key: Key) throws -> [UInt8]? {
        try read { database, _ in try companions(of: key.record, in: database).last(where: \.isPublicCertificate)?.value
        }
    }

    /// Stores a certificate where TLS clients look for it, in place of any earlier one. The file is PEM or DER; of a
    /// chain, only the key's own certificate is kept.
    public func setCertificate(_ file: [UInt8], for key: Key) throws {
        let publicKey = try key.publicKey()
        guard let certificate = try Certificate.all(in: file).first(where: { (try? $0.publicKey()) == publicKey })
        else {
            throw EnclaveError(
                .invalidInput,
                "The certificate is for another key, not \(key.name.quoted). Request one with `enclavectl csr`.")
        }
        var record = try ObjectRecord(kind: .certificate)
        (record.flags, record.value) = ([.modifiable, .copyable, .destroyable], certificate.der)
        try write { database in
            let owner = try own(key).record(in: database)
            (record.label, record.id) = (owner.label, owner.id)
            for old in try companions(of: owner, in: database)
            where old.isPublicCertificate && old.flags.contains(.destroyable) {
                try database.delete(old)
            }
            try database.insert(record, slot: slot)
        }
    }
}

extension ObjectRecord {
    fileprivate var isPublicCertificate: Bool { kind == .certificate && !flags.contains(.isPrivate) }
}
