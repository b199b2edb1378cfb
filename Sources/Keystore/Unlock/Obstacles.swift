import Enclaves

/// What keeps a role from logging in until something is done, and the gentlest cure.
package struct Obstacles {
    private enum Cause {
        case unset, damaged, locked
    }

    private let token: Token
    private var causes: [Role: Cause] = [:]

    /// Needs no PIN.
    package init(on token: Token) throws {
        self.token = token
        let deviceKey = try token.deviceKey()
        let counter = try AttemptCounter(slot: token.slot, in: token.store)
        for role in Role.allCases {
            guard let (seal, record) = try token.seal(role) else {
                causes[role] = .unset
                continue
            }
            if try counter.failures(for: seal) >= Limits.wrongPINs { causes[role] = .locked }
            if try seal.expectedTag(token: record, deviceKey: deviceKey) != seal.tag { causes[role] = .damaged }
        }
    }

    /// Whether nothing is left that opens the token.
    var areFinal: Bool { causes.count == Role.allCases.count }

    /// Nil if the role can log in.
    package func error(for role: Role) -> EnclaveError? {
        guard let cause = causes[role] else { return nil }
        let reason: EnclaveError.Reason =
            switch cause {
            case .unset: .pinNotSet
            case .damaged: .storeDamaged
            case .locked: .pinLocked
            }
        let facts = (areFinal ? Role.allCases : [role]).compactMap(fact)
        return EnclaveError(reason, (facts + [cure(for: role)]).joined(separator: " "))
    }

    private func fact(about role: Role) -> String? {
        switch causes[role] {
        case .unset: "The token has no \(role.pinName) yet."
        case .damaged: "The record of the \(role.pinName) is damaged."
        case .locked: "The \(role.pinName) is locked after \(Limits.wrongPINs) wrong tries."
        case nil: nil
        }
    }

    private func cure(for role: Role) -> String {
        guard areFinal else {
            return role == .user
                ? "Run \(token.command("pin reset")), which asks for the recovery code and keeps every key."
                : "The PIN still works. Run \(token.command("pin recovery-code")) for a new code."
        }
        let hope = causes.values.contains(.damaged) ? "Only a backup of tokens.db can" : "Nothing can"
        return "\(hope) open these keys again. To start afresh, run \(token.command("init --replace")), which sets "
            + "them aside."
    }
}

extension Token {
    /// A command for this token as advice shows it, to be run as printed.
    package func command(_ words: String) -> String {
        let isAlone = (try? read { database, _ in try database.tokens().count }) == 1
        return "`enclavectl \(words)\(isAlone ? "" : " --token \(label.shellWord)")`"
    }
}
