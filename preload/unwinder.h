/* The return addresses of the calling thread. */
#ifndef PRELOAD_UNWINDER_H
#define PRELOAD_UNWINDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void unwinder_prepare(void);

size_t unwinder_walk(void **addresses, int capacity);

/* A word of the stack that unwinding depends on: a return address or a saved frame pointer. */
struct landmark {
    int32_t word;     /* from the base */
    bool is_relative; /* the value counts from the base too */
    uintptr_t value;
};

/* Those of the frames from `base` outwards, innermost first; at most two a frame. 0 if a frame is
 * of an unusual kind, such as a signal's. */
size_t unwinder_find_landmarks(const uint64_t *base, size_t most_frames,
                               struct landmark *landmarks);

#endif
