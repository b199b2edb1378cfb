import Enclaves

/// A key that its device is ready to use, with the restrictions that its seal vouched for.
final class OpenKey: @unchecked Sendable {
    let key: any EnclaveKey
    let publicKey: PublicKey
    let flags: ObjectFlags
    let access: Access
    /// Held during a prompt, so that parallel uses inside a reuse time share one approval.
    private let approvalLock = Lock()
    private var reusable: (approval: any Approval, until: Double)?

    init(_ key: any EnclaveKey, record: ObjectRecord, publicKey: PublicKey) {
        self.key = key
        self.publicKey = publicKey
        flags = record.flags
        access = record.access
    }

    /// Runs an operation once a person has approved it.
    func approved<Result>(by gatekeeper: any Gatekeeper, prompt: Prompt, _ operation: (any Approval) throws -> Result)
        throws -> Result
    {
        let isShared = access.reuseSeconds > 0
        if isShared { approvalLock.lockPatiently() }
        defer { if isShared { approvalLock.unlock() } }
        let earlier = isShared ? reusable.flatMap { Host.uptime < $0.until ? $0 : nil } : nil
        if isShared { reusable = nil }
        let approval = try ForkGate.outside {
            guard let earlier else { return try gatekeeper.approve(access, prompt: prompt) }
            if access.policy.isBiometric, !gatekeeper.isEnforcedByDevice { try gatekeeper.check(access) }
            return earlier.approval
        }
        let result =
            try gatekeeper.isEnforcedByDevice ? ForkGate.outside { try operation(approval) } : operation(approval)
        if isShared { reusable = earlier ?? (approval, Host.uptime + Double(access.reuseSeconds)) }
        return result
    }
}
