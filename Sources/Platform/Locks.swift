/// A pthread mutex. Synchronization.Mutex cannot serve: it aborts under contention in a forked child.
@usableFromInline
package struct Lock: ~Copyable, @unchecked Sendable {
    @usableFromInline let mutex = UnsafeMutablePointer<pthread_mutex_t>.allocate(capacity: 1)

    package init() { pthread_mutex_init(mutex, nil) }

    deinit {
        pthread_mutex_destroy(mutex)
        mutex.deallocate()
    }

    @inlinable
    package func lock() { pthread_mutex_lock(mutex) }

    @inlinable
    package func unlock() { pthread_mutex_unlock(mutex) }

    /// For a lock whose holder may be waiting for a person: the wait for it must not hold up a fork.
    package func lockPatiently() {
        if pthread_mutex_trylock(mutex) != 0 { ForkGate.outside { lock() } }
    }

    @inlinable @inline(__always)
    package func withLock<Result>(_ body: () throws -> Result) rethrows -> Result {
        lock()
        defer { unlock() }
        return try body()
    }
}

/// Many readers or one writer. Not recursive.
@usableFromInline
package struct ReadWriteLock: ~Copyable, @unchecked Sendable {
    @usableFromInline let lock = UnsafeMutablePointer<pthread_rwlock_t>.allocate(capacity: 1)

    package init() { ep_rwlock_init(lock) }

    deinit {
        pthread_rwlock_destroy(lock)
        lock.deallocate()
    }

    @inlinable @inline(__always)
    package func reading<Result>(_ body: () throws -> Result) rethrows -> Result {
        pthread_rwlock_rdlock(lock)
        defer { pthread_rwlock_unlock(lock) }
        return try body()
    }

    @inlinable @inline(__always)
    package func writing<Result>(_ body: () throws -> Result) rethrows -> Result {
        pthread_rwlock_wrlock(lock)
        defer { pthread_rwlock_unlock(lock) }
        return try body()
    }
}

/// Objects that are costly to make and serve one thread at a time.
@usableFromInline
package final class Pool<Item: AnyObject>: @unchecked Sendable {
    @usableFromInline let lock = Lock()
    /// Most pools never hold more than one.
    @usableFromInline var first: Item?
    @usableFromInline var others: [Item] = []

    package init() {}

    @inlinable
    package func take() -> Item? { lock.withLock { first.take() ?? others.popLast() } }

    @inlinable
    package func give(_ item: Item) { lock.withLock { if first == nil { first = item } else { others.append(item) } } }
}
