/* An allocator for LD_PRELOAD that is as strict as Chromium's: its sizes are not multiples of 8, and it aborts on a write
 * past them or on a block that is not its own. With -DPARTIAL it lacks malloc_usable_size, as simple ones do. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { SLACK = 3, GUARD = 16, PATTERN = 0xA5 };
static _Alignas(4096) unsigned char arena[1 << 28];
static atomic_size_t used;

static size_t usable(void *block) {
    if ((uintptr_t)block - (uintptr_t)arena >= sizeof arena) abort();
    return ((size_t *)block)[-1];
}

void *aligned_alloc(size_t alignment, size_t size) {
    if (alignment < 16) alignment = 16;
    size_t start = atomic_fetch_add(&used, size + SLACK + GUARD + 2 * alignment);
    if (start + size + SLACK + GUARD + 2 * alignment > sizeof arena) return NULL;
    unsigned char *block = arena + (start / alignment + 2) * alignment;
    ((size_t *)block)[-1] = size + SLACK;
    memset(block + size + SLACK, PATTERN, GUARD);
    return block;
}

void free(void *block) {
    for (size_t index = 0; block && index < GUARD; index++)
        if (((unsigned char *)block)[usable(block) + index] != PATTERN) abort();
}

void *malloc(size_t size) { return aligned_alloc(16, size); }
void *calloc(size_t count, size_t size) { return aligned_alloc(16, count * size); }
int posix_memalign(void **block, size_t alignment, size_t size) { return (*block = aligned_alloc(alignment, size)) ? 0 : ENOMEM; }

void *realloc(void *block, size_t size) {
    void *moved = malloc(size);
    if (block && moved) memcpy(moved, block, usable(block) < size ? usable(block) : size);
    free(block);
    return moved;
}

#ifndef PARTIAL
size_t malloc_usable_size(void *block) { return block ? usable(block) : 0; }
#endif
