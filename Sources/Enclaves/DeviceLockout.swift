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

    /// 32 tries, one forgiven every ten minutes, and a day's wait after a wrong lockout password.
    static let cure = "tpm2_dictionarylockout -s -n 32 -t 600 -l 86400"

    package var triesLeft: Int { failures >= limit ? 0 : recoverySeconds == 0 ? .max : limit - failures }

    /// Says when and why it recovers.
    package var explanation: String {
        guard recoverySeconds > 0 else { return "The TPM's recovery time is 0, so it counts no wrong tries." }
        return "The TPM has counted \(failures) of \(limit) wrong tries, from all its users and from power cuts, and "
            + "forgives one for each \(recoverySeconds) s that the machine is on."
    }

    /// For when no try is left: how long that lasts.
    var refusal: String {
        guard limit > 0, recoverySeconds > 0 else {
            return "The TPM is locked out, and is set never to recover. Its owner can run `\(Self.cure) -c`."
        }
        let seconds = max(failures - limit + 1, 1).multipliedReportingOverflow(by: recoverySeconds)
        return "The TPM is locked out for up to \(seconds.overflow ? .max : seconds.partialValue) s more."
    }
}

extension Enclave {
    package func lockout() throws -> DeviceLockout? { nil }
}
