import Approval
import Enclaves

/// Every use of a private key, by the module, the command or a Swift program, goes through `use`.
extension Login {
    /// `digest` may have any length.
    package func sign(digest: RawBytes, with object: LiveObject, confirmation: PINConfirmation?) throws -> Bytes {
        let fitted = ECDSA.fit(digest: digest)
        return try use(object, .ellipticCurve, .sign, confirmation) {
            try $0.sign(digest: fitted, approval: $1)
        }
    }

    package func sign(
        message: RawBytes, options: SigningOptions, with object: LiveObject, confirmation: PINConfirmation?
    ) throws -> Bytes {
        try use(object, .mlDSA, .sign, confirmation) {
            try $0.sign(message: message, options: options, approval: $1)
        }
    }

    package func agree(with peer: PublicKey, using object: LiveObject, confirmation: PINConfirmation?) throws
        -> SecretBytes
    {
        try peer.require(.ellipticCurve, to: "agree on a secret")
        return try use(object, .ellipticCurve, .agree, confirmation) {
            try $0.agree(with: peer, approval: $1)
        }
    }

    package func decapsulate(_ ciphertext: Bytes, with object: LiveObject, confirmation: PINConfirmation?) throws
        -> SecretBytes
    {
        guard try ciphertext.count == open(object).publicKey.algorithm.outputLength else {
            throw EnclaveError(
                .invalidInput, "The ciphertext has the wrong length for this key. Check which key it was made for.")
        }
        return try use(object, .mlKEM, .decapsulate, confirmation) {
            try $0.decapsulate(ciphertext, approval: $1)
        }
    }

    /// Throws what a use of the key would, and asks nobody.
    public func check(_ key: Key) throws {
        let object = try token.own(key)
        let open = try open(object)
        if open.flags.contains(.invalidated) { throw EnclaveError.keyInvalidated }
        try open.key.check()
        if open.access.policy != .unattended { try noticingInvalidation(of: object) { try $0.check(open.access) } }
    }

    @inline(__always)
    private func use<Result>(
        _ object: LiveObject, _ family: KeyAlgorithm.Family, _ kind: KeyRequest.Operation,
        _ confirmation: PINConfirmation?, _ operation: (any EnclaveKey, (any Consent)?) throws -> Result
    ) throws -> Result {
        let open = try open(object)
        try open.publicKey.require(family, to: kind.verb)
        guard open.flags.contains(kind.usage) else {
            throw EnclaveError(.notPermitted, "The key was made without the right to \(kind.verb). Use another key.")
        }
        guard !open.flags.contains(.invalidated) else { throw EnclaveError.keyInvalidated }
        guard !open.flags.contains(.alwaysAuthenticate) || confirmation?.spend() == true else {
            throw EnclaveError(.loginRequired, "This key needs the PIN for each use. Give it again.")
        }
        guard open.access.policy != .unattended else { return try operation(open.key, nil) }
        let record = try object.record()
        let request = KeyRequest(kind, keyName: record.label.isEmpty ? record.id.hex : record.label.text)
        let result = try noticingInvalidation(of: object) {
            try open.approved(request, by: $0) { try operation(open.key, $0) }
        }
        // The key may have been deleted, or the user logged out, while the prompt waited.
        _ = try self.open(object)
        return result
    }

    /// Where no device enforces `biometry-current`, we record a change, or restoring the old set would revive the key.
    private func noticingInvalidation<Result>(of object: LiveObject, _ body: (any Approver) throws -> Result) throws
        -> Result
    {
        let approver = try token.approver()
        do {
            return try body(approver)
        } catch  where error.reason == .keyInvalidated && !approver.isEnforcedByDevice {
            try? token.update(object, login: self) { $0.flags.insert(.invalidated) }
            throw error
        }
    }
}

extension KeyRequest.Operation {
    fileprivate var usage: ObjectFlags {
        switch self {
        case .sign: .sign
        case .agree: .derive
        case .decapsulate: .decapsulate
        }
    }
}
