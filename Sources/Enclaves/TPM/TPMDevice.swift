#if os(Linux)
import CTSS2
import Primitives

/// Shares a TPM between threads and processes.
///
/// Behind a resource manager the connection stays open, with the storage root and the last key loaded. Those take
/// nothing from other programs, since the manager keeps them outside the TPM. With no manager, the TPM's three slots
/// belong to everyone: each operation takes a lock, connects, and flushes all that it loaded.
final class TPMDevice: @unchecked Sendable {
    /// What an operation has to work with.
    final class Workspace {
        let connection: TPMConnection
        var root: (handle: ESYS_TR, name: Bytes)?
        var warmKey: (owner: ObjectIdentifier, handle: ESYS_TR)?

        init(_ transport: any TPMTransport) throws { connection = try TPMConnection(transport) }

        func tidy() { connection.flush(keeping: [root?.handle, warmKey?.handle].compactMap { $0 }) }
    }

    private let address: TPMAddress
    private let queue = Lock()
    private let lock = Lock()
    /// It outlives a failed operation: a host that has confined itself since could not open another.
    private var transport: (any TPMTransport)?
    private var kept: Workspace?

    init(address: TPMAddress) {
        self.address = address
        ForkGate.watch()
    }

    /// Runs one operation, perhaps twice. Any warm key but that of `owner` is flushed first, to leave room.
    func perform<Result>(for owner: ObjectIdentifier? = nil, _ operation: (Workspace) throws -> Result) throws -> Result
    {
        try exclusively {
            do {
                return try TSS2.withOwnLibcrypto {
                    try address.hasResourceManager ? managed(owner, operation) : unmanaged(operation)
                }
            } catch let failure as TPMFailure {
                throw failure.explained(at: address)
            }
        }
    }

    /// Unloads a key that is being closed.
    func forget(_ owner: ObjectIdentifier) {
        guard address.hasResourceManager else { return }
        exclusively {
            guard let kept, kept.warmKey?.owner == owner else { return }
            kept.warmKey = nil
            kept.tidy()
        }
    }

    private func exclusively<Result>(_ body: () throws -> Result) rethrows -> Result {
        try ForkGate.inside {
            // Without the queue, a busy thread would take the lock again before any waiter woke.
            queue.lockPatiently()
            lock.lockPatiently()
            queue.unlock()
            defer { lock.unlock() }
            return try scrubbingStack(body)
        }
    }

    private func managed<Result>(_ owner: ObjectIdentifier?, _ operation: (Workspace) throws -> Result) throws -> Result
    {
        if transport?.isOurs == false { disconnect() }
        let wasConnected = transport != nil
        do {
            return try attempt(owner, operation)
        } catch is TPMFailure where wasConnected {
            // The TPM or its manager may have restarted, or been cleared, under the handles that we kept.
            return try attempt(owner, operation)
        }
    }

    private func attempt<Result>(_ owner: ObjectIdentifier?, _ operation: (Workspace) throws -> Result) throws -> Result
    {
        let transport = try transport ?? address.connect()
        self.transport = transport
        let workspace = try kept ?? Workspace(transport)
        kept = workspace
        if workspace.warmKey?.owner != owner {
            workspace.warmKey = nil
            workspace.tidy()
        }
        defer { workspace.tidy() }
        do {
            return try operation(workspace)
        } catch let failure as TPMFailure {
            kept = nil
            if !failure.isFromTPM { disconnect() }
            throw failure
        }
    }

    private func unmanaged<Result>(_ operation: (Workspace) throws -> Result) throws -> Result {
        let name = try address.lockName()
        let held = try ForkGate.withholding(takeLock("\(name)-queue")) { try takeLock(name) }
        return try withExtendedLifetime(held) {
            do {
                return try operation(Workspace(address.connect()))
            } catch let failure as TPMFailure where failure.isOutOfSlots {
                try TPMConnection(address.connect()).sweep()
                return try operation(Workspace(address.connect()))
            }
        }
    }

    private func takeLock(_ name: String) throws -> File {
        try LockWait().repeating(on: address.text) {
            let descriptor = ep_try_named_lock(name)
            guard descriptor >= 0 || errno == EADDRINUSE else { throw EnclaveError.system("lock the TPM") }
            return descriptor >= 0 ? File(descriptor: descriptor, path: name) : nil
        }
    }

    private func disconnect() {
        kept = nil
        transport = nil
    }
}

extension TPMDevice.Workspace {
    /// Where provisioning tools leave a storage root, which can be used without the owner password.
    private static let persistentRoot: TPM2_HANDLE = 0x8100_0001

    /// The storage root with the recorded Name. Comparing the Name also defeats a device on the bus that swaps it.
    func storageRoot(named name: Bytes) throws -> ESYS_TR {
        if let root, root.name == name { return root.handle }
        // The persistent one saves the chip a key generation.
        var handle = try connection.existing(Self.persistentRoot)
        if try handle.map(connection.name) != name { handle = try transientRoot() }
        guard let handle else { throw Self.ownerPassword }
        guard try connection.name(of: handle) == name else {
            throw EnclaveError.foreignDevice("This token was made on another device, or this TPM has been cleared")
        }
        root = (handle, name)
        return handle
    }

    /// The root for a new token. Ours is preferred, since nobody can evict it.
    func chooseStorageRoot() throws -> ESYS_TR {
        guard let handle = try transientRoot() ?? connection.existing(Self.persistentRoot) else {
            throw Self.ownerPassword
        }
        return handle
    }

    /// Nil if the owner hierarchy has a password.
    private func transientRoot() throws -> ESYS_TR? {
        do {
            return try connection.createPrimary(TPMTemplates.storageRoot, in: UInt32(ESYS_TR_RH_OWNER)).handle
        } catch let failure as TPMFailure where failure.isWrongCredential {
            return nil
        }
    }

    private static let ownerPassword = EnclaveError(
        .deviceUnavailable,
        "The TPM has an owner password, and no suitable storage key at 0x81000001. Its owner can make one: see "
            + "\"Owner password\" in the manual's TPM page.")
}
#endif
