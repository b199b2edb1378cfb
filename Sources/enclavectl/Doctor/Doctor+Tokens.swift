extension Doctor {
    /// With fewer tries than this, a recovery code is nearly locked.
    private static let comfortableTries = 4

    func state(of token: Token) -> [Finding] {
        let topic = "token \(token.label.quoted)"
        return examine(topic) {
            try token.checkDevice()
            let obstacles = try Obstacles(on: token)
            if let error = obstacles.error(for: .user) { throw error }
            let status = try token.pinStatus(askingDevice: true)
            let pin = status.user.hasPIN ? "PIN: \(status.user.triesText)" : "It has no PIN."
            let summary = Finding(
                status.user.triesLeft == 0 ? .problem : .ok, topic,
                "On the \(try token.backend().title); keys: \(try token.keys().count). \(pin)")
            var warnings = [obstacles.error(for: .officer)?.description ?? recoveryWarning(status.officer, on: token)]
            if token.isBoundToSecretAlone {
                warnings.append(
                    "It was made with no machine id, so a copy of the store works anywhere. Make a new token where "
                        + "there is one.")
            }
            return [summary] + warnings.compactMap { $0 }.map { Finding(.warning, topic, $0) }
        }
    }

    private func recoveryWarning(_ code: PINStatus.Standing, on token: Token) -> String? {
        guard Limits.wrongPINs - code.failures < Self.comfortableTries else { return nil }
        return "The recovery code is nearly locked. \(code.triesText) Run \(token.command("pin recovery-code")) for a "
            + "new one."
    }
}
