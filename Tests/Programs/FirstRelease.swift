import Keystore

// Each declaration that release 1.0 made public, with its exact type. It is compiled and never run. Do not edit it.

func stores(_ store: TokenStore, _ pin: PIN) throws {
    _ = try [TokenStore(), TokenStore(home: "folder")]
    let _: String = store.home
    let _: [Token] = try store.tokens()
    let _: [Token] = try [store.token(), store.token(labelled: "label")]
    let _: Token = try store.createToken(label: "", pin: nil, soPIN: pin, backend: .tpm, defaultPolicy: .presence)
    try store.createToken(label: "", pin: pin, soPIN: pin)
    let _: String? = try store.setAsideDeadTokens()
    try store.setAsideDeadTokens()
    try store.wipe()
    _ = (store.wipe, store.setAsideDeadTokens, store.createToken)
}

func tokens(_ token: Token, _ key: Key, _ bytes: UnsafeRawBufferPointer) throws {
    let _: [String] = [token.label, token.serial]
    let _: Backend = try token.backend()
    try token.checkDevice()
    let _: Bool = try token.hasPIN()
    let _: Login = try token.login(pin: nil)
    try token.changePIN(from: nil, to: PIN("text"))
    try token.resetPIN(soPIN: PIN(bytes: bytes), to: PIN("text"))
    let _: [Key] = try token.keys() + [token.key(named: "name")]
    let _: [UInt8]? = try token.certificate(for: key)
    try token.setCertificate([0], for: key)
    _ = (token.keys, token.key, token.login, token.certificate, token.setCertificate)
}

func keys(_ key: Key) throws {
    let _: Token = key.token
    let _: [String] = [key.name, key.uri]
    let _: [UInt8] = key.id
    let _: Policy = key.policy
    let _: [Int] = key.pcrs + [key.reuseSeconds]
    let _: PublicKey = try key.publicKey()
}

func logins(_ login: Login, _ key: Key, _ peer: PublicKey) throws {
    let _: Token = login.token
    let _: Key = try login.generateKey(named: "", algorithm: .p256, policy: nil, reuseSeconds: 0, pcrs: [7])
    try login.generateKey(named: "name")
    let _: [[UInt8]] = try [
        login.sign([], with: key), login.sign(digest: [], with: key), login.sharedSecret(with: peer, using: key),
        login.decapsulate([], with: key), login.open([], with: key),
    ]
    let rotation: Rotation = try login.rotate(key)
    let _: [Key] = [rotation.successor, rotation.retired]
    let _: String? = rotation.handover
    try login.check(key)
    try login.delete(key)
    login.logout()
    _ = (login.rotate, login.generateKey, login.sharedSecret, login.decapsulate, login.open, login.check, login.delete)
}

func publicKeys() throws {
    let key = try PublicKey(algorithm: .p256, rawRepresentation: [])
    let _: Set<PublicKey> = try [key, PublicKey(parsing: [])]
    let _: KeyAlgorithm = key.algorithm
    let _: [[UInt8]] = try [key.rawRepresentation, key.derRepresentation(), key.seal([])]
    let _: String = try key.pemRepresentation()
    let _: String? = key.sshLine(comment: "")
    let _: Bool = try key.isValidSignature([], for: [])
    let handover = try Handover(verifying: [], oldKey: key)
    let _: (PublicKey, Int) = (handover.successor, handover.issuedAt)
}

func names(_ error: EnclaveError) {
    let _: [Policy?] = [
        .unattended, .presence, .biometryAny, .biometryCurrent, Policy(rawValue: ""), Policy.allCases[0],
    ]
    let _: [Backend?] = [.apple, .tpm, .software, Backend(rawValue: ""), Backend.allCases[0]]
    let _: [KeyAlgorithm?] = [
        .p256, .mlDSA65, .mlDSA87, .mlKEM768, .mlKEM1024, KeyAlgorithm(rawValue: ""), KeyAlgorithm.allCases[0],
    ]
    let _: [String] = [Policy.presence.rawValue, Backend.tpm.rawValue, KeyAlgorithm.p256.rawValue]
    let _: [String] = [error.description, error.reason.name]
    let _: any Error & CustomStringConvertible = error
    let _: Set<EnclaveError.Reason> = [
        .invalidInput, .limitExceeded, .notFound, .alreadyExists, .unsupported, .notPermitted, .notAuthentic,
        .pinIncorrect, .pinLocked, .pinLength, .pinNotSet, .loginRequired, .foreignDevice, .deviceUnavailable,
        .bootStateChanged, .tokenRemoved, .keyRemoved, .keyDamaged, .keyInvalidated, .refused, .cancelled, .timedOut,
        .biometryLockedOut, .biometryUnavailable, .noPrompt, .storeDamaged, .storeTooNew, .diskFull, .readOnly,
        .outOfMemory, .systemFailure,
    ]
    let _: [any Sendable.Type] = [
        TokenStore.self, Token.self, Login.self, Key.self, PIN.self, Rotation.self, Handover.self, PublicKey.self,
        Policy.self, Backend.self, KeyAlgorithm.self, EnclaveError.Reason.self,
    ]
}
