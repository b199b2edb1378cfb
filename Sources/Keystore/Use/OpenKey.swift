import Enclaves

/// A key that its device is ready to use, with the restrictions that its seal vouched for.
final class OpenKey: Sendable {
    let key: any EnclaveKey
    let publicKey: PublicKey
    let flags: ObjectFlags
    let access: Access
    let approvals: Approvals
    let batch = UseBatch()

    init(_ object: VerifiedObject, on enclave: any BoundEnclave) throws {
        let wrapped = try object.wrappedKey()
        key = try enclave.open(wrapped)
        publicKey = wrapped.publicKey
        flags = object.record.flags
        access = wrapped.access
        approvals = Approvals(wrapped.access)
    }
}
