import Primitives

/// Apple's Secure Enclave. Blobs live in our store, since the keychain is closed to a library in another's process.
package final class AppleEnclave: PromptingEnclave {
    private let device: any AppleDevice

    init(device: any AppleDevice) { self.device = device }

    package var algorithms: [KeyAlgorithm] { device.hasPostQuantum ? KeyAlgorithm.allCases : [.p256] }

    /// A key with no password. If this device can use it, a refusal of any other blob is not for being foreign.
    package func makeRoot(deviceKey: SecretBytes, owner: SecretBytes) throws -> Bytes {
        try use {
            try context().generate(.p256, protection: AppleProtection(policy: .unattended, hasPassword: false)).blob
        }
    }

    package func checkRoot(_ root: Bytes, deviceKey: SecretBytes) throws {
        try use {
            do {
                _ = try context().sign(digest: Random.bytes(32), blob: root)
            } catch let failure as AppleFailure where failure.isRejectedBlob {
                throw EnclaveError.foreignDevice(
                    "This token was made on another device, or this Mac was erased (\(failure.codes))")
            }
        }
    }

    /// The enclave has no sealing, so the secret is encrypted to a key whose password is the credential.
    package func seal(
        _ secret: SecretBytes, credential: SecretBytes, isGuessable: Bool, root: Bytes, owner: SecretBytes
    )
        throws -> Bytes
    {
        let (publicKey, blob) = try generate(.p256, access: Access(), credential: credential, root: root, owner: owner)
        let ephemeral = try SoftwareKeyPair(generating: .p256)
        let box = try SecretBox.seal(secret, key: sealingKey(ephemeral.agree(with: publicKey), credential))
        return Fields.join([blob, ephemeral.publicKey.rawRepresentation, box])
    }

    package func unseal(_ blob: Bytes, credential: SecretBytes, root: Bytes) throws -> SecretBytes? {
        guard let fields = Fields.split(blob), fields.count == 3 else { throw EnclaveError.rootDamaged }
        let agreed = try unlessPasswordIsWrong {
            try context(password: credential).agree(with: fields[1], blob: fields[0])
        }
        return try agreed.flatMap { try SecretBox.open(fields[2], key: sealingKey($0, credential)) }
    }

    package func generate(
        _ algorithm: KeyAlgorithm, access: Access, credential: SecretBytes, root: Bytes, owner: SecretBytes
    )
        throws -> (publicKey: PublicKey, blob: Bytes)
    {
        let password = algorithm.takesApplePassword ? credential : nil
        let protection = AppleProtection(policy: access.policy, hasPassword: password != nil)
        let (raw, blob) = try use { try context(password: password).generate(algorithm, protection: protection) }
        return (try PublicKey(algorithm: algorithm, rawRepresentation: raw), blob)
    }

    package func open(_ key: WrappedKey, root: Bytes) -> any EnclaveKey { AppleKey(enclave: self, key: key) }

    package func examine() throws -> [Finding] { try use { [Finding(.ok, "Secure Enclave", "It is available.")] } }

    package func enrolment() throws -> Bytes { try use { try device.canAuthenticate(biometricsOnly: true) } }

    package func check(_ access: Access) throws {
        let enrolment = try use { try device.canAuthenticate(biometricsOnly: access.policy.isBiometric) }
        if access.policy == .biometryCurrent, enrolment != access.enrolment { throw EnclaveError.keyInvalidated }
    }

    /// The operation itself prompts, and the context then remembers the answer.
    package func consent(reason: String) throws -> any Consent {
        try use { device.makeContext(reason: reason) }
    }

    fileprivate func context(password: SecretBytes? = nil, approval: (any Consent)? = nil) throws -> any AppleContext {
        let context = approval as? any AppleContext ?? device.makeContext(reason: nil)
        if let password { try context.setPassword(password) }
        return context
    }

    /// Comes before every other use of the frameworks.
    static func isAvailable(_ device: any AppleDevice) throws -> Bool {
        guard firstUse == ForkGate.generation else {
            throw EnclaveError(
                .deviceUnavailable,
                "Apple's frameworks cannot run in a child forked after the parent used them. Start the program afresh.")
        }
        return device.isAvailable
    }

    fileprivate func use<Result>(_ body: () throws -> Result) throws -> Result {
        guard try Self.isAvailable(device) else {
            throw EnclaveError(
                .deviceUnavailable, "This Mac has no Secure Enclave. Use `enclavectl init --backend software`.")
        }
        do {
            return try body()
        } catch let failure as AppleFailure {
            throw failure.explained
        }
    }

    private static let firstUse: Int = {
        ForkGate.watch()
        return ForkGate.generation
    }()

    private func unlessPasswordIsWrong<Result>(_ body: () throws -> Result) throws -> Result? {
        try use {
            do {
                return try body()
            } catch let failure as AppleFailure where failure.isWrongPassword {
                return nil
            }
        }
    }

    private func sealingKey(_ agreed: SecretBytes, _ credential: SecretBytes) throws -> SecretBytes {
        try KeyDerivation.subkey(of: SecretBytes(joining: agreed, credential), for: "apple seal")
    }
}

extension KeyAlgorithm {
    /// An ML-KEM key with an application password is reported to be unable to decapsulate.
    fileprivate var takesApplePassword: Bool { family != .mlKEM }
}

private final class AppleKey: EnclaveKey {
    private let enclave: AppleEnclave
    private let key: WrappedKey
    private var algorithm: KeyAlgorithm { key.publicKey.algorithm }

    init(enclave: AppleEnclave, key: WrappedKey) {
        self.enclave = enclave
        self.key = key
    }

    func sign(digest: Bytes, approval: (any Consent)?) throws -> Bytes {
        try use(approval) { try $0.sign(digest: digest, blob: key.blob) }
    }

    func sign(message: RawBytes, options: SigningOptions, approval: (any Consent)?) throws -> Bytes {
        guard !options.isDeterministic else {
            throw EnclaveError(.unsupported, "The Secure Enclave has no deterministic ML-DSA. Allow hedged signatures.")
        }
        return try use(approval) { try $0.sign(message: message, context: options.context, algorithm, blob: key.blob) }
    }

    func agree(with peer: PublicKey, approval: (any Consent)?) throws -> SecretBytes {
        try use(approval) { try $0.agree(with: peer.rawRepresentation, blob: key.blob) }
    }

    func decapsulate(_ ciphertext: Bytes, approval: (any Consent)?) throws -> SecretBytes {
        try use(approval) { try $0.decapsulate(ciphertext, algorithm, blob: key.blob) }
    }

    func check() throws { _ = try use(nil) { try $0.publicKey(algorithm, blob: key.blob) } }

    private func use<Result>(_ approval: (any Consent)?, _ body: (any AppleContext) throws -> Result) throws -> Result
    {
        try enclave.use {
            try body(enclave.context(password: algorithm.takesApplePassword ? key.credential : nil, approval: approval))
        }
    }
}
