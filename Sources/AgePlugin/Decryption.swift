import AgentCore
import Enclaves
import Keystore
import Platform
import Primitives

/// The plugin's identity-v1. It asks the agent where one is running, and otherwise uses the store itself.
package final class Decryption {
    private let client: AgeClient
    private let keystore: TokenStore
    /// By serial. A failure is kept too, so that a wrong PIN costs one try.
    private var logins: [String: Result<Login, any Error>] = [:]

    package init(for client: AgeClient, keystore: TokenStore) {
        self.client = client
        self.keystore = keystore
    }

    package func run() throws {
        let commands = try client.commands()
        var identities: [AgeIdentity] = []
        for (index, command) in commands.filter({ $0.words.first == "add-identity" }).enumerated() {
            do {
                identities.append(try AgeIdentity(parsing: command.words.dropFirst().joined(separator: " ")))
            } catch {
                try client.report(error, of: ["identity", "\(index)"])
                return try client.finish()
            }
        }
        let stanzas = commands.filter { $0.words.first == "recipient-stanza" && $0.words.count > 2 }
        for (file, header) in Dictionary(grouping: stanzas, by: { $0.words[1] }).sorted(by: { $0.key < $1.key }) {
            try open(file, header: header.map { Stanza(Array($0.words.dropFirst(2)), body: $0.body) }, with: identities)
        }
        try client.finish()
    }

    private func open(_ file: String, header: [Stanza], with identities: [AgeIdentity]) throws {
        var tagged: [TaggedStanza] = []
        for (index, stanza) in header.enumerated() where stanza.words.first == TaggedStanza.type {
            do {
                tagged.append(try TaggedStanza(stanza))
            } catch {
                return try client.report(error, of: ["stanza", file, "\(index)"])
            }
        }
        do {
            guard let fileKey = try fileKey(in: tagged, for: identities) else { return }
            try client.ask(["file-key", file], body: fileKey.exposed)
        } catch {
            try client.report(error)
        }
    }

    /// Nil leaves the client free to try its other identities.
    private func fileKey(in stanzas: [TaggedStanza], for identities: [AgeIdentity]) throws -> SecretBytes? {
        let takesAny = identities.contains { $0.keys.isEmpty }
        let named = try identities.flatMap(\.keys) + (takesAny ? keystore.ageKeys().map { try $0.publicKey() } : [])
        var isKeyMissing = false
        for stanza in stanzas {
            for recipient in named where stanza.isAddressed(to: recipient) {
                guard let key = try keystore.ageKey(recipient) else {
                    isKeyMissing = true
                    continue
                }
                return try AgeService.ask(at: keystore.home, toUnwrap: stanza, for: recipient)
                    ?? unwrap(stanza, with: key)
            }
        }
        if isKeyMissing {
            let text = "The file is for a key that is not in \(keystore.home.quoted). Open it where the key was made."
            try client.ask(["msg"], body: Bytes(text.utf8))
        }
        return nil
    }

    private func unwrap(_ stanza: TaggedStanza, with key: Key) throws -> SecretBytes {
        let errand = try Errand(decryptingWith: key, for: Peer(processID: getpid()))
        let kept = key.needsPINForEachUse ? nil : logins[key.token.serial]
        let attempt = kept ?? Result { try logIn(for: errand) }
        logins[key.token.serial] = attempt
        if case .failure(let error) = attempt { errand.record(failure: error) }
        let login = try attempt.get()
        return try stanza.unwrap(for: key.publicKey()) { try login.agree(with: $0, on: errand) }
    }

    private func logIn(for errand: Errand) throws -> Login {
        let token = errand.key.token
        guard let question = try token.pinQuestion(for: errand.request) else { return try token.login(pin: nil) }
        guard let typed = try client.ask(["request-secret"], body: Bytes(question.utf8)), !typed.isEmpty else {
            throw EnclaveError(
                .noPrompt, "No PIN was given. Run age on a terminal, or give the agent the PIN with `ssh-add -X`.")
        }
        return try token.login(pin: typed.withUnsafeBytes(PIN.init(bytes:)))
    }
}
