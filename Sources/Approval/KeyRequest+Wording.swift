import Platform

/// What a person is asked. No name can add a line to it, close its quotes or pass for our own words.
extension KeyRequest {
    /// Stands for a forwarder whose binding failed.
    package static let unknownMachine = "an unknown machine"

    package var question: String { "Allow \(asker) to \(deed)?" }

    /// The same for macOS, which puts "The program is trying to" before it.
    package var reason: String { "let \(asker) \(deed)" }

    /// Why a PIN is asked for.
    package var wish: String { "\(asker) wants to \(deed)" }

    private var asker: String {
        if let forwarder {
            return "a request forwarded through \(forwarder == Self.unknownMachine ? forwarder : forwarder.asWord)"
        }
        if purpose == .unstated { return "\(requester.program.asQuotation) (process \(requester.processID))" }
        return requester.program.asWord + (requester.tool.map { " (through \($0.asWord))" } ?? "")
    }

    private var deed: String { "\(action) with the key \(keyName.asQuotation)" }

    private var action: String {
        switch purpose {
        case .unstated:
            return "\(operation.verb)"
        case .login(let user, let server):
            return "log in to \(server?.name.asWord ?? "an unknown host") as \(user.asWord)"
        case .signature("git"):
            return "sign a git commit or tag"
        case .signature(let namespace):
            return "make a signature in the namespace \(namespace.asQuotation)"
        case .certificate(let keyID, let principals):
            // The count comes first, since a long list is cut short.
            let count = principals.count > 1 ? "\(principals.count) names, " : ""
            let names = principals.isEmpty ? "any name" : count + principals.joined(separator: ",").asQuotation
            return "issue the ssh certificate \(keyID.asQuotation) for \(names)"
        case .unknownData:
            return "sign unknown data"
        case .ageFile:
            return "decrypt an age file"
        }
    }
}

extension String {
    /// Keeps a question within a dialog, and within the 1,000 bytes of a line of pinentry's protocol.
    private static let longestName = 100

    /// In quotes, and cut short if it is long.
    package var asQuotation: String {
        var room = Self.longestName
        var start = ""
        for scalar in unicodeScalars {
            room -= scalar == "%" ? 3 : String(scalar).quoted.utf8.count - 2
            guard room >= 0 else { return (start + "...").quoted }
            start.unicodeScalars.append(scalar)
        }
        return quoted
    }

    /// Bare if it is one plain word, and else a quotation.
    fileprivate var asWord: String {
        let isPlain = utf8.allSatisfy { $0.isAlphanumeric || "._-+/:@[]".utf8.contains($0) }
        return isPlain && (1...Self.longestName).contains(utf8.count) ? self : asQuotation
    }
}
