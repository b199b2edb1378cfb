import Platform
import Primitives

/// One use of a key: what is to be done, with which key, and who asks. The question, the reuse of an approval and the
/// record of use all come from it.
package struct KeyRequest: Sendable {
    package enum Operation: String, Sendable {
        case sign, agree, decapsulate

        /// Completes "The key cannot …".
        package var verb: StaticString {
            switch self {
            case .sign: "sign"
            case .agree: "agree on a secret"
            case .decapsulate: "recover a secret"
            }
        }
    }

    /// An ssh server that has proved its key.
    package struct Server: Equatable, Sendable {
        package let key: Bytes
        /// A name that is confirmed for the key, or else its fingerprint.
        package let name: String

        package init(key: Bytes, name: String) {
            self.key = key
            self.name = name
        }
    }

    package enum Purpose: Equatable, Sendable {
        /// The module sees only a digest or a point.
        case unstated
        case login(user: String, server: Server?)
        case signature(namespace: String)
        case certificate(keyID: String, principals: [String])
        case unknownData
        case ageFile
    }

    package let operation: Operation
    package let keyName: String
    package let requester: Requester
    package let purpose: Purpose
    /// The machine that a forwarded request came through.
    package let forwarder: String?

    package init(
        _ operation: Operation, keyName: String, requester: Requester = .thisProcess, purpose: Purpose = .unstated,
        forwarder: String? = nil
    ) {
        self.operation = operation
        self.keyName = keyName
        self.requester = requester
        self.purpose = purpose
        self.forwarder = forwarder
    }

    package var isForwarded: Bool { forwarder != nil }

    /// Requests for one key with the same scope may share an approval. Nil for one that must ask each time.
    package var reuseScope: Bytes? {
        guard !isForwarded else { return nil }
        switch purpose {
        case .unstated: return []
        case .login(let user, let server): return server.map { Fields.join([[1], $0.key, Bytes(user.utf8)]) }
        case .signature(let namespace): return Fields.join([[2], Bytes(namespace.utf8)])
        case .ageFile: return Fields.join([[3]])
        case .certificate, .unknownData: return nil
        }
    }
}
