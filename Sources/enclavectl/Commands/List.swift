extension Option {
    fileprivate static let check = Option("check", nil, "Tell whether each key can be used, and if not, what to do.")
}

extension Command {
    static let list = Command(
        name: "list", summary: "List the keys", options: [.check],
        details: """
            Without --token it lists every token's keys. --check asks nobody for approval, and gives each key a \
            state: usable, unavailable (for now), invalidated, damaged, or foreign (from another device). With no PIN \
            to hand, it checks only what needs none.
            """
    ) { call in
        let tokens = call.has(.token) ? [try call.token()] : try call.keystore().tokens()
        // Tried on every token, one PIN would use up the others' tries.
        guard try !(call.has(.check) && call.has(.pinFile) && tokens.filter { try $0.hasPIN() }.count > 1) else {
            throw UsageError("Several tokens have a PIN. Say with --token which one --pin-file is for.")
        }
        var (rows, members): ([[String]], [JSON]) = ([], [])
        for token in tokens {
            let keys = try token.keys()
            let check = call.has(.check) && !keys.isEmpty ? try checker(for: token, call) : nil
            for key in keys {
                let health = check.map { check in
                    Health {
                        try check(key)
                        try token.checkHalves(of: key)
                    }
                }
                let policy = key.policy.rawValue + (key.reuseSeconds > 0 ? " (\(key.reuseSeconds) s)" : "")
                let name = key.name.isEmpty ? key.uri : key.name.printable
                let algorithm = (try? key.publicKey())?.algorithm.rawValue ?? "unknown"
                rows.append([name, token.label.printable, algorithm, policy] + (health.map { [$0.text] } ?? []))
                members.append(.object(key.json.merging(health?.json ?? [:]) { $1 }))
            }
        }
        guard !rows.isEmpty else {
            return Report(
                json: ["keys": .array([])], advice: "There are no keys yet. Make one: enclavectl generate NAME")
        }
        let heading = ["NAME", "TOKEN", "ALGORITHM", "POLICY"] + (call.has(.check) ? ["STATE"] : [])
        return Report(Report.table([heading] + rows), json: ["keys": .array(members)])
    }

    private static func checker(for token: Token, _ call: Invocation) throws -> (Key) throws -> Void {
        do {
            return try call.login(to: token).check
        } catch  where error.reason == .noPrompt {
            Terminal.note(
                "With no PIN for \(token.label.quoted), damage to a key or a changed boot state would go unseen. Give --pin-file."
            )
            return { try $0.checkWithoutLogin() }
        } catch
            where [.foreignDevice, .deviceUnavailable, .pinLocked, .pinNotSet, .storeDamaged, .storeTooNew].contains(
                error.reason)
        {
            return { _ in throw error }
        }
    }
}

private struct Health {
    private var state = "usable"
    private var nextStep: String?

    init(_ check: () throws -> Void) {
        do {
            try check()
        } catch {
            let lasting: [EnclaveError.Reason: String] = [
                .foreignDevice: "foreign", .keyInvalidated: "invalidated", .keyDamaged: "damaged",
                .storeDamaged: "damaged",
            ]
            (state, nextStep) = (error.reason.flatMap { lasting[$0] } ?? "unavailable", "\(error)")
        }
    }

    var text: String { nextStep.map { "\(state): \($0)" } ?? state }

    var json: [String: JSON] { ["state": .string(state), "next": nextStep.map(JSON.string) ?? .null] }
}
