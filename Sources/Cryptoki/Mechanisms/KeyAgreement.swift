/// New secrets from old keys: ECDH, HKDF and ML-KEM. Each checks its template before it could prompt.
extension Session {
    private static var agreedLength: Int { 32 }

    package func deriveKey(
        _ request: MechanismRequest, from base: CK_OBJECT_HANDLE, _ template: Template,
        handle: Destination<CK_OBJECT_HANDLE>
    )
        throws
    {
        let (mechanism, base) = try prepare(.derive, request, key: base)
        let made =
            try mechanism.kind == .ecdh
            ? agree(request, base, template) : expand(request, base, template, toData: mechanism.kind == .hkdfData)
        handle.value = try add(made)
    }

    package func encapsulateKey(
        _ request: MechanismRequest, to recipient: CK_OBJECT_HANDLE, _ template: Template, ciphertext: Output<UInt8>,
        handle: UnsafeMutablePointer<CK_OBJECT_HANDLE>?
    ) throws {
        let publicKey = try prepare(.encapsulate, request, key: recipient).1.record.publicKey()
        var key = try secretDraft(template, isTransported: true)
        let length = try key.secretLength(template, default: Self.agreedLength, atMost: Self.agreedLength)
        guard let room = try ciphertext.reserve(publicKey.algorithm.outputLength) else { return }
        let (handle, made) = (try Destination(handle), try publicKey.encapsulate())
        try MutableRawBytes(room).fill(with: made.ciphertext)
        try key.setSecret(made.secret.prefix(length))
        handle.value = try add(key.confirmed(template))
    }

    package func decapsulateKey(
        _ request: MechanismRequest, with privateKey: CK_OBJECT_HANDLE, _ template: Template, ciphertext: Input,
        handle: Destination<CK_OBJECT_HANDLE>
    ) throws {
        let base = try prepare(.decapsulate, request, key: privateKey).1
        var key = try secretDraft(template, isTransported: true)
        let length = try key.secretLength(template, default: Self.agreedLength, atMost: Self.agreedLength)
        let ciphertext = try ciphertext.bytes()
        guard ciphertext.count == base.record.algorithm?.outputLength else {
            throw Failure(CKR_WRAPPED_KEY_LEN_RANGE, "The ciphertext has the wrong length for this key.")
        }
        let secret = try slot.requireUser().decapsulate(
            Bytes(ciphertext), with: base.object.live, confirmation: confirmation(for: base))
        try key.setSecret(secret.prefix(length))
        handle.value = try add(key.confirmed(template))
    }

    private func agree(_ request: MechanismRequest, _ base: Resolved, _ template: Template) throws -> Draft {
        let (peer, hash, sharedData) = try request.ecdh()
        var key = try secretDraft(template)
        let length = try key.secretLength(
            template, default: Self.agreedLength, atMost: hash == nil ? Self.agreedLength : .max)
        var secret = try slot.requireUser().agree(
            with: peer, using: base.object.live, confirmation: confirmation(for: base))
        if let hash { secret = try KeyDerivation.x963(hash: hash, secret: secret, info: sharedData, length: length) }
        // "The truncation removes bytes from the leading end of the secret value."
        try key.setSecret(secret.count == length ? secret : secret.suffix(length), inheriting: base.record.flags)
        return try key.confirmed(template)
    }

    private func expand(_ request: MechanismRequest, _ base: Resolved, _ template: Template, toData: Bool) throws
        -> Draft
    {
        let parameters = try request.hkdf()
        var made = try toData ? draft(.data, type: nil, template, ignoring: CKA_VALUE_LEN) : secretDraft(template)
        let (hashLength, isExtractOnly) = (parameters.hash.length, parameters.steps == .extract)
        let length = try made.secretLength(
            template, default: hashLength, atMost: isExtractOnly ? hashLength : 255 * hashLength)
        let salt = try parameters.saltKey.map { try saltValue($0, request) } ?? SecretBytes(copying: parameters.salt)
        let input = try base.secret()
        guard input.count > 0 else { throw Failure(CKR_KEY_SIZE_RANGE, "HKDF needs an input of at least one byte.") }
        let output = try KeyDerivation.hkdf(
            parameters.steps, hash: parameters.hash, secret: input, salt: salt, info: parameters.info,
            length: isExtractOnly ? hashLength : length)
        output.truncate(to: length)
        try made.setSecret(output, inheriting: base.record.flags)
        return try made.confirmed(template)
    }

    /// HKDF's first step is an HMAC under the salt, so a salt that may not be read needs the right to derive.
    private func saltValue(_ handle: CK_OBJECT_HANDLE, _ request: MechanismRequest) throws -> SecretBytes {
        let key = try slot.resolve(handle, else: CKR_KEY_HANDLE_INVALID)
        if key.record.kind == .secretKey, key.record.flags.isReadable { return try key.secret() }
        let (_, permitted) = try prepare(.derive, request, key: handle)
        return try permitted.secret()
    }

    /// These functions have no Init after which to give the PIN, so the first, refused call opens the way for it.
    private func confirmation(for key: Resolved) -> PINConfirmation? {
        guard key.record.flags.contains(.alwaysAuthenticate) else { return nil }
        let confirmation = pinGate.take()
        if confirmation == nil { pinGate.reset(isWanted: true) }
        return confirmation
    }
}
