import Platform

/// A request to authenticate, of RFC 4252, section 7, or its host-bound form.
struct LoginData {
    private static let messageNumber: UInt8 = 50
    private static let hostBound = "publickey-hostbound-v00@openssh.com"

    let sessionID: Bytes
    let user: String
    let key: Bytes
    /// Only in the host-bound form.
    let hostKey: Bytes?

    init(_ data: Bytes) throws {
        var reader = WireReader(data)
        sessionID = try reader.string()
        guard try reader.number(UInt8.self) == Self.messageNumber else { throw WireReader.Malformed() }
        user = try reader.text()
        let service = try reader.text()
        let method = try reader.text()
        guard service == "ssh-connection", ["publickey", Self.hostBound].contains(method), try reader.flag() else {
            throw WireReader.Malformed()
        }
        // The signature's algorithm.
        _ = try reader.string()
        key = try reader.string()
        hostKey = method == Self.hostBound ? try reader.string() : nil
        try reader.end()
    }
}

/// What a client wants signed. Data counts as one kind only if all of it has that form.
enum SignedData {
    case login(LoginData)
    case signature(namespace: String)
    case certificate(SSHKey.Certificate)
    case unknown

    init(_ data: Bytes, for key: Bytes) {
        if let login = try? LoginData(data), login.key == key {
            self = .login(login)
        } else {
            self = (try? Self.signature(data)) ?? (try? Self.certificate(data)) ?? .unknown
        }
    }

    /// OpenSSH's PROTOCOL.sshsig.
    private static func signature(_ data: Bytes) throws -> SignedData? {
        var reader = WireReader(data)
        guard try reader.take(6).elementsEqual("SSHSIG".utf8) else { return nil }
        let namespace = try reader.text()
        // A reserved field, the hash's name, and the hash.
        for _ in 0..<3 { _ = try reader.string() }
        try reader.end()
        return .signature(namespace: namespace)
    }

    private static func certificate(_ data: Bytes) throws -> SignedData? {
        var reader = WireReader(data)
        let key = try SSHKey(from: &reader)
        try reader.end()
        return key.certificate.map(SignedData.certificate)
    }
}
