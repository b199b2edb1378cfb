extension Session {
    package func createObject(_ template: Template, handle: Destination<CK_OBJECT_HANDLE>) throws {
        let made: Draft =
            switch ObjectKind(code: try template.requiredNumber(CKA_CLASS)) {
            case .data: try draft(.data, type: nil, template)
            case .certificate: try importCertificate(template)
            case .publicKey: try importPublicKey(template)
            case .secretKey: try importSecretKey(template)
            case .privateKey: throw Draft.inconsistent("A private key cannot be imported. Generate one.")
            case nil: throw Failure.invalidValue(CKA_CLASS)
            }
        handle.value = try add(made)
    }

    package func copyObject(_ source: CK_OBJECT_HANDLE, _ template: Template, handle: Destination<CK_OBJECT_HANDLE>)
        throws
    {
        let original = try slot.resolve(source)
        guard original.record.flags.contains(.copyable) else {
            throw Failure(CKR_ACTION_PROHIBITED, "The object is not copyable.")
        }
        let record = try slot.token.duplicate(
            original.record, login: slot.user(toWrite: original.record, stored: original.view.isToken))
        var copy = Draft(record: record, isToken: original.view.isToken, slot: slot)
        try copy.apply(template, in: .copy)
        try checkMayMake(copy)
        handle.value = try add(copy)
    }

    package func destroyObject(_ handle: CK_OBJECT_HANDLE) throws {
        let target = try writable(handle)
        guard target.record.flags.contains(.destroyable) else {
            throw Failure(CKR_ACTION_PROHIBITED, "The object is not destroyable.")
        }
        try reporting(.keyRemoved, as: CKR_OBJECT_HANDLE_INVALID) {
            try slot.token.destroy(
                target.object.live, login: slot.user(toWrite: target.record, stored: target.view.isToken))
        }
        slot.forget(handle)
    }

    package func getAttributes(of handle: CK_OBJECT_HANDLE, _ requests: AttributeRequests) throws {
        try requests.answer(with: slot.resolve(handle).view.read)
    }

    package func setAttributes(of handle: CK_OBJECT_HANDLE, _ template: Template) throws {
        let target = try writable(handle)
        let isFrozen =
            target.record.kind == .certificate && target.record.flags.contains(.trusted) && slot.role != .officer
        guard target.record.flags.contains(.modifiable), !isFrozen else {
            throw Failure(CKR_ACTION_PROHIBITED, "The object is not modifiable.")
        }
        try reporting(.keyRemoved, as: CKR_OBJECT_HANDLE_INVALID) {
            try slot.token.update(
                target.object.live, login: slot.user(toWrite: target.record, stored: target.view.isToken)
            ) { record in
                var draft = Draft(record: record, isToken: target.view.isToken, slot: slot)
                try draft.apply(template, in: .change)
                record = draft.record
            }
        }
        slot.noteChange(of: handle)
    }

    /// The bytes in its label, id, values and further attributes.
    package func size(of handle: CK_OBJECT_HANDLE) throws -> CK_ULONG {
        let record = try slot.resolve(handle).record
        return CK_ULONG(
            ([record.label, record.id, record.value] + record.extras.values).reduce(record.secretLength) {
                $0 + $1.count
            })
    }

    /// A new object with no contents yet, which this session may make.
    func draft(
        _ kind: ObjectKind, type: KeyType?, _ template: Template, flags: ObjectFlags = [],
        ignoring: CK_ATTRIBUTE_TYPE? = nil
    ) throws -> Draft {
        guard try template.number(CKA_CLASS) ?? kind.code == kind.code else {
            throw Draft.inconsistent("This function and mechanism cannot make an object of that CKA_CLASS.")
        }
        var draft = Draft(record: try ObjectRecord(kind: kind), isToken: false, slot: slot)
        (draft.record.keyType, draft.record.flags) = (type, Draft.defaultFlags(kind, type).union(flags))
        try draft.apply(template, in: .create, ignoring: ignoring)
        try checkMayMake(draft)
        return draft
    }

    /// A key that arrives wrapped or encapsulated is extractable by default.
    func secretDraft(_ template: Template, isTransported: Bool = false) throws -> Draft {
        let isSecret = try template.number(CKA_CLASS) ?? CKO_SECRET_KEY == CKO_SECRET_KEY
        let type = try isSecret ? template.number(CKA_KEY_TYPE).map(KeyType.init(secretCode:)) : nil
        return try draft(.secretKey, type: type ?? .generic, template, flags: isTransported ? .extractable : [])
    }

    func add(_ draft: Draft) throws -> CK_OBJECT_HANDLE { try add([draft])[0] }

    /// Makes all of the objects or none, and gives a handle for each.
    func add(_ drafts: [Draft]) throws -> [CK_OBJECT_HANDLE] {
        try slot.checkRoom(forSessionObjects: drafts.count { !$0.isToken })
        let login = try drafts.compactMap { try slot.user(toWrite: $0.record, stored: $0.isToken) }.first
        let made = try slot.token.add(drafts.map { ($0.record, $0.isToken) }, login: login)
        return zip(drafts, made).map { draft, live in
            slot.register(Object(live, holding: draft.record, owner: draft.isToken ? nil : handle), as: draft.record)
        }
    }

    private func checkMayMake(_ draft: Draft) throws {
        if draft.isToken { try requireReadWrite() }
        guard !draft.record.flags.contains(.isPrivate) || slot.showsPrivateObjects else {
            throw EnclaveError.loginRequired
        }
    }

    private func writable(_ handle: CK_OBJECT_HANDLE) throws -> Resolved {
        let target = try slot.resolve(handle)
        if target.view.isToken { try requireReadWrite() }
        return target
    }

    private func importCertificate(_ template: Template) throws -> Draft {
        guard try template.requiredNumber(CKA_CERTIFICATE_TYPE) == CKC_X_509 else {
            throw Failure.invalidValue(CKA_CERTIFICATE_TYPE)
        }
        var certificate = try draft(.certificate, type: nil, template)
        certificate.record.value = Bytes(try template.required(CKA_VALUE))
        if try template[CKA_SUBJECT] == nil && Certificate(der: certificate.record.value) == nil {
            _ = try template.required(CKA_SUBJECT)
        }
        return try certificate.confirmed(template)
    }

    private func importPublicKey(_ template: Template) throws -> Draft {
        let code = try template.requiredNumber(CKA_KEY_TYPE)
        guard let family = KeyAlgorithm.allCases.map(\.family).first(where: { $0.code == code }) else {
            throw Failure(CKR_ATTRIBUTE_VALUE_INVALID, "A public key's type is CKK_EC, CKK_ML_DSA or CKK_ML_KEM.")
        }
        let algorithm = try KeyAlgorithm(family, from: template)
        var key = try draft(.publicKey, type: .pair(algorithm), template)
        let source = algorithm == .p256 ? CKA_EC_POINT : CKA_VALUE
        let value = try template.required(source)
        key.record.value = try reporting(.invalidInput, as: CKR_ATTRIBUTE_VALUE_INVALID) {
            try
                (algorithm == .p256
                ? PublicKey(ecPoint: value) : PublicKey(algorithm: algorithm, rawRepresentation: Bytes(value)))
                .rawRepresentation
        }
        return try key.confirmed(template, source: source)
    }

    private func importSecretKey(_ template: Template) throws -> Draft {
        _ = try template.required(CKA_KEY_TYPE)
        var key = try secretDraft(template)
        let value = try template.required(CKA_VALUE)
        guard key.record.keyType?.allows(length: value.count) == true else { throw Failure.invalidValue(CKA_VALUE) }
        try key.setSecret(SecretBytes(copying: value))
        return try key.confirmed(template, source: CKA_VALUE)
    }
}
