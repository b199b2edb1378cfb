import Enclaves

/// How a token's PIN and its recovery code stand.
package struct PINStatus {
    package struct Standing {
        /// False for the user between C_InitToken and C_InitPIN.
        package let isSet: Bool
        package let hasPIN: Bool
        package let failures: Int
        /// Nil where the device keeps no count, or was not asked.
        package let device: DeviceLockout?

        /// By our own count, which does not pass with time.
        package var isLocked: Bool { failures >= Limits.wrongPINs }

        package var triesLeft: Int { min(max(Limits.wrongPINs - failures, 0), device?.triesLeft ?? .max) }

        /// What the device has counted matters only where it leaves fewer tries than our own count does.
        package var hasFailures: Bool {
            guard let device, device.failures > 0 else { return failures > 0 }
            return triesLeft < Limits.wrongPINs
        }

        /// One or two sentences.
        package var triesText: String {
            let count =
                triesLeft == 0 ? "No try is left." : triesLeft == 1 ? "1 try is left." : "\(triesLeft) tries are left."
            guard let device, device.triesLeft == triesLeft else { return count }
            return "\(count) \(device.explanation)"
        }
    }

    package let user: Standing
    package let officer: Standing

    package subscript(role: Role) -> Standing { role == .user ? user : officer }
}

extension Token {
    /// The device is asked only if it had counted a wrong try when it was last asked, or with `askingDevice`.
    package func pinStatus(askingDevice: Bool = false) throws -> PINStatus {
        try lastPINStatus.refreshed {
            let seals = try read { database, _ in try Role.allCases.compactMap { try database.seal($0, slot: slot) } }
            let counter = try AttemptCounter(slot: slot, in: store)
            let device = try askingDevice || counter.deviceHasFailures() ? deviceLockout(savingIn: counter) : nil
            func standing(_ role: Role) throws -> PINStatus.Standing {
                let seal = seals.first { $0.role == role }
                let hasPIN = seal?.hasPIN ?? true
                return PINStatus.Standing(
                    isSet: seal != nil, hasPIN: hasPIN, failures: try seal.map(counter.failures) ?? 0,
                    device: hasPIN ? device : nil)
            }
            return try PINStatus(user: standing(.user), officer: standing(.officer))
        }
    }

    /// A device that is out of reach says so when it is used, and must not hide the token.
    private func deviceLockout(savingIn counter: AttemptCounter) -> DeviceLockout? {
        guard let lockout = try? enclave().lockout() else { return nil }
        try? counter.record(deviceHasFailures: lockout.failures > 0)
        return lockout
    }
}
