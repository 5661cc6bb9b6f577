#include "emulator/runtime/kernel_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include "emulator/runtime/allocations.h"
#include "emulator/runtime/devices.h"

static int running_on;
static struct allocation *reached;

static bool is_reachable(const struct allocation *allocation)
{
    if (allocation->kind != MEMORY_DEVICE || allocation->device == running_on ||
        allocation->is_the_engines)
        return true;
    if (!allocation->account)
        return device_reaches(running_on, allocation->device);
    return (allocation->peers | allocation->account->peers) >> running_on & 1;
}

void kernel_memory_begin(int device)
{
    running_on = device;
}

bool kernel_memory_find(void *context, uint64_t address, struct memory_span *span)
{
    (void)context;
    struct allocation *found = allocation_at((void *)address);
    if (!found || !found->span.bytes || !is_reachable(found))
        return false;
    if (!__atomic_exchange_n(&found->is_reached, true, __ATOMIC_RELAXED))
        found->next_reached = __atomic_exchange_n(&reached, found, __ATOMIC_RELAXED);
    *span = found->span;
    return true;
}

void kernel_memory_end(struct footprint *footprint)
{
    size_t kept = 0;
    for (size_t i = 0; footprint && i < footprint->count; i++) {
        struct allocation *allocation = allocation_at((void *)footprint->ranges[i].start);
        if (!allocation || allocation->is_the_engines)
            continue;
        allocation->is_reached = false;
        footprint->ranges[kept++] = footprint->ranges[i];
    }
    if (footprint)
        footprint->count = kept;
    for (; reached; reached = reached->next_reached) {
        const struct memory_span *span = &reached->span;
        if (footprint && reached->is_reached && !reached->is_the_engines)
            footprint_add(footprint, range_of_bytes(span->start, span->size, TRACE_USE_SOME_READ));
        reached->is_reached = false;
    }
}

static bool is_mapped_for_host(uint64_t address)
{
    unsigned char is_resident;
    return !memory_is_ours(address) &&
           mincore((void *)(address - address % (uint64_t)getpagesize()), 1, &is_resident) == 0;
}

/* A gap of a page follows the last page of each allocation, so at most one lies on each side. */
static const struct allocation *nearest_to(uint64_t address)
{
    uint64_t page = (uint64_t)getpagesize();
    const struct allocation *below =
        address > page ? allocation_overlapping(address - page, page) : NULL;
    const struct allocation *above = allocation_overlapping(address, page);
    if (!below || !above)
        return below ? below : above;
    uint64_t past_end = address - (below->span.start + below->span.size);
    return past_end < above->span.start - address ? below : above;
}

enum memory_owner kernel_memory_identify(void *context, uint64_t address, struct memory_span *span)
{
    (void)context;
    *span = (struct memory_span){0};
    const struct allocation *found = allocation_at((void *)address);
    if (!found && is_mapped_for_host(address))
        return OWNER_HOST;
    const struct allocation *near = found ? found : nearest_to(address);
    if (near && near->span.bytes)
        *span = near->span;
    if (!found || !found->span.bytes)
        return OWNER_NOBODY;
    if (found->kind != MEMORY_DEVICE)
        return OWNER_BOTH;
    return is_reachable(found) ? OWNER_DEVICE : OWNER_OTHER_DEVICE;
}
