extension Doctor {
    func state(of token: Token) -> [Finding] {
        let topic = "token \(token.label.quoted)"
        return examine(topic) {
            try token.checkDevice()
            if case let damage = try token.damagedSeals(), !damage.roles.isEmpty { throw damage.error }
            let (status, keys) = (try token.pinStatus(), try token.keys())
            guard status.isUserPINSet, status.userFailures < Limits.wrongPINs else {
                return [
                    Finding(
                        .problem, topic,
                        "Its PIN is locked or not set. Run `enclavectl pin reset`, which keeps all keys.")
                ]
            }
            let pin = status.needsLogin ? "\(Limits.wrongPINs - status.userFailures) PIN tries left" : "no PIN"
            let summary = Finding(.ok, topic, "On the \(try token.backend().title); \(pin); keys: \(keys.count).")
            guard token.isBoundToSecretAlone else { return [summary] }
            return [
                summary,
                Finding(
                    .warning, topic,
                    "It was made with no machine id, so a copy of the store works anywhere. Make a new token where there is one."
                ),
            ]
        }
    }
}
