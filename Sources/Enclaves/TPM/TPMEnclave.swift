#if os(Linux)
import CTSS2
import Primitives

/// A TPM 2.0. Every credential and secret crosses the bus in an encrypted session.
///
/// The root holds the storage root's Name and an *anchor*: an empty sealed object whose credential is the owner's.
/// Sessions that make objects are bound to the anchor, and those that use a key to the key, so they need no salt.
package final class TPMEnclave: Enclave {
    struct Root {
        let name: Bytes
        let anchor: TPMObject

        init(_ bytes: Bytes) throws {
            guard let fields = Fields.split(bytes), fields.count == 2 else { throw EnclaveError.rootDamaged }
            (name, anchor) = (fields[0], try TPMObject(blob: fields[1]))
        }
    }

    let device: TPMDevice
    package let algorithms: [KeyAlgorithm] = [.p256]

    init(address: TPMAddress, settings: Settings) {
        device = TPMDevice(address: address)
    }

    package func makeRoot(deviceKey: SecretBytes, owner: SecretBytes) throws -> Bytes {
        try device.perform { workspace in
            let (tpm, parent) = (workspace.connection, try workspace.chooseStorageRoot())
            let anchor = try tpm.create(
                TPMTemplates.sealedData(isGuessable: false), data: Bytes([0]), credential: owner, parent: parent,
                session: tpm.startSession(saltedBy: parent))
            return Fields.join([try tpm.name(of: parent), anchor.blob])
        }
    }

    package func checkRoot(_ root: Bytes, deviceKey: SecretBytes) throws {
        let name = try Root(root).name
        _ = try device.perform { try $0.storageRoot(named: name) }
    }

    /// The TPM seals a fresh key that encrypts the secret, so the secret itself never enters tpm2-tss's buffers.
    package func seal(
        _ secret: SecretBytes, credential: SecretBytes, isGuessable: Bool, root: Bytes, owner: SecretBytes
    )
        throws -> Bytes
    {
        let key = try SecretBytes(randomCount: 32)
        let object = try device.perform {
            try create(
                TPMTemplates.sealedData(isGuessable: isGuessable), data: key, credential, root: root, owner: owner,
                in: $0)
        }
        return Fields.join([object.blob, try SecretBox.seal(secret, key: key)])
    }

    package func unseal(_ blob: Bytes, credential: SecretBytes, root: Bytes) throws -> SecretBytes? {
        guard let fields = Fields.split(blob), fields.count == 2 else { throw EnclaveError.rootDamaged }
        let (name, object) = (try Root(root).name, try TPMObject(blob: fields[0]))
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
            let point = try workspace.connection.unmarshal(object.publicArea).publicArea.unique.ecc
            return (
                try PublicKey(algorithm: algorithm, rawRepresentation: [4] + joinedScalars(point.x, point.y)),
                object.blob
            )
        }
    }

    package func open(_ key: WrappedKey, root: Bytes) throws -> any EnclaveKey {
        try TPMKey(key, rootName: Root(root).name, device: device)
    }

    package func examine() throws -> [Finding] {
        try device.perform { workspace in
            _ = try workspace.chooseStorageRoot()
            return try TPMLockout(workspace.connection).findings
        }
    }

    private func create(
        _ template: TPM2B_PUBLIC, data: some ByteSource, _ credential: SecretBytes, root: Bytes, owner: SecretBytes,
        in workspace: TPMDevice.Workspace
    ) throws -> TPMObject {
        let (tpm, root) = (workspace.connection, try Root(root))
        let parent = try workspace.storageRoot(named: root.name)
        let session = try tpm.startSession(boundTo: tpm.load(root.anchor, credential: owner, parent: parent))
        return try tpm.create(template, data: data, credential: credential, parent: parent, session: session)
    }
}
#endif
