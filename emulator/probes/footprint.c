/* Which bytes of global memory a launch reads, writes or shares. Each worker sets a bit for each
 * byte, in chunks that exist only where it has been; the end of the launch turns them
 * into ranges. */
#include "emulator/footprint.h"

#include <stdlib.h>

#include "emulator/probes/probe.h"

enum {
    CHUNK_BYTES = 4096,
    WORD_BITS = 64,
    FIRST_SLOTS = 64,
    REMEMBERED_PATTERNS = 64,
    MOST_RANGES = 128, /* for one use of one allocation; what follows is summed up */
};

struct chunk {
    uint64_t key; /* its use above the address of its first byte, which orders chunks as ranges */
    uint64_t allocation;
    struct chunk *next;
    uint64_t bits[CHUNK_BYTES / WORD_BITS];
};

#define USE_SHIFT 60

/* A pattern without its repeats and seams. Each run mostly goes on where it ended in the site's
 * last request, so it gathers a stretch of bytes before their bits are set. */
struct runs {
    uint64_t pattern, allocation;
    enum trace_use use;
    size_t count;
    struct run {
        int64_t start, end;
        uint64_t gathered_start, gathered_end; /* offsets in the allocation */
    } items[WARP_SIZE];
};

struct gathered {
    struct chunk *chunks;
    size_t count;
    uint64_t flags;
};

struct worker_state {
    struct gathered gathered;
    struct chunk **slots; /* a hash table, at most half full */
    size_t slot_count;
    struct runs *runs[REMEMBERED_PATTERNS]; /* by site */
};

static inline struct chunk **slot_for(const struct worker_state *state, uint64_t key)
{
    size_t slot = (key * 0x9e3779b97f4a7c15U) >> 32;
    for (;; slot++) {
        struct chunk **place = &state->slots[slot & (state->slot_count - 1)];
        if (!*place || (*place)->key == key)
            return place;
    }
}

static void grow_table(struct arena *arena, struct worker_state *state)
{
    size_t slot_count = state->slot_count ? 4 * state->slot_count : FIRST_SLOTS;
    state->slots = arena_allocate(arena, slot_count * sizeof(void *));
    state->slot_count = slot_count;
    for (struct chunk *chunk = state->gathered.chunks; chunk; chunk = chunk->next)
        *slot_for(state, chunk->key) = chunk;
}

static struct chunk *new_chunk(struct arena *arena, struct worker_state *state, uint64_t key,
                               uint64_t allocation)
{
    if (2 * state->gathered.count >= state->slot_count)
        grow_table(arena, state);
    struct chunk *chunk = arena_allocate(arena, sizeof *chunk);
    chunk->key = key;
    chunk->allocation = allocation;
    chunk->next = state->gathered.chunks;
    state->gathered.chunks = chunk;
    state->gathered.count++;
    return *slot_for(state, key) = chunk;
}

/* The offsets are in the allocation. */
static inline void mark(struct arena *arena, struct worker_state *state, uint64_t allocation,
                        uint64_t use, uint64_t offset, uint64_t end)
{
    while (offset < end) {
        uint64_t chunk_start = offset - offset % CHUNK_BYTES;
        uint64_t key = use << USE_SHIFT | (allocation + chunk_start);
        struct chunk *chunk = *slot_for(state, key);
        if (!chunk)
            chunk = new_chunk(arena, state, key, allocation);
        size_t first = offset - chunk_start, last = smaller(end - chunk_start, CHUNK_BYTES) - 1;
        uint64_t mask = UINT64_MAX << first % WORD_BITS;
        for (size_t word = first / WORD_BITS; word < last / WORD_BITS; word++, mask = UINT64_MAX)
            chunk->bits[word] |= mask;
        chunk->bits[last / WORD_BITS] |= mask & UINT64_MAX >> (WORD_BITS - 1 - last % WORD_BITS);
        offset = chunk_start + CHUNK_BYTES;
    }
}

static void find_runs(const struct pattern *pattern, struct runs *runs)
{
    runs->pattern = pattern->id;
    runs->count = 0;
    struct run *last = NULL;
    FOR_EACH_LANE_IN (lane, pattern->run_starts) {
        int64_t start = pattern->distances[lane];
        int64_t end = start + (int64_t)run_length(pattern, lane) * pattern->bytes;
        if (!last || start > last->end || end < last->start) {
            last = &runs->items[runs->count++];
            *last = (struct run){.start = start, .end = end};
        }
        last->start = start < last->start ? start : last->start;
        last->end = end > last->end ? end : last->end;
    }
}

static void mark_runs(struct arena *arena, struct worker_state *state, const struct runs *runs)
{
    for (const struct run *run = runs->items; run < runs->items + runs->count; run++)
        mark(arena, state, runs->allocation, runs->use, run->gathered_start, run->gathered_end);
}

static uint64_t flags_of(struct ordering ordering)
{
    bool only_counts = ordering.semantics == SEMANTICS_RELAXED && ordering.scope != SCOPE_SYSTEM;
    return only_counts ? 0 : TRACE_FOOTPRINT_SIGNALS;
}

static void on_access(struct warp *warp, const struct probe_states *states,
                      const struct access *access)
{
    struct worker_state *state = states->worker;
    struct arena *arena = &warp->worker->arena;
    const struct site *site = access->site;
    enum trace_use use = site->kind == SITE_LOAD ? TRACE_USE_READ : TRACE_USE_WRITE;
    if (site->ordering.semantics != SEMANTICS_WEAK) {
        use = TRACE_USE_ATOMIC;
        state->gathered.flags |= flags_of(site->ordering);
    }
    struct runs **slot = &state->runs[site->index % REMEMBERED_PATTERNS];
    struct runs *runs = *slot ? *slot : (*slot = arena_allocate(arena, sizeof *runs));
    uint64_t allocation = access->span->start, offset = access->base - allocation;
    if (runs->pattern != access->pattern->id || runs->allocation != allocation ||
        runs->use != use) {
        mark_runs(arena, state, runs);
        find_runs(access->pattern, runs);
        runs->allocation = allocation;
        runs->use = use;
    }
    for (struct run *run = runs->items, *last = run + runs->count; run < last; run++) {
        uint64_t start = offset + run->start, end = offset + run->end;
        if (start < run->gathered_start || start > run->gathered_end) {
            mark(arena, state, allocation, use, run->gathered_start, run->gathered_end);
            run->gathered_start = run->gathered_end = start;
        }
        run->gathered_end = end > run->gathered_end ? end : run->gathered_end;
    }
}

static void on_fence(struct warp *warp, const struct probe_states *states,
                     const struct instruction *instruction, struct ordering ordering)
{
    (void)warp, (void)instruction;
    struct worker_state *state = states->worker;
    if (ordering.scope >= SCOPE_DEVICE)
        state->gathered.flags |= TRACE_FOOTPRINT_SIGNALS;
    if (ordering.scope == SCOPE_SYSTEM)
        state->gathered.flags |= TRACE_FOOTPRINT_SIGNALS_HOST;
}

static bool hears(const struct site *site, enum ptx_space space, bool is_resting)
{
    (void)site, (void)is_resting;
    return space == PTX_GLOBAL || space == PTX_CONST;
}

static bool on_launch_begin(struct launch *launch, const struct probe_states *states)
{
    (void)states;
    return launch->request->footprint != NULL;
}

static void on_worker_begin(struct worker *worker, const struct probe_states *states)
{
    grow_table(&worker->arena, states->worker);
}

static void on_worker_end(struct worker *worker, const struct probe_states *states)
{
    struct worker_state *state = states->worker;
    for (size_t i = 0; i < REMEMBERED_PATTERNS; i++)
        if (state->runs[i])
            mark_runs(&worker->arena, state, state->runs[i]);
    struct gathered *all = states->launch, *own = &state->gathered;
    all->flags |= own->flags;
    all->count += own->count;
    for (struct chunk *chunk = own->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        chunk->next = all->chunks;
        all->chunks = chunk;
    }
}

/* Turns the bytes of one use of one allocation, in rising order, into ranges. */
struct tracer {
    struct footprint *footprint;
    size_t first_range;
    enum trace_use use;
    uint64_t start, end; /* the run that may still go on */
};

static void end_run(struct tracer *tracer)
{
    struct footprint *footprint = tracer->footprint;
    size_t count = footprint->count - tracer->first_range;
    struct trace_range *last = count ? &footprint->ranges[footprint->count - 1] : NULL;
    uint64_t start = tracer->start, bytes = tracer->end - start;
    if (!bytes)
        return;
    if (last && last->use != tracer->use) {
        last->bytes = tracer->end - last->start;
    } else if (last && last->bytes == bytes && last->rows < UINT32_MAX &&
               (last->rows == 1 || start == last->start + last->rows * last->pitch)) {
        last->pitch = (start - last->start) / last->rows++;
    } else {
        enum trace_use rest =
            tracer->use == TRACE_USE_READ ? TRACE_USE_SOME_READ : TRACE_USE_UNKNOWN;
        enum trace_use use = count < MOST_RANGES ? tracer->use : rest;
        footprint_add(footprint, range_of_bytes(start, bytes, use));
    }
}

static void trace_chunk(struct tracer *tracer, const struct chunk *chunk)
{
    uint64_t address = chunk->key & ((1ULL << USE_SHIFT) - 1);
    for (size_t word = 0; word < CHUNK_BYTES / WORD_BITS; word++, address += WORD_BITS) {
        for (uint64_t bits = chunk->bits[word]; bits;) {
            uint64_t carried = bits + (bits & -bits); /* its lowest run becomes one bit beyond */
            uint64_t start = address + __builtin_ctzll(bits);
            if (start != tracer->end) {
                end_run(tracer);
                tracer->start = start;
            }
            tracer->end = address + (carried ? __builtin_ctzll(carried) : WORD_BITS);
            bits &= carried;
        }
    }
}

static int by_key(const void *left, const void *right)
{
    uint64_t a = (*(struct chunk *const *)left)->key, b = (*(struct chunk *const *)right)->key;
    return (a > b) - (a < b);
}

static void on_launch_end(struct launch *launch, const struct probe_states *states)
{
    const struct gathered *all = states->launch;
    struct footprint *footprint = launch->request->footprint;
    struct chunk **sorted = all->count ? malloc(all->count * sizeof(void *)) : NULL, **end = sorted;
    if (!sorted)
        return;
    footprint->flags = all->flags;
    for (struct chunk *chunk = all->chunks; chunk; chunk = chunk->next)
        *end++ = chunk;
    qsort(sorted, all->count, sizeof(void *), by_key);
    struct tracer tracer = {.footprint = footprint};
    uint64_t allocation = 0;
    for (struct chunk **each = sorted; each < end; each++) {
        const struct chunk *chunk = *each;
        if (each + 1 < end && each[1]->key == chunk->key) {
            for (size_t word = 0; word < CHUNK_BYTES / WORD_BITS; word++)
                each[1]->bits[word] |= chunk->bits[word];
            continue;
        }
        if (chunk->allocation != allocation || chunk->key >> USE_SHIFT != tracer.use) {
            end_run(&tracer);
            tracer = (struct tracer){footprint, footprint->count, .use = chunk->key >> USE_SHIFT};
            allocation = chunk->allocation;
        }
        trace_chunk(&tracer, chunk);
    }
    end_run(&tracer);
    free(sorted);
}

/* Identical launches may differ in what they are ordered with. */
const struct probe footprint_probe = {.launch_state_size = sizeof(struct gathered),
                                      .worker_state_size = sizeof(struct worker_state),
                                      .never_rests = true,
                                      .hears = hears,
                                      .on_launch_begin = on_launch_begin,
                                      .on_launch_end = on_launch_end,
                                      .on_worker_begin = on_worker_begin,
                                      .on_worker_end = on_worker_end,
                                      .on_access = on_access,
                                      .on_fence = on_fence};
