extension Session {
    func makeSigner(_ request: MechanismRequest, key handle: CK_OBJECT_HANDLE) throws -> Operation {
        let (mechanism, key) = try prepare(.sign, request, key: handle)
        if case .hmac(let hash) = mechanism.kind {
            return try Summary(HMAC(hash, key: key.secret()), key: key)
        }
        let (login, object, length) = (try slot.requireUser(), key.object.live, key.record.algorithm?.outputLength ?? 0)
        let options = mechanism.kind == .mlDSA ? try request.signingOptions() : nil
        let pinGate = pinGate
        pinGate.reset(isWanted: key.record.flags.contains(.alwaysAuthenticate))
        return try Summary(collector(for: mechanism), length: length) { collected in
            guard let options else {
                return try login.sign(digest: collected, with: object, confirmation: pinGate.take())
            }
            return try login.sign(message: collected, options: options, with: object, confirmation: pinGate.take())
        }
    }

    func makeVerifier(_ request: MechanismRequest, key handle: CK_OBJECT_HANDLE) throws -> Operation {
        let (mechanism, key) = try prepare(.verify, request, key: handle)
        if case .hmac(let hash) = mechanism.kind {
            let hmac = try HMAC(hash, key: key.secret())
            return try Verification(.accumulated(hmac), length: hash.length, key: key) { $0.constantTimeEquals($1) }
        }
        let publicKey = try key.record.publicKey()
        let options = mechanism.kind == .mlDSA ? try request.signingOptions() : nil
        return try Verification(collector(for: mechanism), length: publicKey.algorithm.outputLength, key: key) {
            signature, collected in
            guard let options else {
                return try publicKey.isValidSignature(signature, digest: ECDSA.fit(digest: collected))
            }
            return try publicKey.isValidSignature(signature, message: collected, options: options)
        }

    }

    func makeDigester(_ request: MechanismRequest) throws -> Operation {
        guard case .digest(let hash) = try mechanism(request, for: CKF_DIGEST).kind else { throw Failure.misfiled }
        return try Summary(Digester(hash))
    }

    private func collector(for mechanism: Mechanism) throws -> MessageCollector {
        switch mechanism.kind {
        case .ecdsa(nil): .digestPrefix([])
        case .ecdsa(let hash?): .accumulated(try Digester(hash))
        default: .whole(try SecretBytes(count: 0))
        }
    }
}
