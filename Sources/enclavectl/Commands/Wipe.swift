extension Command {
    static let wipe = Command(
        name: "wipe", summary: "Destroy every token and the device secret", options: [.yes],
        details:
            "The factory reset. Running programs stop signing, and an old copy of tokens.db is dead too. A TPM itself is not cleared."
    ) { call in
        // Someone who names a token expects the others to survive.
        guard !call.has(.token) else { throw UsageError("`wipe` destroys every token, so it does not take --token.") }
        let keystore = try call.keystore()
        try call.confirm(
            "Every token and key in \(keystore.home.quoted) will be destroyed, and cannot be brought back.",
            word: "wipe")
        try keystore.wipe()
        return Report(json: ["wiped": .string(keystore.home)], advice: "Wiped \(keystore.home.quoted).")
    }
}
