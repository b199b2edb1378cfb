extension Option {
    fileprivate static let selfTest = Option(
        "self-test", nil, "Also try the device, with throw-away keys and no wrong PINs.")
}

extension Command {
    static let doctor = Command(
        name: "doctor", summary: "Find the usual causes of failure", options: [.selfTest],
        details:
            "Checks the module, the store, the device and the means of prompting, and gives a cure for each fault. Exits with 1 on a problem."
    ) { call in
        let findings = try Doctor(keystore: call.keystore(), runsSelfTest: call.has(.selfTest)).findings()
        let members = findings.map {
            JSON.object(["level": .string($0.level.rawValue), "topic": .string($0.topic), "text": .string($0.text)])
        }
        var report = Report(
            Report.table(findings.map { [$0.level.rawValue, $0.topic, $0.text] }), json: ["findings": .array(members)])
        if findings.contains(where: { $0.level == .problem }) {
            report.failure = EnclaveError(.systemFailure, "There is a problem. Its cure is in the list.")
        }
        return report
    }
}

private struct Doctor {
    let keystore: TokenStore
    let runsSelfTest: Bool

    func findings() -> [Finding] {
        var tokens: [Token] = []
        let store = examine("store") {
            let files = try files()
            guard !files.contains(where: { $0.level == .problem }) else { return files }
            tokens = try keystore.tokens()
            try keystore.checkIntegrity()
            return files
        }
        let postQuantum =
            KeyAlgorithm.mlDSA65.isInLibcrypto
            ? "It has ML-DSA and ML-KEM." : "ML-DSA and ML-KEM would need 3.5 or later."
        return [module, Finding(.ok, "libcrypto", "\(Libcrypto.version). \(postQuantum)")] + store
            + tokens.flatMap(state) + devices(of: tokens)
    }

    private func examine(_ topic: String, level: Finding.Level = .problem, _ check: () throws -> [Finding]) -> [Finding]
    {
        do {
            return try check()
        } catch {
            return [Finding(level, topic, "\(error)")]
        }
    }

    private var module: Finding {
        guard let path = Installation.module else {
            return Finding(.problem, "module", Installation.missingModule.description)
        }
        if Installation.agentAccepts(path) { return Finding(.ok, "module", path.printable) }
        let cure = "Run `sudo make install`, or start the agent with -P \(path.shellWord)."
        return Finding(
            .warning, "module", "\(path.quoted) is outside ssh-agent's allow-list, so the agent will refuse it. \(cure)"
        )
    }

    private func files() throws -> [Finding] {
        let (folder, home) = (keystore.folder, keystore.home)
        guard let owner = try Paths.status(home, followingLinks: true)?.owner else {
            return [Finding(.ok, "store", "None yet. `enclavectl generate NAME` makes one in \(home.quoted).")]
        }
        let wrongOwner = { (account: uid_t) in
            [
                Finding(
                    .problem, "store",
                    "It belongs, or partly belongs, to another account. Use that one, or run `sudo chown -R \(account) \(home.shellWord)`."
                )
            ]
        }
        guard owner == geteuid() || geteuid() == 0 else { return wrongOwner(geteuid()) }
        var statuses = try [home, folder.database, folder.device].compactMap {
            try Paths.status($0, followingLinks: true)
        }
        if statuses.allSatisfy({ $0.owner == owner }), try Paths.exists(folder.device) {
            statuses += try Paths.names(in: folder.device).compactMap { try Paths.status("\(folder.device)/\($0)") }
        }
        guard statuses.allSatisfy({ $0.owner == owner }) else { return wrongOwner(owner) }
        guard statuses.allSatisfy({ $0.permissions & 0o077 == 0 }) else {
            return [
                Finding(.problem, "store", "Its mode lets other accounts in. Run `chmod -R go= \(home.shellWord)`.")
            ]
        }
        guard access(home, W_OK) == 0 else {
            return [
                Finding(
                    .warning, "store",
                    "It is read-only, so wrong PINs are delayed but not counted. Make \(home.quoted) writable.")
            ]
        }
        return [Finding(.ok, "store", home.printable)]
    }

    private func state(of token: Token) -> [Finding] {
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

    /// Each kind of device in use, or else the one that a new token would get.
    private func devices(of tokens: [Token]) -> [Finding] {
        examine("device") {
            let inUse = Backend.allCases.compactMap { backend in tokens.first { (try? $0.backend()) == backend } }
            let policies = try tokens.flatMap { try $0.keys().map(\.policy) }
            guard inUse.isEmpty else {
                return try inUse.flatMap { try device($0.enclave(), $0.backend(), policies: policies) }
            }
            let backend = try keystore.settings.backend()
            return device(try backend.enclave(tcti: "", settings: keystore.settings), backend, policies: [])
        }
    }

    private func device(_ enclave: any Enclave, _ backend: Backend, policies: [Policy]) -> [Finding] {
        let device = examine("device") {
            try [Finding(.ok, "device", "The \(backend.title).")] + enclave.examine()
                + (runsSelfTest ? SelfTest(enclave).run() : [])
        }
        let presence = examine("presence", level: policies.contains(.presence) ? .problem : .warning) {
            try enclave.gatekeeper.check(Access(policy: .presence))
            return [Finding(.ok, "presence", "There is a way to ask for approval.")]
        }
        guard policies.contains(where: \.isBiometric) else { return device + presence }
        return device + presence
            + examine("biometry") {
                try enclave.gatekeeper.check(Access(policy: .biometryAny))
                return [Finding(.ok, "biometry", "A finger is enrolled.")]
            }
    }
}
