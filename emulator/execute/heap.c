#include "emulator/execute/heap.h"

#include <stdlib.h>

#include "emulator/arena.h"

enum {
    HEAP_ALIGNMENT = 16
};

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
    if (!heap->has_memory)
        heap->gaps = new_gap(memory->allocate(memory->context, capacity, HEAP_ALIGNMENT), capacity);
    heap->has_memory = true;
    if (size > UINT64_MAX / 2)
        return 0;
    size = align_up(size ? size : 1, HEAP_ALIGNMENT);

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
}
