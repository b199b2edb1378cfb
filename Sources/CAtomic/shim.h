/* Swift's own atomics need macOS 15. These order nothing but the word itself. */
static inline long ep_atomic_load(const long *_Nonnull word) { return __atomic_load_n(word, __ATOMIC_RELAXED); }

static inline void ep_atomic_increment(long *_Nonnull word) { __atomic_fetch_add(word, 1, __ATOMIC_RELAXED); }

static inline long ep_atomic_exchange(long *_Nonnull word, long value) {
    return __atomic_exchange_n(word, value, __ATOMIC_RELAXED);
}
