import Enclaves

/// One use of a key: what is to be done, with which key, and who asks.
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

    package let operation: Operation
    package let keyName: String
    package let program = Paths.lastComponent(of: Host.executablePath ?? "a program")
    package let processID = getpid()

    package init(_ operation: Operation, keyName: String) {
        self.operation = operation
        self.keyName = keyName
    }

    /// What a person is asked. No name can add a line to it or close its quotes.
    package var question: String { "Allow \(asker) to \(deed)?" }

    /// The same for macOS, which puts "The program is trying to" before it.
    package var reason: String { "let \(asker) \(deed)" }

    private var asker: String { "\(Self.shown(program)) (process \(processID))" }

    private var deed: String { "\(operation.verb) with the key \(Self.shown(keyName))" }

    /// Short enough that the question fits a dialog, and one line of pinentry's protocol.
    private static func shown(_ name: String) -> String {
        let start = String(String.UnicodeScalarView(name.unicodeScalars.prefix(48)))
        return (start.utf8.count < name.utf8.count ? start + "..." : start).quoted
    }
}
