#if os(Linux)
import CTSS2
import Primitives

extension TPMEnclave: AttestingEnclave {
    package func attest(_ key: WrappedKey, root: Bytes, nonce: Bytes) throws -> Attestation {
        let key = try TPMKey(key, rootName: TPMRoot(root).name, device: device)
        return try device.perform { workspace in
            let tpm = workspace.connection
            let certificate = try tpm.endorsementCertificate().der
            let handle = try key.load(in: workspace)
            workspace.root = nil
            tpm.flush(keeping: [handle])
            let signer = try tpm.endorsementPrimary(TPMTemplates.attestationKey)
            let (statement, signature) = try tpm.certify(handle, by: signer.handle, nonce: nonce)
            return Attestation(
                publicArea: key.object.publicArea, statement: statement, signature: signature,
                attestationKey: try signer.area.marshalled(), endorsementCertificate: certificate)
        }
    }

    package func activate(challenge: Bytes) throws -> Bytes {
        let challenge = try CredentialChallenge(parsing: challenge)
        return try device.perform { workspace in
            workspace.root = nil
            workspace.tidy()
            return try workspace.connection.activate(challenge)
        }
    }
}

extension TPMConnection {
    fileprivate func endorsementPrimary(_ template: TPM2B_PUBLIC) throws -> (handle: ESYS_TR, area: TPM2B_PUBLIC) {
        do {
            return try createPrimary(template, in: UInt32(ESYS_TR_RH_ENDORSEMENT))
        } catch let failure as TPMFailure where failure.isWrongCredential {
            throw EnclaveError(
                .unsupported, "This TPM cannot attest: its endorsement hierarchy has a password. Ask its owner.")
        }
    }

    /// From the NV indexes of the TCG EK Credential Profile.
    fileprivate func endorsementCertificate() throws -> (der: Bytes, isRSA: Bool) {
        for (address, isRSA) in [(0x01C0_0002, true), (0x01C0_000A, false)] as [(UInt32, Bool)] {
            guard let index = try existing(address) else { continue }
            let size = try result { tss.Esys_NV_ReadPublic(context, index, Self.none, Self.none, Self.none, &$0, nil) }
                .nvPublic.dataSize
            let stored = try stride(from: 0, to: size, by: 512).flatMap { offset in
                try result {
                    tss.Esys_NV_Read(
                        context, index, index, Self.password, Self.none, Self.none, min(size - offset, 512), offset, &$0
                    )
                }.bytes
            }
            // Makers pad the index. A certificate starts 30 82 and its length in two bytes.
            let length = stored.dropFirst(2).prefix(2).reduce(0) { $0 << 8 | Int($1) } + 4
            return (stored.starts(with: [0x30, 0x82]) ? Bytes(stored.prefix(length)) : stored, isRSA)
        }
        throw EnclaveError(
            .unsupported, "This TPM cannot attest: it holds no endorsement certificate. Ask its maker for one.")
    }

    fileprivate func certify(_ key: ESYS_TR, by signer: ESYS_TR, nonce: Bytes) throws -> (
        statement: Bytes, signature: Bytes
    ) {
        var (nonce, scheme) = (try TPM2B_DATA(nonce), TPMT_SIG_SCHEME())
        scheme.scheme = TPM2_ALG_NULL
        let session = try startSession(boundTo: key)
        var signature: UnsafeMutablePointer<TPMT_SIGNATURE>?
        let statement = try spend(session, hiding: .nothing) {
            try result {
                tss.Esys_Certify(
                    context, key, signer, session, Self.password, Self.none, &nonce, &scheme, &$0, &signature)
            }
        }
        let halves = try take(signature).signature.ecdsa
        return (statement.bytes, try ECDSA.der(fromRaw: joinedScalars(halves.signatureR, halves.signatureS)))
    }

    fileprivate func activate(_ challenge: CredentialChallenge) throws -> Bytes {
        var (credential, seed) = (try TPM2B_ID_OBJECT(challenge.credential), try TPM2B_ENCRYPTED_SECRET(challenge.seed))
        let endorsementKey = try endorsementPrimary(TPMTemplates.endorsementKey(isRSA: endorsementCertificate().isRSA))
            .handle
        let signer = try endorsementPrimary(TPMTemplates.attestationKey).handle
        let policy = try startSession(type: TPM2_SE_POLICY)
        try check(
            tss.Esys_PolicySecret(
                context, UInt32(ESYS_TR_RH_ENDORSEMENT), policy, Self.password, Self.none, Self.none, nil, nil, nil, 0,
                nil, nil))
        let session = try startSession(saltedBy: endorsementKey)
        do {
            return try spend(session, hiding: .response) {
                try result {
                    tss.Esys_ActivateCredential(
                        context, signer, endorsementKey, session, policy, Self.none, &credential, &seed, &$0)
                }.bytes
            }
        } catch let failure as TPMFailure where failure.response >> 16 == 0 && !failure.isOutOfSlots {
            throw EnclaveError(
                .notAuthentic, "The challenge was made for another TPM or attestation key. Ask for a new one.")
        }
    }
}
#endif
