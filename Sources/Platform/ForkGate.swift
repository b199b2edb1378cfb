/// Makes a fork wait until no thread is inside the module, so that the child inherits no held lock: none of ours,
/// SQLite's, libcrypto's or the Swift runtime's.
@usableFromInline
package enum ForkGate {
    /// Differs between a process and its forked children.
    package nonisolated(unsafe) private(set) static var generation = 0

    private nonisolated(unsafe) static let gate: UnsafeMutablePointer<pthread_rwlock_t> = {
        let gate = UnsafeMutablePointer<pthread_rwlock_t>.allocate(capacity: 1)
        ep_rwlock_init(gate)
        pthread_atfork({ ForkGate.close() }, { ForkGate.reopen() }, { ForkGate.resetInChild() })
        return gate
    }()

    private static let withheldLock = Lock()
    /// Changed only inside the gate, so no fork sees it half changed.
    private nonisolated(unsafe) static var withheld: [Int32] = []

    /// Keeps a descriptor from any child that is forked while the body waits. The child would keep its lock alive.
    package static func withholding<Result>(_ file: File, _ body: () throws -> Result) rethrows -> Result {
        try inside {
            withheldLock.withLock { withheld.append(file.descriptor) }
            defer { withheldLock.withLock { withheld.removeAll { $0 == file.descriptor } } }
            return try withExtendedLifetime(file, body)
        }
    }

    /// Starts counting forks, for code that never enters the gate.
    package static func watch() { _ = gate }

    /// Runs alongside other threads, but not alongside a fork or `alone`.
    @inlinable @inline(__always)
    package static func inside<Result>(_ body: () throws -> Result) rethrows -> Result {
        let entered = enter()
        defer { if entered { leave() } }
        return try body()
    }

    /// Lets forks happen during a long wait. The body must hold no lock that a thread inside would wait for.
    package static func outside<Result>(_ body: () throws -> Result) rethrows -> Result {
        let wasInside = ep_thread_flag().pointee
        if wasInside { leave() }
        defer { if wasInside { _ = enter() } }
        return try body()
    }

    /// Runs while no other thread is inside.
    package static func alone<Result>(_ body: () throws -> Result) rethrows -> Result {
        close()
        defer { reopen() }
        return try body()
    }

    @usableFromInline
    static func enter() -> Bool {
        guard let isInside = ep_thread_flag(), !isInside.pointee else { return false }
        pthread_rwlock_rdlock(gate)
        isInside.pointee = true
        return true
    }

    @usableFromInline
    static func leave() {
        ep_thread_flag().pointee = false
        pthread_rwlock_unlock(gate)
    }

    // A library that we call may fork, and a signal handler may exit, on a thread that is already inside.
    private static func close() {
        if ep_thread_flag().pointee { pthread_rwlock_unlock(gate) }
        pthread_rwlock_wrlock(gate)
    }

    private static func reopen() {
        pthread_rwlock_unlock(gate)
        if ep_thread_flag().pointee { pthread_rwlock_rdlock(gate) }
    }

    private static func resetInChild() {
        generation += 1
        while let descriptor = withheld.popLast() { closeDescriptor(descriptor) }
        ep_rwlock_init(gate)
        if ep_thread_flag().pointee { pthread_rwlock_rdlock(gate) }
    }
}

// Inside ForkGate, its own `close` hides the C function.
private func closeDescriptor(_ descriptor: Int32) { close(descriptor) }
