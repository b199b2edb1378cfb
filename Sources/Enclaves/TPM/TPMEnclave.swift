#if os(Linux)
import CTSS2
import Primitives

/// A TPM 2.0. Every credential and secret crosses the bus in an encrypted session.
package final class TPMEnclave: Enclave, @unchecked Sendable {
    let device: TPMDevice
    package let algorithms: [KeyAlgorithm] = [.p256]

    private let binding: AddressBinding
    private let lock = Lock()
    /// The root of the token that this instance serves, once the TPM has shown that it has it.
    private var knownRoot: TPMRoot?

    init(address: TPMAddress, settings: Settings) {
        device = TPMDevice(address: address)
        binding = AddressBinding(address: address, isChosenByUser: settings["ENCLAVE_PKCS11_TCTI"] != nil)
    }

    /// A new root for the same token keeps its storage root, or its keys would be lost.
    package func makeRoot(deviceKey: SecretBytes, owner: SecretBytes) throws -> Bytes {
        let former = lock.withLock { knownRoot }
        let template = try TPMTemplates.sealedData(
            isGuessable: false, policy: binding.digest(succeeding: former?.anchor))
        return try device.perform { workspace in
            let tpm = workspace.connection
            let parent = try former.map { try workspace.storageRoot(named: $0.name) } ?? workspace.chooseStorageRoot()
            do {
                let anchor = try tpm.create(
                    template, data: Bytes([0]), credential: owner, parent: parent,
                    session: tpm.startSession(saltedBy: parent))
                return TPMRoot(name: try tpm.name(of: parent), anchor: anchor).bytes
            } catch let failure as TPMFailure where failure.isWrongCredential {
                throw TPMDevice.Workspace.ownerPassword("so has its storage key")
            }
        }
    }

    package func checkRoot(_ root: Bytes, deviceKey: SecretBytes) throws {
        let root = try TPMRoot(root)
        try binding.check(root.anchor)
        _ = try device.perform { try $0.storageRoot(named: root.name) }
        lock.withLock { knownRoot = root }
    }

    /// The TPM seals a fresh key that encrypts the secret, so the secret itself never enters tpm2-tss's buffers.
    package func seal(
        _ secret: SecretBytes, credential: SecretBytes, isGuessable: Bool, root: Bytes, owner: SecretBytes
    )
        throws -> Bytes
    {
        let key = try SecretBytes(randomCount: 32)
        let template = try TPMTemplates.sealedData(isGuessable: isGuessable, policy: TPMRoot(root).anchor.policy())
        let object = try device.perform {
            try create(template, data: key, credential, root: root, owner: owner, in: $0)
        }
        return Fields.join([object.blob, try SecretBox.seal(secret, key: key)])
    }

    package func unseal(_ blob: Bytes, credential: SecretBytes, root: Bytes) throws -> SecretBytes? {
        guard let fields = Fields.split(blob), fields.count == 2 else { throw EnclaveError.rootDamaged }
        let name = try TPMRoot(root).name
        let object = try TPMObject(blob: fields[0])
        try binding.check(object)
        let key = try device.perform { workspace -> SecretBytes? in
            let parent = try workspace.storageRoot(named: name)
            let sealed = try workspace.connection.load(object, credential: credential, parent: parent)
            do {
                return try workspace.connection.unseal(sealed, saltedBy: parent)
            } catch let failure as TPMFailure where failure.isWrongCredential {
                return nil
            }
        }
        return try key.flatMap { try SecretBox.open(fields[1], key: $0) }
    }

    package func generate(
        _ algorithm: KeyAlgorithm, access: Access, credential: SecretBytes, root: Bytes, owner: SecretBytes
    )
        throws -> (publicKey: PublicKey, blob: Bytes)
    {
        try device.perform { workspace in
            let policy = access.pcrs == 0 ? nil : try workspace.connection.bootPolicy(pcrs: access.pcrs)
            let object = try create(
                TPMTemplates.key(policy: policy), data: Bytes(), credential, root: root, owner: owner, in: workspace)
            let point = try TPM2B_PUBLIC(marshalled: object.publicArea).publicArea.unique.ecc
            return (
                try PublicKey(algorithm: algorithm, rawRepresentation: [4] + joinedScalars(point.x, point.y)),
                object.blob
            )
        }
    }

    package func open(_ key: WrappedKey, root: Bytes) throws -> any EnclaveKey {
        try TPMKey(key, rootName: TPMRoot(root).name, device: device)
    }

    package func examine() throws -> [Finding] {
        let root = lock.withLock { knownRoot }
        return try device.perform { workspace in
            let lockout = try TPMLockout(workspace.connection).findings
            guard let root else {
                _ = try workspace.chooseStorageRoot()
                return lockout
            }
            guard let address = try workspace.irreplaceableAddress(ofRootNamed: root.name) else { return lockout }
            let text =
                "The token's keys depend on the persistent key at 0x\(String(address, radix: 16)). Do not evict it: they "
                + "would not work until the TPM's owner had made it again."
            return lockout + [Finding(.warning, "TPM storage key", text)]
        }
    }

    private func create(
        _ template: TPM2B_PUBLIC, data: some ByteSource, _ credential: SecretBytes, root: Bytes, owner: SecretBytes,
        in workspace: TPMDevice.Workspace
    ) throws -> TPMObject {
        let tpm = workspace.connection
        let root = try TPMRoot(root)
        let parent = try workspace.storageRoot(named: root.name)
        let session = try tpm.startSession(boundTo: tpm.load(root.anchor, credential: owner, parent: parent))
        return try tpm.create(template, data: data, credential: credential, parent: parent, session: session)
    }
}
#endif
