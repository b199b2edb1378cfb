import AgentCore
import Approval
import Enclaves
import Keystore
import Platform
import Primitives

/// One client of the ssh agent.
final class SSHConversation: Conversation {
    private let service: SSHService
    private let peer: Peer
    private let upstream: Upstream?
    private var bindings = Bindings()
    private lazy var requester = peer.requester
    /// By host key. There are no more of them than there are bindings.
    private var hostNames: [Bytes: String] = [:]

    init(service: SSHService, peer: Peer) {
        self.service = service
        self.peer = peer
        upstream = service.upstreamPath.map(Upstream.init)
    }

    func answer(_ message: SecretBytes) -> any ByteSource {
        (try? respond(to: message)) ?? MessageType.failure.message()
    }

    private func respond(to message: SecretBytes) throws -> (any ByteSource)? {
        switch message.withUnsafeBytes(\.first).flatMap(MessageType.init) {
        case .requestIdentities:
            return list()
        case .signRequest:
            return try sign(message.exposed)
        case .extension:
            return try extend(message.exposed)
        // The passphrase of these two may be the PIN, so neither goes upstream.
        case .lock where !bindings.isForwarded:
            service.logins.lock()
            return MessageType.success.message()
        case .unlock where !bindings.isForwarded:
            try service.logins.unlock(with: Self.pin(in: message))
            return MessageType.success.message()
        case .addIdentity, .addConstrainedIdentity, .addSmartcardKey, .addConstrainedSmartcardKey, .removeIdentity,
            .removeSmartcardKey, .removeAllIdentities:
            return bindings.isForwarded ? nil : upstream?.ask(message, seconds: Upstream.patientSeconds)
        default:
            return nil
        }
    }

    private func list() -> Bytes {
        // A damaged store must not take the other agent's keys with it.
        let own = try? service.identities.list()
        let all = (own?.current ?? []) + (upstream?.identities() ?? []) + (own?.reserve ?? [])
        return Identity.answer(listing: all, within: Channel.longestMessage)
    }

    private func extend(_ message: Bytes) throws -> Bytes? {
        var reader = WireReader(message)
        _ = try reader.take(1)
        switch try reader.text() {
        case Bindings.extensionName:
            upstream?.bind(message)
            return (bindings.add(from: reader) ? MessageType.success : .extensionFailure).message()
        case "query":
            return MessageType.extensionResponse.message(
                Fields.join(["query", Bindings.extensionName].map { Bytes($0.utf8) }))
        default:
            return nil
        }
    }

    private func sign(_ message: Bytes) throws -> (any ByteSource)? {
        var reader = WireReader(message)
        _ = try reader.take(1)
        let blob = try reader.string()
        let data = try reader.string()
        // The flags choose among RSA's hashes.
        _ = try reader.number(UInt32.self)
        guard let (key, name) = try? service.identities.key(for: blob) else {
            return try signUpstream(message, blob: blob, data: data)
        }
        let request = describe(data, blob: blob, keyName: name)
        let raw = try explaining(request) {
            let errand = try Errand(request, with: key)
            return try service.logins.perform(errand) { try $0.sign(data, on: errand) }
        }
        let halves = [raw.prefix(ECDSA.scalarLength), raw.suffix(ECDSA.scalarLength)].map(Bytes.init(mpint:))
        return MessageType.signResponse.message(Fields.join([Fields.join([Identities.keyType, Fields.join(halves)])]))
    }

    private func signUpstream(_ message: Bytes, blob: Bytes, data: Bytes) throws -> SecretBytes? {
        guard let upstream else { return nil }
        if bindings.isForwarded {
            guard let identity = upstream.identities().first(where: { $0.blob == blob }) else { return nil }
            let request = describe(data, blob: blob, keyName: identity.comment.text)
            let keystore = service.logins.keystore
            let approver = (try? keystore.tokens().first?.approver()) ?? keystore.approver
            _ = try explaining(request) { try approver.approve(request, under: Access(policy: .presence)) }
        }
        return upstream.ask(message, seconds: Upstream.patientSeconds)
    }

    private func explaining<Result>(_ request: KeyRequest, _ body: () throws -> Result) throws -> Result {
        do {
            return try body()
        } catch {
            service.logins.prompts.explain(error, of: request)
            throw error
        }
    }

    private func describe(_ data: Bytes, blob: Bytes, keyName: String) -> KeyRequest {
        let purpose: KeyRequest.Purpose =
            switch SignedData(data, for: blob) {
            case .login(let login):
                .login(
                    user: login.user,
                    server: bindings.hostKey(for: login).map { KeyRequest.Server(key: $0, name: name(of: $0)) })
            case .signature(let namespace): .signature(namespace: namespace)
            case .certificate(let certificate):
                .certificate(keyID: certificate.keyID, principals: certificate.principals)
            case .unknown: .unknownData
            }
        let forwarder = bindings.isForwarded ? bindings.forwarder.map(name) ?? KeyRequest.unknownMachine : nil
        return KeyRequest(.sign, keyName: keyName, requester: requester, purpose: purpose, forwarder: forwarder)
    }

    private func name(of hostKey: Bytes) -> String {
        let name = hostNames[hostKey] ?? service.hosts.name(of: hostKey, askedBy: peer)
        hostNames[hostKey] = name
        return name
    }

    /// Read in place, so that no copy is left that nothing zeroes.
    private static func pin(in message: SecretBytes) throws -> PIN {
        try message.withUnsafeBytes { whole in
            let typed = RawBytes(rebasing: whole.dropFirst(5))
            guard !typed.isEmpty, whole[1..<5].elementsEqual(Bytes(bigEndian: UInt32(clamping: typed.count))) else {
                throw WireReader.Malformed()
            }
            return try PIN(bytes: typed)
        }
    }
}
