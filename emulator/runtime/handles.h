/* The runtime's objects by handle. No handle is used twice, so a stale one is always caught. */
#ifndef EMULATOR_RUNTIME_HANDLES_H
#define EMULATOR_RUNTIME_HANDLES_H

#include <stddef.h>

enum handle_kind {
    HANDLE_STREAM,
    HANDLE_EVENT,
    HANDLE_ARRAY,
    /* These belong to no device, and so outlive a reset. */
    HANDLE_POOL,
    HANDLE_GRAPH,
    HANDLE_NODE,
    HANDLE_EXECUTABLE,
    HANDLE_KIND_COUNT,
};

/* Makes a zeroed object of the current device, and its handle. NULL when out of memory. */
void *handle_create(enum handle_kind kind, size_t size, void **handle);
void *handle_find(enum handle_kind kind, const void *handle);
void handle_destroy(enum handle_kind kind, const void *handle);
void handles_reset(int device);

#endif
