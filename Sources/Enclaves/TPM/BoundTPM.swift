#if os(Linux)
import Primitives

extension TPMEnclave {
    package func bound(to root: Bytes, owner: SecretBytes?) -> any BoundEnclave {
        BoundTPM(tpm: self, root: root, owner: owner)
    }
}

private struct BoundTPM: BoundEnclave {
    let tpm: TPMEnclave
    let root: Bytes
    let owner: SecretBytes?

    func check(deviceKey: SecretBytes) throws { try tpm.checkRoot(root, deviceKey: deviceKey) }

    func seal(_ secret: SecretBytes, credential: SecretBytes, isGuessable: Bool) throws -> Bytes {
        try tpm.seal(secret, credential: credential, isGuessable: isGuessable, root: root, owner: requireOwner())
    }

    func unseal(_ blob: Bytes, credential: SecretBytes) throws -> SecretBytes? {
        try tpm.unseal(blob, credential: credential, root: root)
    }

    func generate(_ algorithm: KeyAlgorithm, access: Access, credential: SecretBytes) throws -> NewKey {
        try tpm.generate(algorithm, access: access, credential: credential, root: root, owner: requireOwner())
    }

    func open(_ key: WrappedKey) throws -> any EnclaveKey { try tpm.open(key, root: root) }

    private func requireOwner() throws -> SecretBytes {
        guard let owner else { throw EnclaveError(.loginRequired, "Making an object in the TPM needs a login.") }
        return owner
    }
}
#endif
