import Approval
import Enclaves

/// Every use of a private key, by the module, the command or a Swift program, goes through `use` or `run`.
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

    /// ECDSA over SHA-256, as r‖s.
    package func sign(_ message: Bytes, on errand: Errand) throws -> Bytes {
        let digest = try Hash.sha256.digest(of: message)
        return try run(errand, .sign) { try $0.sign(digest: digest, approval: $1) }
    }

    package func agree(with peer: PublicKey, on errand: Errand) throws -> SecretBytes {
        try peer.require(.ellipticCurve, to: "agree on a secret")
        return try run(errand, .agree) { try $0.agree(with: peer, approval: $1) }
    }

    /// Throws what a use of the key would, and asks nobody.
    public func check(_ key: Key) throws {
        let object = try token.own(key)
        let open = try open(object)
        if open.flags.contains(.invalidated) { throw EnclaveError.keyInvalidated }
        try open.key.check()
        if open.access.policy != .unattended { try noticingInvalidation(of: object) { try $0.check(open.access) } }
    }

    private typealias Operation<Result> = (any EnclaveKey, (any Consent)?) throws -> Result

    /// For this process itself.
    @inline(__always)
    private func use<Result>(
        _ object: LiveObject, _ family: KeyAlgorithm.Family, _ kind: KeyRequest.Operation,
        _ confirmation: PINConfirmation?, _ operation: Operation<Result>
    ) throws -> Result {
        do {
            let open = try permitted(object, family, kind, confirmation)
            guard open.access.policy != .unattended else {
                let result = try operation(open.key, nil)
                // A throw-away key, such as one for a TLS handshake, is not worth a line.
                if object.isStored, !open.batch.add() { open.batch.begin(with: ownUse(kind, of: object), in: token) }
                return result
            }
            let request = KeyRequest(kind, keyName: try object.record().shownName)
            let result = try approved(request, open, object, operation)
            token.append(ownUse(kind, of: object))
            return result
        } catch {
            token.append(ownUse(kind, of: object, failure: error))
            throw error
        }
    }

    /// For another program. Each use has a line of its own in the record.
    private func run<Result>(_ errand: Errand, _ kind: KeyRequest.Operation, _ operation: Operation<Result>) throws
        -> Result
    {
        do {
            let object = try unrestricted(errand.key)
            let open = try permitted(object, .ellipticCurve, kind, ownConfirmation)
            let result: Result
            if let consent = try errand.consent(for: open.access) {
                result = try operation(open.key, consent)
            } else if open.access.policy == .unattended {
                result = try operation(open.key, nil)
            } else {
                result = try approved(errand.request, open, object, operation)
            }
            KeptUseLog.shared.append(UseRecord(errand.request, keyID: object.uniqueID, token: token), for: token)
            return result
        } catch {
            errand.record(failure: error)
            throw error
        }
    }

    @inline(__always)
    private func permitted(
        _ object: LiveObject, _ family: KeyAlgorithm.Family, _ kind: KeyRequest.Operation,
        _ confirmation: PINConfirmation?
    ) throws -> OpenKey {
        let open = try open(object)
        try open.publicKey.require(family, to: kind.verb)
        guard open.flags.contains(kind.usage) else {
            throw EnclaveError(.notPermitted, "The key was made without the right to \(kind.verb). Use another key.")
        }
        guard !open.flags.contains(.invalidated) else { throw EnclaveError.keyInvalidated }
        guard !open.flags.contains(.alwaysAuthenticate) || confirmation?.spend() == true else {
            throw EnclaveError(.loginRequired, "This key needs the PIN for each use. Give it again.")
        }
        return open
    }

    private func approved<Result>(
        _ request: KeyRequest, _ open: OpenKey, _ object: LiveObject, _ operation: Operation<Result>
    ) throws -> Result {
        let result = try noticingInvalidation(of: object) {
            try open.approvals.approved(request, by: $0) { try operation(open.key, $0) }
        }
        // The key may have been deleted, or the user logged out, while the prompt waited.
        _ = try self.open(object)
        return result
    }

    @inline(never)
    private func ownUse(_ kind: KeyRequest.Operation, of object: LiveObject, failure: (any Error)? = nil) -> UseRecord {
        let request = KeyRequest(kind, keyName: object.lastKnown?.shownName ?? "")
        return UseRecord(request, keyID: object.uniqueID, token: token, failure: failure)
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
    var usage: ObjectFlags {
        switch self {
        case .sign: .sign
        case .agree: .derive
        case .decapsulate: .decapsulate
        }
    }
}
