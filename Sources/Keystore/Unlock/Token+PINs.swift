import Enclaves

extension Token {
    package struct PINStatus {
        /// False between C_InitToken and C_InitPIN.
        package let isUserPINSet: Bool
        package let needsLogin: Bool
        package let userFailures: Int
        package let officerFailures: Int
    }

    /// False for a token that was made with no PIN and has not been given one.
    public func hasPIN() throws -> Bool { try pinStatus().needsLogin }

    /// Checks the PIN. The tenth wrong one in a row locks it. A token with no PIN takes any, or nil.
    public func login(pin: PIN?) throws -> Login { try login(.user, pin: pin) }

    /// Also gives a PIN to a token that had none. No key is touched.
    public func changePIN(from old: PIN?, to new: PIN) throws { try changePIN(.user, from: old, to: new) }

    /// Sets a forgotten or locked PIN, and keeps every key.
    public func resetPIN(soPIN: PIN, to new: PIN) throws {
        try new.checkLength()
        try login(.officer, pin: soPIN).setUserPIN(new)
    }

    package func pinStatus() throws -> PINStatus { try lastPINStatus.refreshed(by: readPINStatus) }

    private func readPINStatus() throws -> PINStatus {
        let (user, officer) = try read { database, _ in
            (try database.seal(.user, slot: slot), try database.seal(.officer, slot: slot))
        }
        let counter = try AttemptCounter(slot: slot, in: store)
        return PINStatus(
            isUserPINSet: user != nil, needsLogin: user?.hasPIN ?? true,
            userFailures: try user.map(counter.failures) ?? 0,
            officerFailures: try officer.map(counter.failures) ?? 0)
    }

    package struct SealDamage {
        package let roles: [Role]
        /// Whether a seal is left that opens the token.
        let canRecover: Bool

        package var error: EnclaveError {
            guard canRecover else { return .rootDamaged }
            let next =
                roles == [.user]
                ? "Set a new one with `enclavectl pin reset`." : "The user's PIN still works, and cannot be reset."
            return EnclaveError(.storeDamaged, "The record of the \(roles.first?.pinName ?? "PIN") is damaged. \(next)")
        }
    }

    /// Needs no PIN.
    package func damagedSeals() throws -> SealDamage {
        let (seals, deviceKey) = (try [Role.user, .officer].compactMap(seal), try deviceKey())
        let damaged = try seals.filter { try $0.expectedTag(token: record, deviceKey: deviceKey) != $0.tag }
        return SealDamage(roles: damaged.map(\.role), canRecover: damaged.count < seals.count)
    }

    package func login(_ role: Role, pin: PIN?) throws -> Login {
        Login(token: self, role: role, secret: try unseal(role, pin: pin).secret)
    }

    package func changePIN(_ role: Role, from old: PIN?, to new: PIN) throws {
        try new.checkLength()
        let (secret, seal) = try unseal(role, pin: old)
        try reseal(secret, role: role, pin: new, replacing: seal)
    }

    /// With `replacing`, of two changes from the same old PIN only the first succeeds.
    func reseal(_ secret: TokenSecret, role: Role, pin: PIN, replacing old: Seal? = nil) throws {
        let fresh = try scrubbingStack {
            try Seal(secret, role: role, pin: pin, token: record, deviceKey: deviceKey(), enclave: enclave())
        }
        try write { database in
            guard try old == nil || database.seal(role, slot: slot) == old else {
                throw EnclaveError(
                    .pinIncorrect, "Another process has just changed the \(role.pinName). Try again with the new one.")
            }
            try database.put(fresh, slot: slot)
        }
    }

    private func seal(_ role: Role) throws -> Seal? { try read { database, _ in try database.seal(role, slot: slot) } }

    func unseal(_ role: Role, pin: PIN?) throws -> (secret: TokenSecret, seal: Seal) {
        _ = try backend()
        return try ForkGate.inside {
            try scrubbingStack {
                while true {
                    guard let seal = try seal(role) else {
                        throw EnclaveError(
                            .pinNotSet, "The token has no \(role.pinName) yet. Set one with `enclavectl pin reset`.")
                    }
                    let deviceKey = try deviceKey()
                    if try seal.expectedTag(token: record, deviceKey: deviceKey) != seal.tag {
                        throw try damagedSeals().error
                    }
                    try boundEnclave().check(deviceKey: deviceKey)
                    if let secret = try open(seal, pin: pin, deviceKey: deviceKey) {
                        return (try TokenSecret(secret, serial: serial), seal)
                    }
                }
            }
        }
    }

    /// Nil if the seal was replaced meanwhile, which costs no try.
    private func open(_ seal: Seal, pin: PIN?, deviceKey: SecretBytes) throws -> SecretBytes? {
        let attempt = { (credential: SecretBytes) in
            try self.boundEnclave().unseal(seal.blob, credential: credential)
        }
        guard seal.hasPIN else {
            guard let secret = try attempt(seal.credential(pin: nil, deviceKey: deviceKey)) else {
                throw EnclaveError.rootDamaged
            }
            return secret
        }
        guard let pin else { throw EnclaveError.loginRequired }
        let counter = try attemptCounter()
        // Stretching is slow, so it happens before the lock, and not at all where the answer is known.
        let isWorthTrying = try pin.hasAllowedLength && counter.failures(for: seal) < Limits.wrongPINs
        let credential = isWorthTrying ? try seal.credential(pin: pin, deviceKey: deviceKey) : nil
        return try counter.withLock {
            guard try self.seal(seal.role) == seal else { return nil }
            let failures = try counter.failures(for: seal)
            guard failures < Limits.wrongPINs else { throw Self.locked(seal.role) }
            if !counter.isWritable { ForkGate.outside { Host.sleep(seconds: 1) } }
            if let secret = try credential.flatMap(attempt) {
                if failures > 0, counter.isWritable { try? counter.record(failures: 0, for: seal) }
                return secret
            }
            guard counter.isWritable, (try? counter.record(failures: failures + 1, for: seal)) != nil else {
                if counter.isWritable { ForkGate.outside { Host.sleep(seconds: 1) } }
                throw EnclaveError(.pinIncorrect, "The \(seal.role.pinName) is incorrect. Try again.")
            }
            throw Self.incorrect(seal.role, triesLeft: Limits.wrongPINs - failures - 1)
        }
    }

    private func attemptCounter() throws -> AttemptCounter {
        let counter = try AttemptCounter(slot: slot, in: store)
        guard counter.isMissing else { return counter }
        try? store.exclusively { try AttemptCounter.allocate(slot: slot, in: $0.files) }
        return try AttemptCounter(slot: slot, in: store)
    }

    private static func incorrect(_ role: Role, triesLeft: Int) -> EnclaveError {
        let next =
            triesLeft == 0
            ? locked(role).description : triesLeft == 1 ? "1 try is left." : "\(triesLeft) tries are left."
        return EnclaveError(.pinIncorrect, "The \(role.pinName) is incorrect. \(next)")
    }

    private static func locked(_ role: Role) -> EnclaveError {
        let next =
            role == .user
            ? "Set a new one with `enclavectl pin reset`, which keeps all keys."
            : "It cannot be unlocked; the user's PIN still works."
        return EnclaveError(.pinLocked, "The \(role.pinName) is locked after \(Limits.wrongPINs) wrong tries. \(next)")
    }
}
