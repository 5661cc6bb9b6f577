#include "report/model/memory_index.h"

#include <search.h>

/* Ranges that overlap compare equal. */
static int by_range(const void *left, const void *right)
{
    const struct object *a = left;
    const struct object *b = right;
    if (a->handle < b->handle)
        return b->handle - a->handle < a->bytes ? 0 : -1;
    return a->handle - b->handle < b->bytes ? 0 : 1;
}

void memory_index_add(struct memory_index *index, struct object *object)
{
    if (!object->memory || !object->bytes || object->memory == TRACE_MEMORY_ARRAY)
        return;
    for (struct object **node; *(node = must(tsearch(object, &index->tree, by_range))) != object;)
        memory_index_remove(index, *node);
    object->is_indexed = true;
}

void memory_index_remove(struct memory_index *index, struct object *object)
{
    if (!object->is_indexed)
        return;
    object->is_indexed = false;
    tdelete(object, &index->tree, by_range);
    for (size_t i = 0; i < RECENT_ADDRESSES; i++)
        if (index->recent[i] == object)
            index->recent[i] = NULL;
}

struct object *memory_index_find(struct memory_index *index, uint64_t address)
{
    struct object **recent = &index->recent[recent_slot(address, RECENT_ADDRESSES)];
    if (*recent && address - (*recent)->handle < (*recent)->bytes)
        return *recent;
    struct object key; /* clearing the rest would take as long as the search */
    key.handle = address;
    key.bytes = 1;
    struct object **node = tfind(&key, &index->tree, by_range);
    if (!node)
        return NULL;
    *recent = *node;
    return *node;
}

static void keep_object(void *object)
{
    (void)object;
}

void memory_index_free(struct memory_index *index)
{
    tdestroy(index->tree, keep_object);
}
