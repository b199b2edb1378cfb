extension Option {
    fileprivate static let newPINFile = Option("new-pin-file", .file("FILE"), "Read the new PIN from this file.")
}

extension Command {
    static let pin = Command(
        name: "pin", summary: "Change the PIN, or reset it with the recovery code",
        operands: [.oneOf(["change", "reset"])],
        options: [.newPINFile, .soPINFile],
        details: """
            change needs the present PIN, and also gives one to a token that has none. reset needs the recovery code \
            (the SO PIN), and unlocks a locked PIN; there --pin-file may hold the new one. Both keep every key.
            """
    ) { call in
        let token = try call.token()
        if call.operands[0] == "change" {
            guard !call.has(.soPINFile) else { throw UsageError("--so-pin-file belongs to `pin reset`.") }
            try token.changePIN(from: call.currentPIN(of: token), to: call.newPIN(from: .newPINFile, for: token.label))
        } else {
            let code = try call.pin(from: .soPINFile, prompt: "recovery code (SO PIN) for \(token.label.quoted)")
            let source: Option = call.has(.pinFile) && !call.has(.newPINFile) ? .pinFile : .newPINFile
            try token.resetPIN(soPIN: code, to: call.newPIN(from: source, for: token.label))
        }
        return Report(json: ["token": .string(token.label)], advice: "The token \(token.label.quoted) has its new PIN.")
    }
}
