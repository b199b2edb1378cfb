import Enclaves
import Platform

/// Gets a person's approval for the policies that need it. Keystore decides when to ask, and its caller how.
package protocol Approver: Sendable {
    /// Whether the device itself prompts, during the operation, and refuses a key whose set of fingers has changed.
    var isEnforcedByDevice: Bool { get }

    /// Identifies the enrolled fingers or faces. Throws if there are none.
    func enrolment() throws -> Bytes
    /// Throws if asking could not succeed now. Asks nobody.
    func check(_ access: Access) throws
    /// May wait for a person.
    func approve(_ request: KeyRequest, under access: Access) throws -> any Consent
}

extension Enclave {
    /// A device that can ask does so itself, whatever the caller would use.
    package func approver(else callers: any Approver) -> any Approver {
        (self as? any PromptingEnclave).map(DeviceApprover.init) ?? callers
    }
}

private struct DeviceApprover: Approver {
    let enclave: any PromptingEnclave

    var isEnforcedByDevice: Bool { true }

    func enrolment() throws -> Bytes { try enclave.enrolment() }

    func check(_ access: Access) throws { try enclave.check(access) }

    func approve(_ request: KeyRequest, under access: Access) throws -> any Consent {
        // A forwarded request is approved before the login, and perhaps for a key that the device would not ask for.
        guard !request.isForwarded else { return try enclave.authenticate(reason: request.reason, under: access) }
        return try enclave.consent(reason: request.reason)
    }
}
