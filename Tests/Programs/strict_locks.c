/* For LD_PRELOAD: pthread_rwlock_init aborts on a lock that is held. Apple's refuses one, and leaves it held. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

static pthread_rwlock_t *last_written;

int pthread_rwlock_wrlock(pthread_rwlock_t *lock) {
    int result = ((int (*)(pthread_rwlock_t *))dlsym(RTLD_NEXT, __func__))(lock);
    last_written = lock;
    return result;
}

int pthread_rwlock_init(pthread_rwlock_t *lock, const pthread_rwlockattr_t *attributes) {
    if (lock == last_written && lock->__data.__cur_writer) abort();
    return ((int (*)(pthread_rwlock_t *, const pthread_rwlockattr_t *))dlsym(RTLD_NEXT, __func__))(lock, attributes);
}
