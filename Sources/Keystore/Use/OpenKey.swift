import Approval
import Enclaves

/// A key that its device is ready to use, with the restrictions that its seal vouched for.
final class OpenKey: @unchecked Sendable {
    let key: any EnclaveKey
    let publicKey: PublicKey
    let flags: ObjectFlags
    let access: Access
    /// Held during a prompt, so that parallel uses inside a reuse time share one approval.
    private let approvalLock = Lock()
    private var reusable: (approval: any Consent, until: Double)?

    init(_ object: VerifiedObject, on enclave: any BoundEnclave) throws {
        let wrapped = try object.wrappedKey()
        key = try enclave.open(wrapped)
        publicKey = wrapped.publicKey
        flags = object.record.flags
        access = wrapped.access
    }

    /// Runs an operation once a person has approved it.
    func approved<Result>(
        _ request: KeyRequest, by approver: any Approver, _ operation: (any Consent) throws -> Result
    )
        throws -> Result
    {
        let isShared = access.reuseSeconds > 0
        if isShared { approvalLock.lockPatiently() }
        defer { if isShared { approvalLock.unlock() } }
        let earlier = isShared ? reusable.flatMap { Host.uptime < $0.until ? $0 : nil } : nil
        if isShared { reusable = nil }
        let approval = try ForkGate.outside {
            guard let earlier else { return try approver.approve(request, under: access) }
            if access.policy.isBiometric, !approver.isEnforcedByDevice { try approver.check(access) }
            return earlier.approval
        }
        let result =
            try approver.isEnforcedByDevice ? ForkGate.outside { try operation(approval) } : operation(approval)
        if isShared { reusable = earlier ?? (approval, Host.uptime + Double(access.reuseSeconds)) }
        return result
    }
}
