extension Option {
    fileprivate static let algorithm = Option(
        "algorithm", .choice("A", KeyAlgorithm.allCases.map(\.rawValue)), "Default: p256.")
    fileprivate static let policy = Option("policy", .policy, "What each use needs. Default: the token's.")
    fileprivate static let reuse = Option("reuse", .text("SECONDS"), "For how long one approval serves, up to 300.")
    fileprivate static let pcrs = Option(
        "pcrs", .text("LIST"), "On a TPM, bind the key to these boot registers, such as 0,7.")
    fileprivate static let pcrKey = Option(
        "pcr-key", .file("PEM"), "On a TPM, bind the key to any boot that this RSA key has signed, as systemd does.")
}

extension Command {
    static let generate = Command(
        name: "generate", summary: "Make a key, and print its public half", operands: [.name],
        options: [.algorithm, .policy, .reuse, .pcrs, .pcrKey, .noPIN],
        details: """
            Prints the line for authorized_keys, or PEM for a key that ssh has no form for. On an empty store it \
            first makes a token, as init would. The policy, reuse time and registers can never be changed.
            """
    ) { call in
        let name = call.operands[0]
        try Token.checkKeyName(name)
        let reuse = try call[.reuse].map { try number($0, in: Limits.reuseSeconds, for: .reuse) } ?? 0
        let pcrs = try call[.pcrs]?.split(separator: ",", omittingEmptySubsequences: false).map {
            try number($0, in: Access.pcrNumbers, for: .pcrs)
        }
        let pcrKey = call.has(.pcrKey) ? try call.file(.pcrKey).parse(bootSigningKey) : []
        let login = try loginForNewKey(named: name, call)
        if !pcrKey.isEmpty { try call.warnOfFormat2() }
        let key = try login.generateKey(
            named: name, algorithm: call[.algorithm].flatMap(KeyAlgorithm.init) ?? .p256,
            policy: call[.policy].flatMap(Policy.init),
            reuseSeconds: reuse, pcrs: pcrs ?? [], pcrKey: pcrKey)
        if pcrs != nil {
            Terminal.note(
                "Warning: a firmware or boot loader update changes these registers, and strands the key. Rotate it afterwards, and keep another way in."
            )
        }
        return Report(try key.publicText(), json: key.json, advice: try nextStep(with: key))
    }

    private static func number(_ text: some StringProtocol, in range: ClosedRange<Int>, for option: Option) throws
        -> Int
    {
        guard let number = Int(text), range.contains(number) else {
            throw UsageError(
                "--\(option.name) takes numbers from \(range.lowerBound) to \(range.upperBound), not \(String(text).quoted)."
            )
        }
        return number
    }

    private static func bootSigningKey(in file: Bytes) throws -> Bytes {
        let keys = try PEM.blocks(in: SavedText(file)).filter { $0.label == "PUBLIC KEY" }
        guard keys.count == 1 else {
            throw EnclaveError(
                .invalidInput, "It must hold one PUBLIC KEY in PEM, as /run/systemd/tpm2-pcr-public-key.pem does.")
        }
        return keys[0].der
    }

    private static func loginForNewKey(named name: String, _ call: Invocation) throws -> Login {
        let keystore = try call.keystore()
        var chosenPIN: PIN?
        if try keystore.allTokens().isEmpty {
            let plan = try NewToken(call, label: call.chosenLabel() ?? NewToken.defaultLabel)
            chosenPIN = plan.pin
            // Another first run may get there first, and its token then serves this one too.
            do { _ = try plan.make(in: keystore) } catch  where error.reason == .alreadyExists {}
        }
        let token = try call.token()
        guard try !(call.has(.noPIN) && token.hasPIN()) else {
            throw EnclaveError(
                .invalidInput,
                "The token \(token.label.quoted) has a PIN. Leave out --no-pin, or make another token with `enclavectl init`."
            )
        }
        if call.has(.pinFile), try !token.hasPIN() {
            Terminal.note(
                "Warning: the token \(token.label.quoted) has no PIN, so none protects this key. `enclavectl pin change` sets one."
            )
        }
        try token.checkDevice()
        try token.checkIsFree(name)
        return try chosenPIN.map(token.login) ?? call.login(to: token)
    }

    private static func nextStep(with key: Key) throws -> String {
        guard try key.publicKey().algorithm == .p256 else { return "Its URI for other programs: \(key.uri)" }
        let module = (Installation.module ?? Host.moduleFileName).shellWord
        return "Add that line to ~/.ssh/authorized_keys on the server, then log in: ssh -I \(module) HOST"
    }
}
