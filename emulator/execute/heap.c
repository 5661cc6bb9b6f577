#include "emulator/execute/heap.h"

#include <stdlib.h>
#include <string.h>

#include "emulator/arena.h"

static struct heap_gap *new_gap(uint64_t start, uint64_t size)
{
    struct heap_gap *gap = start ? malloc(sizeof *gap) : NULL;
    if (gap)
        *gap = (struct heap_gap){.start = start, .size = size};
    return gap;
}

uint64_t heap_allocate(struct heap *heap, const struct device_memory *memory, uint64_t capacity,
                       uint64_t size)
{
    if (!heap->has_memory) {
        heap->start = memory->allocate(memory->context, capacity, HEAP_ALIGNMENT);
        heap->live_bytes = calloc(capacity / HEAP_ALIGNMENT + 1, 1);
        heap->gaps = heap->live_bytes ? new_gap(heap->start, capacity) : NULL;
    }
    heap->has_memory = true;
    if (size > UINT64_MAX / 2)
        return 0;
    uint64_t wanted = size;
    /* An empty granule follows each block, so that an overrun meets no other. */
    size = align_up(size, HEAP_ALIGNMENT) + HEAP_ALIGNMENT;

    struct heap_gap **link = &heap->gaps;
    while (*link && (*link)->size < size)
        link = &(*link)->next;
    struct heap_gap *gap = *link, *taken = gap ? new_gap(gap->start, size) : NULL;
    struct map_entry *entry =
        taken ? map_add(&heap->taken, &taken->start, sizeof taken->start) : NULL;
    if (!entry) {
        free(taken);
        return 0;
    }
    entry->pointer = taken;
    gap->start += size;
    gap->size -= size;
    if (gap->size == 0) {
        *link = gap->next;
        free(gap);
    }
    uint8_t *live_bytes = heap->live_bytes + (taken->start - heap->start) / HEAP_ALIGNMENT;
    memset(live_bytes, HEAP_ALIGNMENT, wanted / HEAP_ALIGNMENT);
    live_bytes[wanted / HEAP_ALIGNMENT] = wanted % HEAP_ALIGNMENT;
    return taken->start;
}

static void join_with_next(struct heap_gap *gap)
{
    struct heap_gap *next = gap->next;
    if (!next || gap->start + gap->size != next->start)
        return;
    gap->size += next->size;
    gap->next = next->next;
    free(next);
}

uint64_t heap_release(struct heap *heap, uint64_t address)
{
    const struct map_entry *entry = map_find(&heap->taken, &address, sizeof address);
    if (!entry)
        return 0;
    struct heap_gap *gap = entry->pointer, *before = NULL, **link = &heap->gaps;
    uint64_t size = gap->size;
    memset(heap->live_bytes + (address - heap->start) / HEAP_ALIGNMENT, 0,
           gap->size / HEAP_ALIGNMENT);
    map_remove(&heap->taken, &address, sizeof address);
    for (; *link && (*link)->start < address; link = &before->next)
        before = *link;
    gap->next = *link;
    *link = gap;
    join_with_next(gap);
    if (before)
        join_with_next(before);
    return size;
}

void heap_forget(struct heap *heap)
{
    while (heap->gaps) {
        struct heap_gap *next = heap->gaps->next;
        free(heap->gaps);
        heap->gaps = next;
    }
    map_clear(&heap->taken, free);
    free(heap->live_bytes);
}
