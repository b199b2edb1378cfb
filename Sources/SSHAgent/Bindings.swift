import Platform

/// The ssh sessions that a connection has been tied to with session-bind@openssh.com.
struct Bindings {
    struct Binding {
        let hostKey: Bytes
        let sessionID: Bytes
        let isForwarding: Bool
    }

    static let extensionName = "session-bind@openssh.com"
    static let most = 16
    static let longest = 32 << 10

    private(set) var accepted: [Binding] = []
    private var hasRefused = false

    /// ssh goes on to forward a connection whose binding was refused, so that counts too. It is never undone.
    var isForwarded: Bool { hasRefused || accepted.contains(where: \.isForwarding) }

    /// The key of the first machine that the connection was forwarded to. All that came later is that machine's word.
    var forwarder: Bytes? { first.flatMap { $0.isForwarding ? $0.hostKey : nil } }

    /// The first binding, unless one was refused before it.
    private var first: Binding?

    /// False if it is refused.
    mutating func add(from reader: WireReader) -> Bool {
        guard let binding = try? Self.verified(reader), admits(binding) else {
            hasRefused = true
            return false
        }
        if accepted.isEmpty, !hasRefused { first = binding }
        if !accepted.contains(where: { $0.sessionID == binding.sessionID }) { accepted.append(binding) }
        return true
    }

    /// The key of the server that a login is really for, or nil if that is not proved.
    func hostKey(for login: LoginData) -> Bytes? {
        guard let last = accepted.last, !last.isForwarding, last.sessionID == login.sessionID else { return nil }
        // A remote machine can replay another server's binding. Only the host-bound form ties the signature to it.
        guard let claimed = login.hostKey else { return isForwarded ? nil : last.hostKey }
        return claimed == last.hostKey ? claimed : nil
    }

    private func admits(_ binding: Binding) -> Bool {
        guard accepted.allSatisfy(\.isForwarding) else { return false }
        if let same = accepted.first(where: { $0.sessionID == binding.sessionID }) {
            return same.hostKey == binding.hostKey
        }
        return accepted.count < Self.most
    }

    private static func verified(_ given: WireReader) throws -> Binding? {
        guard given.rest.count <= longest else { return nil }
        var reader = given
        let hostKey = try reader.string()
        let sessionID = try reader.string()
        let signature = try reader.string()
        let isForwarding = try reader.flag()
        try reader.end()
        guard (20...64).contains(sessionID.count), try SSHKey(hostKey).hasSigned(sessionID, signature: signature) else {
            return nil
        }
        return Binding(hostKey: hostKey, sessionID: sessionID, isForwarding: isForwarding)
    }
}
