/// A device's own count of wrong credentials, which all its users share.
package struct DeviceLockout: Sendable {
    package let failures: Int
    package let limit: Int
    /// How long the device takes to forgive one failure. With 0 it counts nothing.
    package let recoverySeconds: Int

    package init(failures: Int, limit: Int, recoverySeconds: Int) {
        self.failures = failures
        self.limit = limit
        self.recoverySeconds = recoverySeconds
    }

    package var triesLeft: Int { recoverySeconds == 0 ? .max : max(limit - failures, 0) }

    /// Says when and why it recovers.
    package var explanation: String {
        "The TPM has counted \(failures) of \(limit) wrong tries, from all its users and from power cuts, and "
            + "forgives one for each \(recoverySeconds) s that the machine is on."
    }
}

extension Enclave {
    package func lockout() throws -> DeviceLockout? { nil }
}
