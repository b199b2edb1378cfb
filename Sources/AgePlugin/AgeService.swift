import AgentCore
import Keystore
import Platform
import Primitives

/// The agent's second socket. ssh never forwards it, and it gives out a file key only from a stanza that is authentic,
/// so it cannot serve for other key agreements.
///
/// A request is a version, then as fields the recipient's point, the stanza's body and its words. An answer is an
/// outcome, then the file key or a sentence.
package final class AgeService: Conversation {
    private enum Outcome: UInt8 {
        case unwrapped, failed
        /// The plugin should try by itself. The agent lacks the key, or a way to ask, or is of another release.
        case declined
    }

    private static let version: UInt8 = 1
    /// Longer than the questions for the PIN and for approval together.
    private static let patientSeconds = 300.0

    private let logins: Logins
    private let peer: Peer

    package init(logins: Logins, peer: Peer) {
        self.logins = logins
        self.peer = peer
    }

    package func answer(_ message: SecretBytes) -> any ByteSource {
        do {
            guard let (recipient, stanza) = Self.parse(message.exposed), stanza.isAddressed(to: recipient),
                let key = try logins.keystore.ageKey(recipient)
            else { return [Outcome.declined.rawValue] }
            let errand = try Errand(decryptingWith: key, for: peer)
            let fileKey = try stanza.unwrap(for: recipient) { sender in
                try logins.perform(errand) { try $0.agree(with: sender, on: errand) }
            }
            return try SecretBytes(joining: [Outcome.unwrapped.rawValue], fileKey)
        } catch {
            return [(error.reason == .noPrompt ? Outcome.declined : .failed).rawValue] + Bytes("\(error)".utf8)
        }
    }

    package static func request(toUnwrap stanza: TaggedStanza, for recipient: PublicKey) -> Bytes {
        [version]
            + Fields.join(
                [recipient.rawRepresentation, stanza.stanza.body] + stanza.stanza.words.map { Bytes($0.utf8) })
    }

    /// Nil where no agent serves the store, or it declines.
    static func ask(at home: String, toUnwrap stanza: TaggedStanza, for recipient: PublicKey) throws -> SecretBytes? {
        guard let channel = try? Channel(connectingTo: Listener.Service.age.defaultPath(inStore: home)),
            channel.trustedProcessID != nil,
            let answer = try? channel.exchange(request(toUnwrap: stanza, for: recipient), seconds: patientSeconds)
        else { return nil }
        let rest = try answer.suffix(answer.count - 1)
        switch answer.withUnsafeBytes(\.first).flatMap(Outcome.init) {
        case .unwrapped: return rest
        case .failed: throw EnclaveError(.refused, rest.exposed.text)
        default: return nil
        }
    }

    private static func parse(_ request: Bytes) -> (recipient: PublicKey, stanza: TaggedStanza)? {
        guard request.first == version, let fields = Fields.split(Bytes(request.dropFirst())), fields.count > 2,
            let recipient = try? PublicKey(algorithm: .p256, rawRepresentation: fields[0]),
            let stanza = try? TaggedStanza(Stanza(fields.dropFirst(2).map(\.text), body: fields[1]))
        else { return nil }
        return (recipient, stanza)
    }
}
