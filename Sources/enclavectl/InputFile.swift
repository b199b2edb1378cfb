/// A file that the user named, or standard input.
struct InputFile {
    let file: File

    init(_ path: String) throws {
        file = path == "-" ? File(descriptor: dup(STDIN_FILENO), path: "standard input") : try File(path, O_RDONLY)
    }

    /// Reads a key, signature or certificate file, and puts its name into any complaint.
    func parse<Result>(_ parser: (Bytes) throws -> Result) throws -> Result {
        let contents = try file.readAll(limit: Limits.fileLength).exposed
        do {
            return try parser(contents)
        } catch let error as EnclaveError where error.reason == .invalidInput || error.reason == .unsupported {
            throw EnclaveError(error.reason, "Cannot use \(file.path.quoted). \(error)")
        }
    }

    func publicKey() throws -> PublicKey { try parse(PublicKey.init(parsing:)) }

    func message(extra: Int = 0) throws -> SecretBytes { try file.readAll(limit: Limits.messageLength + extra) }

    /// In constant memory.
    func sha256() throws -> Bytes {
        let digester = try Digester(.sha256)
        try file.readPieces(digester.update)
        return try digester.finish()
    }

    func pin() throws -> PIN {
        let contents = try file.readAll(limit: 4096)
        guard let line = try SavedText.secretLine(contents) else {
            throw EnclaveError(
                .invalidInput, "\(file.path.quoted) is empty, or is not one line of text. Put only the PIN in it.")
        }
        if line.withUnsafeBytes({ $0.first?.isBlank == true || $0.last?.isBlank == true }) {
            Terminal.note(
                "Warning: the PIN in \(file.path.quoted) starts or ends with a blank, which counts as part of it.")
        }
        return try line.withUnsafeBytes(PIN.init(bytes:))
    }
}
