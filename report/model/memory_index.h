/* Finds the memory that holds an address. */
#ifndef REPORT_MODEL_MEMORY_INDEX_H
#define REPORT_MODEL_MEMORY_INDEX_H

#include "report/model/objects.h"

#define RECENT_ADDRESSES 16

/* A zeroed one is empty. It does not own its objects, each of which is in at most one index. */
struct memory_index {
    void *tree;
    struct object *recent[RECENT_ADDRESSES]; /* several models and rules ask about each call */
};

/* Takes the place of all that it overlaps. Does nothing for an object that has no addresses. */
void memory_index_add(struct memory_index *index, struct object *object);
void memory_index_remove(struct memory_index *index, struct object *object);

struct object *memory_index_find(struct memory_index *index, uint64_t address);

void memory_index_free(struct memory_index *index);

#endif
