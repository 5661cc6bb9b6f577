/* The bytes that a launch has touched, by use. A worker sets a bit for each byte, in chunks that
 * exist only where it has been. Once its requests to an allocation make up for the size, it keeps a
 * flat map of that, with a bit for each element. */
#ifndef EMULATOR_CHECKS_FOOTPRINTS_TOUCHED_BYTES_H
#define EMULATOR_CHECKS_FOOTPRINTS_TOUCHED_BYTES_H

#include "emulator/checks/footprints/footprint.h"
#include "emulator/engine/execute/access.h"

#define USE_SHIFT 60

enum {
    CHUNK_BYTES = 4096,
    WORD_BITS = 64,
    CHUNK_WORDS = CHUNK_BYTES / WORD_BITS,
    REMEMBERED_SITES = 64,
};

struct chunk {
    uint64_t key; /* its use above the address of its first byte, which orders chunks as ranges */
    uint64_t allocation;
    struct chunk *next;
    uint64_t *bits; /* NULL if all are set */
};

struct touched_bytes {
    struct chunk *chunks; /* several may have one key, once workers have been added up */
    size_t chunk_count;
    struct element_map *maps;
};

struct byte_marker {
    struct touched_bytes touched;
    struct chunk **slots; /* a hash table, at most half full */
    size_t slot_count;
    struct element_map *recent_maps[REMEMBERED_SITES];
};

/* touched_bytes.c */
void touched_mark(struct worker *worker, struct byte_marker *marker, const struct access *access,
                  uint64_t use);
/* The sum takes over the part's memory. */
void touched_add(struct touched_bytes *sum, struct touched_bytes *part);
/* After the last part, makes chunks of the maps. */
void touched_finish(struct touched_bytes *touched, struct engine_arena *arena);

/* A chunk as one list of ranges sees it. */
struct listed_chunk {
    uint64_t key;
    const struct chunk *chunk;
};

/* touched_ranges.c. Sorts the entries. */
void touched_add_ranges(struct footprint *footprint, struct listed_chunk *entries, size_t count);

static inline bool is_signal(uint64_t use)
{
    return use == TRACE_USE_PUBLISHES || use == TRACE_USE_OBSERVES;
}

static inline uint64_t address_in(uint64_t key)
{
    return key & ((1ULL << USE_SHIFT) - 1);
}

#endif
