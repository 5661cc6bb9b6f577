#include "emulator/runtime/allocations.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "emulator/runtime/h100.h"

#define ARENA_BYTES ((uint64_t)256 << 30)
#define SMALLEST_ARENA_BYTES ((uint64_t)16 << 20)
/* From this size on, device memory costs the host only the pages that are touched. */
#define LAZY_BYTES ((size_t)64 << 10)
#define DEVICE_GRANULE 512
#define UNCOMMITTED (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

/* Reserved addresses, handed out in a circle. */
struct arena {
    uint64_t start, size, next;
};

/* Kept apart so that neighbours have one protection, and the kernel needs few mappings. */
static struct arena device_arena, host_arena;
static size_t device_bytes_used;

/* A running kernel may grow its heap while its other threads look up addresses. */
static pthread_rwlock_t tree_lock = PTHREAD_RWLOCK_INITIALIZER;
static void *tree;

static uint64_t round_up(uint64_t size, uint64_t unit)
{
    return (size + unit - 1) / unit * unit;
}

/* With the gap that follows. */
static uint64_t footprint(uint64_t size)
{
    uint64_t page = (uint64_t)getpagesize();
    return round_up(size, page) + page;
}

/* Ranges that overlap are equal. */
static int compare(const void *left, const void *right)
{
    const struct memory_span *a = &((const struct allocation *)left)->span;
    const struct memory_span *b = &((const struct allocation *)right)->span;
    if (a->start < b->start)
        return b->start - a->start < a->size ? 0 : -1;
    return a->start - b->start < b->size ? 0 : 1;
}

struct allocation *allocation_overlapping(uint64_t address, uint64_t size)
{
    const struct allocation key = {.span = {.start = address, .size = size}};
    pthread_rwlock_rdlock(&tree_lock);
    struct allocation **node = tfind(&key, &tree, compare);
    struct allocation *found = node ? *node : NULL;
    pthread_rwlock_unlock(&tree_lock);
    return found;
}

struct allocation *allocation_at(const void *address)
{
    return allocation_overlapping((uintptr_t)address, 1);
}

bool allocation_covers(const struct allocation *allocation, uint64_t address, uint64_t size)
{
    uint64_t offset = address - allocation->span.start;
    return offset < allocation->span.size && size <= allocation->span.size - offset;
}

static bool reserve(struct arena *arena)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    for (uint64_t size = ARENA_BYTES; size >= SMALLEST_ARENA_BYTES; size /= 2) {
        if (size > limit.rlim_cur / 4)
            continue;
        void *start = mmap(NULL, size, PROT_NONE, UNCOMMITTED, -1, 0);
        if (start != MAP_FAILED) {
            /* The first page stays empty, to catch a negative index. */
            uint64_t first = (uintptr_t)start + footprint(0);
            *arena = (struct arena){(uintptr_t)start, size, first};
            return true;
        }
    }
    return false;
}

static uint64_t take_addresses(struct arena *arena, uint64_t size)
{
    if ((!arena->size && !reserve(arena)) || size >= arena->size)
        return 0;
    uint64_t needed = footprint(size), gap = footprint(0), address = arena->next;
    for (int wraps = 0; wraps < 2;) {
        const struct allocation *obstacle = allocation_overlapping(address - gap, needed + gap);
        if (address + needed > arena->start + arena->size) {
            address = arena->start + gap;
            wraps++;
        } else if (obstacle) {
            address = obstacle->span.start + footprint(obstacle->span.size);
        } else {
            arena->next = address + needed;
            return address;
        }
    }
    return 0;
}

static unsigned char *map_bytes(uint64_t address, size_t size, int flags)
{
    void *bytes = mmap((void *)address, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    return bytes == MAP_FAILED ? NULL : bytes;
}

static bool back_device(struct memory_span *span)
{
    if (span->size > memory_free_bytes())
        return false;
    span->start = take_addresses(&device_arena, span->size);
    if (!span->start)
        return false;
    size_t rounded = round_up(span->size, DEVICE_GRANULE);
    if (span->size >= LAZY_BYTES)
        span->bytes = map_bytes(0, span->size, UNCOMMITTED);
    else if ((span->bytes = aligned_alloc(DEVICE_GRANULE, rounded)))
        memset(span->bytes, 0, rounded);
    if (span->bytes)
        device_bytes_used += rounded;
    return span->bytes != NULL;
}

static void unmap_host(const struct memory_span *span)
{
    (void)mmap((void *)span->start, footprint(span->size), PROT_NONE, UNCOMMITTED | MAP_FIXED, -1,
               0);
}

static bool back_host(struct memory_span *span, bool pinned)
{
    if (pinned && span->size / (uint64_t)getpagesize() > (uint64_t)sysconf(_SC_PHYS_PAGES))
        return false;
    span->start = take_addresses(&host_arena, span->size);
    span->bytes = (unsigned char *)span->start;
    return span->start && mprotect(span->bytes, footprint(span->size), PROT_READ | PROT_WRITE) == 0;
}

static void release(void *node)
{
    struct allocation *allocation = node;
    const struct memory_span *span = &allocation->span;
    if (allocation->kind == MEMORY_DEVICE) {
        device_bytes_used -= round_up(span->size, DEVICE_GRANULE);
        if (span->size >= LAZY_BYTES)
            munmap(span->bytes, span->size);
        else
            free(span->bytes);
    } else if (allocation->kind != MEMORY_REGISTERED) {
        unmap_host(span);
    }
    free(allocation);
}

static struct allocation *add(enum memory_kind kind, struct memory_span span)
{
    struct allocation *allocation = malloc(sizeof *allocation);
    if (!allocation)
        return NULL;
    *allocation = (struct allocation){.span = span, .kind = kind, .freeable = true};
    bool backed = kind == MEMORY_REGISTERED ||
                  (kind == MEMORY_DEVICE ? back_device(&allocation->span)
                                         : back_host(&allocation->span, kind == MEMORY_PINNED));
    if (!backed) {
        free(allocation);
        return NULL;
    }
    pthread_rwlock_wrlock(&tree_lock);
    bool added = tsearch(allocation, &tree, compare) != NULL;
    pthread_rwlock_unlock(&tree_lock);
    if (!added)
        release(allocation);
    return added ? allocation : NULL;
}

struct allocation *allocation_create(enum memory_kind kind, size_t size)
{
    return add(kind, (struct memory_span){.size = size});
}

struct allocation *allocation_register(void *bytes, size_t size)
{
    return add(MEMORY_REGISTERED,
               (struct memory_span){.start = (uintptr_t)bytes, .size = size, .bytes = bytes});
}

void allocation_destroy(struct allocation *allocation)
{
    tdelete(allocation, &tree, compare);
    release(allocation);
}

void allocations_reset(void)
{
    tdestroy(tree, release);
    tree = NULL;
}

static bool in_arena(const struct arena *arena, uint64_t address)
{
    return address - arena->start < arena->size;
}

bool memory_locate(uint64_t address, uint64_t size, enum memory_kind *kind, unsigned char **bytes)
{
    const struct allocation *found = allocation_overlapping(address, 1);
    if (found) {
        *kind = found->kind;
        *bytes = found->span.bytes + (address - found->span.start);
        return allocation_covers(found, address, size);
    }
    *kind = MEMORY_PAGEABLE;
    *bytes = (unsigned char *)address;
    return address && size <= UINT64_MAX - address && !in_arena(&device_arena, address) &&
           !in_arena(&host_arena, address);
}

bool memory_find_span(void *context, uint64_t address, struct memory_span *span)
{
    (void)context;
    const struct allocation *found = allocation_overlapping(address, 1);
    if (found)
        *span = found->span;
    return found != NULL;
}

size_t memory_free_bytes(void)
{
    return H100_MEMORY_BYTES - device_bytes_used;
}
