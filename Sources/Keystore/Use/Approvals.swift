import Approval
import Enclaves
import Platform

/// The approvals of one open key that are still within their reuse time.
final class Approvals: @unchecked Sendable {
    /// One scope's approval. Its lock is held during a prompt, so that parallel uses share the answer.
    private final class Shared {
        let lock = Lock()
        var approval: (consent: any Consent, until: Double)?
    }

    /// Beyond this many scopes, every approval is forgotten.
    private static let mostScopes = 1024

    private let access: Access
    private let lock = Lock()
    private var scopes: [Bytes: Shared] = [:]

    init(_ access: Access) { self.access = access }

    /// Runs an operation once a person has approved it.
    func approved<Result>(
        _ request: KeyRequest, by approver: any Approver, _ operation: (any Consent) throws -> Result
    ) throws -> Result {
        let ask = { try ForkGate.outside { try approver.approve(request, under: self.access) } }
        guard access.reuseSeconds > 0, let scope = request.reuseScope else {
            return try Self.run(operation, with: ask(), from: approver)
        }
        let shared = shared(for: scope)
        shared.lock.lockPatiently()
        defer { shared.lock.unlock() }
        let earlier = shared.approval.take().flatMap { Host.uptime < $0.until ? $0 : nil }
        if earlier != nil, access.policy.isBiometric, !approver.isEnforcedByDevice {
            try ForkGate.outside { try approver.check(access) }
        }
        let consent = try earlier?.consent ?? ask()
        let result = try Self.run(operation, with: consent, from: approver)
        shared.approval = earlier ?? (consent, Host.uptime + Double(access.reuseSeconds))
        return result
    }

    /// A device that enforces the policy prompts during the operation, which must then not hold up a fork.
    private static func run<Result>(
        _ operation: (any Consent) throws -> Result, with consent: any Consent, from approver: any Approver
    ) throws -> Result {
        try approver.isEnforcedByDevice ? ForkGate.outside { try operation(consent) } : operation(consent)
    }

    private func shared(for scope: Bytes) -> Shared {
        lock.withLock {
            if let known = scopes[scope] { return known }
            if scopes.count >= Self.mostScopes { scopes = [:] }
            let fresh = Shared()
            scopes[scope] = fresh
            return fresh
        }
    }
}
