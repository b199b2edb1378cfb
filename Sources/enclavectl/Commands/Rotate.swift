extension Option {
    fileprivate static let audience = Option("audience", .text("TEXT"), "Name whom the hand-over is meant for.")
}

extension Command {
    static let rotate = Command(
        name: "rotate", summary: "Replace a key by a successor, and print a hand-over", operands: [.name],
        options: [.audience],
        details: """
            The successor has the same algorithm and policy, and takes the name. The old key stays, as \
            NAME.retired-DATE, with its certificate, until you delete it. The hand-over is a JWS by the old key that holds the new public \
            key; a dead key, or one that cannot sign, gives none.
            """
    ) { call in
        let key = try call.key()
        let rotation = try call.login(to: key.token).rotate(key, audience: call[.audience])
        let kept =
            "The old key is now \(rotation.retired.name.quoted). It keeps its certificate, and only it opens what was sealed to it. Delete it once nothing needs it."
        let next =
            rotation.handover == nil
            ? "The old key could not sign a hand-over, so the new one must be enrolled afresh."
            : "Send the hand-over to the server."
        var report = Report(
            rotation.handover.map { "\($0)\n" } ?? "",
            json: [
                "key": .object(rotation.successor.json), "retired": .object(rotation.retired.json),
                "handover": rotation.handover.map(JSON.string) ?? .null,
            ], advice: "\(next)\n\(kept)")
        report.ifLost =
            "The key was rotated all the same, so do not rotate it again. The hand-over: \(rotation.handover ?? "none")"
        return report
    }
}
