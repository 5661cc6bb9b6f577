#include "emulator/checks/footprints/touched_bytes.h"

enum {
    FIRST_SLOTS = 64,
    MOST_MAPS = 64, /* of a worker, which searches them in turn */
    FEWEST_MAPPED_REQUESTS = 8,
    MAPPED_BYTES_A_REQUEST = 64 << 10,
    MAPPED_ALIGNMENT = 2 * MAX_ACCESS_BYTES, /* leaves room in a key for the size */
    SHEET_WORDS = 64,
    SHEET_ELEMENTS = SHEET_WORDS * WORD_BITS,
};

/* For one use of one allocation, by accesses of one size. */
struct element_map {
    uint64_t key; /* of its first chunk, plus the size */
    uint64_t allocation_bytes;
    unsigned shift;
    uint64_t requests;
    uint64_t *bits;       /* NULL until the requests make up for it */
    bool *touched_sheets; /* only those are read, so the others take no memory */
    bool has_awaited;
    uint64_t awaited[WARP_SIZE]; /* elements whose words are on their way to the cache */
    struct element_map *next;
};

static struct chunk **slot_for(const struct byte_marker *marker, uint64_t key)
{
    size_t slot = (key * 0x9e3779b97f4a7c15U) >> 32;
    for (;; slot++) {
        struct chunk **place = &marker->slots[slot & (marker->slot_count - 1)];
        if (!*place || (*place)->key == key)
            return place;
    }
}

static void grow_table(struct engine_arena *arena, struct byte_marker *marker)
{
    size_t slot_count = marker->slot_count ? 4 * marker->slot_count : FIRST_SLOTS;
    marker->slots = arena_allocate(arena, slot_count * sizeof(void *));
    marker->slot_count = slot_count;
    for (struct chunk *chunk = marker->touched.chunks; chunk; chunk = chunk->next)
        *slot_for(marker, chunk->key) = chunk;
}

static struct chunk *add_chunk(struct engine_arena *arena, struct touched_bytes *touched,
                               uint64_t first_key, uint64_t offset, bool is_full)
{
    struct chunk *chunk = arena_allocate(arena, sizeof *chunk);
    *chunk = (struct chunk){first_key + offset, address_in(first_key), touched->chunks,
                            is_full ? NULL : arena_allocate(arena, CHUNK_WORDS * sizeof(uint64_t))};
    touched->chunk_count++;
    return touched->chunks = chunk;
}

static void mark_bytes(struct engine_arena *arena, struct byte_marker *marker, uint64_t first_key,
                       uint64_t offset, uint64_t end)
{
    while (offset < end) {
        uint64_t chunk_start = offset - offset % CHUNK_BYTES;
        if (2 * marker->touched.chunk_count >= marker->slot_count)
            grow_table(arena, marker);
        struct chunk **slot = slot_for(marker, first_key + chunk_start);
        if (!*slot)
            *slot = add_chunk(arena, &marker->touched, first_key, chunk_start, false);
        size_t first = offset - chunk_start, last = smaller(end - chunk_start, CHUNK_BYTES) - 1;
        uint64_t *bits = (*slot)->bits, mask = UINT64_MAX << first % WORD_BITS;
        for (size_t word = first / WORD_BITS; word < last / WORD_BITS; word++, mask = UINT64_MAX)
            bits[word] |= mask;
        bits[last / WORD_BITS] |= mask & UINT64_MAX >> (WORD_BITS - 1 - last % WORD_BITS);
        offset = chunk_start + CHUNK_BYTES;
    }
}

/* Without the runs that only repeat the address of the lane before. */
static inline uint32_t distinct_runs(const struct pattern *pattern)
{
    uint32_t last_lanes = ~((pattern->lanes & ~pattern->run_starts) >> 1);
    return pattern->run_starts & ~(pattern->repeating & last_lanes);
}

static void mark_awaited(const struct element_map *map)
{
    uint64_t *bits = map->bits;
    bool *touched_sheets = map->touched_sheets;
    for (size_t lane = 0; map->has_awaited && lane < WARP_SIZE; lane++) {
        uint64_t element = map->awaited[lane];
        bits[element / WORD_BITS] |= 1ULL << element % WORD_BITS;
        touched_sheets[element / SHEET_ELEMENTS] = true;
    }
}

static inline void mark_elements(struct element_map *map, const struct access *access)
{
    const struct pattern *pattern = access->pattern;
    uint64_t offset = access->base - access->span->start, *bits = map->bits;
    bool *touched_sheets = map->touched_sheets;
    unsigned shift = map->shift;
    uint32_t starts = distinct_runs(pattern);
    if (starts == ALL_LANES) {
        mark_awaited(map);
        map->has_awaited = true;
        for (size_t lane = 0; lane < WARP_SIZE; lane++) {
            map->awaited[lane] = (offset + pattern->distances[lane]) >> shift;
            __builtin_prefetch(&bits[map->awaited[lane] / WORD_BITS]);
        }
        return;
    }
    FOR_EACH_LANE_IN (lane, starts) {
        uint64_t element = (offset + pattern->distances[lane]) >> shift;
        uint64_t run = (1ULL << run_length(pattern, lane)) - 1, word = element / WORD_BITS;
        bits[word] |= run << element % WORD_BITS;
        bits[word + 1] |= run >> 1 >> (WORD_BITS - 1 - element % WORD_BITS);
        touched_sheets[word / SHEET_WORDS] = touched_sheets[(word + 1) / SHEET_WORDS] = true;
    }
}

static size_t sheet_count(const struct element_map *map)
{
    return ((map->allocation_bytes >> map->shift) + WORD_BITS) / SHEET_ELEMENTS + 1;
}

static inline bool is_map_of(const struct element_map *map, uint64_t key, uint64_t allocation_bytes)
{
    return map->key == key && map->allocation_bytes == allocation_bytes;
}

static struct element_map *map_for(struct worker *worker, struct touched_bytes *touched,
                                   const struct access *access, uint64_t key)
{
    size_t count = 0;
    for (struct element_map *map = touched->maps; map; map = map->next, count++)
        if (is_map_of(map, key, access->span->size))
            return map;
    if (count == MOST_MAPS || !uses_fast_path(worker->launch->kernel, FAST_FOOTPRINTS))
        return NULL;
    struct element_map *map = arena_allocate(&worker->arena, sizeof *map);
    *map = (struct element_map){key, access->span->size, __builtin_ctz(access->site->bytes),
                                .next = touched->maps};
    return touched->maps = map;
}

static __attribute__((noinline)) void mark_slowly(struct worker *worker, struct byte_marker *marker,
                                                  const struct access *access, uint64_t first_key)
{
    const struct pattern *pattern = access->pattern;
    struct element_map *map =
        first_key % MAPPED_ALIGNMENT == 0
            ? map_for(worker, &marker->touched, access, first_key + pattern->bytes)
            : NULL;
    if (map && !map->bits &&
        ++map->requests > FEWEST_MAPPED_REQUESTS + map->allocation_bytes / MAPPED_BYTES_A_REQUEST) {
        map->touched_sheets = arena_allocate(&worker->arena, sheet_count(map));
        map->bits =
            arena_allocate(&worker->arena, sheet_count(map) * SHEET_WORDS * sizeof(uint64_t));
    }
    if (map && map->bits) {
        marker->recent_maps[access->site->index % REMEMBERED_SITES] = map;
        mark_elements(map, access);
        return;
    }
    FOR_EACH_LANE_IN (lane, distinct_runs(pattern)) {
        uint64_t offset = access_address(access, lane) - access->span->start;
        mark_bytes(&worker->arena, marker, first_key, offset,
                   offset + (uint64_t)run_length(pattern, lane) * pattern->bytes);
    }
}

void touched_mark(struct worker *worker, struct byte_marker *marker, const struct access *access,
                  uint64_t use)
{
    uint64_t first_key = use << USE_SHIFT | access->span->start;
    struct element_map *map = marker->recent_maps[access->site->index % REMEMBERED_SITES];
    if (map && is_map_of(map, first_key + access->pattern->bytes, access->span->size))
        mark_elements(map, access);
    else
        mark_slowly(worker, marker, access, first_key);
}

static void add_map(struct touched_bytes *sum, struct element_map *part)
{
    mark_awaited(part);
    struct element_map *map = sum->maps;
    while (map && !is_map_of(map, part->key, part->allocation_bytes))
        map = map->next;
    if (!map) {
        part->next = sum->maps;
        sum->maps = part;
        return;
    }
    for (size_t sheet = 0; sheet < sheet_count(map); sheet++) {
        if (!part->touched_sheets[sheet])
            continue;
        map->touched_sheets[sheet] = true;
        for (size_t word = sheet * SHEET_WORDS; word < (sheet + 1) * SHEET_WORDS; word++)
            map->bits[word] |= part->bits[word];
    }
}

void touched_add(struct touched_bytes *sum, struct touched_bytes *part)
{
    sum->chunk_count += part->chunk_count;
    for (struct chunk *chunk = part->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        chunk->next = sum->chunks;
        sum->chunks = chunk;
    }
    for (struct element_map *map = part->maps, *next; map; map = next) {
        next = map->next;
        if (map->bits)
            add_map(sum, map);
    }
}

/* Each of the low 64 >> shift bits becomes 1 << shift of them. */
static uint64_t widened(uint64_t elements, unsigned shift)
{
    for (; shift > 0; shift--) {
        elements &= UINT32_MAX;
        elements = (elements | elements << 16) & 0x0000ffff0000ffff;
        elements = (elements | elements << 8) & 0x00ff00ff00ff00ff;
        elements = (elements | elements << 4) & 0x0f0f0f0f0f0f0f0f;
        elements = (elements | elements << 2) & 0x3333333333333333;
        elements = ((elements | elements << 1) & 0x5555555555555555) * 3;
    }
    return elements;
}

static void add_mapped_chunk(struct touched_bytes *touched, struct engine_arena *arena,
                             const struct element_map *map, uint64_t offset)
{
    const uint64_t *words = map->bits + (offset >> map->shift) / WORD_BITS;
    uint64_t any = 0, all = UINT64_MAX;
    for (size_t word = 0; word < (size_t)CHUNK_WORDS >> map->shift; word++) {
        any |= words[word];
        all &= words[word];
    }
    if (!any)
        return;
    uint64_t first_key = map->key - (1U << map->shift);
    uint64_t *bits = add_chunk(arena, touched, first_key, offset, all == UINT64_MAX)->bits;
    for (size_t word = 0; bits && word < CHUNK_WORDS; word++) {
        size_t element = word * WORD_BITS >> map->shift;
        bits[word] = widened(words[element / WORD_BITS] >> element % WORD_BITS, map->shift);
    }
}

void touched_finish(struct touched_bytes *touched, struct engine_arena *arena)
{
    for (const struct element_map *map = touched->maps; map; map = map->next)
        for (uint64_t offset = 0; offset < map->allocation_bytes; offset += CHUNK_BYTES)
            if (map->touched_sheets[(offset >> map->shift) / SHEET_ELEMENTS])
                add_mapped_chunk(touched, arena, map, offset);
    touched->maps = NULL;
}
