/* Keeps track of which bytes kernels have written, and taints what they load from the others. */
#include "emulator/analysis/opcodes.h"
#include "emulator/hazards/definedness.h"
#include "emulator/hazards/low_bits.h"
#include "emulator/hazards/taint.h"
#include "emulator/probes/defects.h"
#include "emulator/probes/probes.h"

enum {
    ORIGIN_GRAIN = 4,
    MOST_SCANNED_BYTES = 512,
};

struct unwritten_launch {
    uint64_t serial;
};

struct unwritten_block {
    struct definedness *shared;
    /* For each word that received an unwritten value, where that came from. NULL until one does. */
    struct origin *origins;
    bool has_origins;
};

extern const struct probe unwritten_probe;

static const struct probe_states *states_of(const struct warp *warp)
{
    size_t index = 0;
    while (probes[index] != &unwritten_probe)
        index++;
    return &warp->states[index];
}

struct warp_taints *taints_of(const struct warp *warp)
{
    return states_of(warp)->warp;
}

static bool hears(const struct site *site, enum ptx_space space, bool is_resting)
{
    if (is_resting)
        return space == PTX_GLOBAL && site->kind != SITE_LOAD;
    return space == PTX_GLOBAL || space == PTX_SHARED || space == PTX_LOCAL;
}

static bool begin_launch(struct launch *launch, const struct probe_states *states)
{
    (void)launch;
    static uint64_t last_serial;
    ((struct unwritten_launch *)states->launch)->serial = ++last_serial;
    return true;
}

/* What it did not get to write is no further fault. */
static void end_launch(struct launch *launch, const struct probe_states *states)
{
    (void)states;
    if (launch->status != ENGINE_OK)
        definedness_forget_all();
}

static void start_block(struct block *block, const struct probe_states *states)
{
    struct unwritten_block *own = states->block;
    uint32_t bytes = block->launch->shared_bytes;
    if (!own->shared) {
        own->shared = arena_allocate(&block->worker->arena, definedness_bytes(bytes));
        own->shared->size = bytes;
    }
    definedness_reset(own->shared);
    definedness_write(own->shared, 0, FIRST_SHARED_ADDRESS);
    if (own->has_origins)
        memset(own->origins, 0, bytes / ORIGIN_GRAIN * sizeof *own->origins);
    own->has_origins = false;
}

static void start_warp(struct warp *warp, const struct probe_states *states)
{
    (void)warp;
    taints_reset(states->warp);
}

static void release(struct block *block, const struct probe_states *states, uint32_t id,
                    uint32_t warps)
{
    (void)block, (void)id, (void)warps;
    definedness_advance(((struct unwritten_block *)states->block)->shared);
}

/* An access, and the memory that it reaches. */
struct visit {
    struct warp *warp;
    struct warp_taints *taints;
    struct unwritten_block *block;
    const struct access *access;
    struct definedness *memory;
};

static uint64_t offset_of(const struct access *access, unsigned lane)
{
    return access_address(access, lane) - access->span->start;
}

static uint64_t gaps_of(const struct visit *visit, unsigned lane)
{
    const struct access *access = visit->access;
    uint64_t gaps = definedness_gaps(visit->memory, offset_of(access, lane), access->site->bytes);
    /* The host may have written since the launch began. */
    for (unsigned i = 0; gaps && visit->memory->host_bytes && i < access->site->bytes; i++)
        if (access_bytes(access, lane)[i] || access->site->is_ordered)
            return 0;
    return gaps;
}

static uint32_t lanes_with_gaps(const struct visit *visit)
{
    const struct access *access = visit->access;
    const struct pattern *pattern = access->pattern;
    uint64_t extent = pattern->greatest_distance - pattern->least_distance + pattern->bytes;
    if (extent <= MOST_SCANNED_BYTES &&
        !definedness_has_gap(visit->memory,
                             access->base + pattern->least_distance - access->span->start, extent))
        return 0;
    uint32_t lanes = 0;
    FOR_EACH_LANE_IN (lane, access->lanes)
        lanes |= (uint32_t)(gaps_of(visit, lane) != 0) << lane;
    return lanes;
}

static struct origin origin_at(const struct visit *visit, unsigned lane, unsigned offset)
{
    const struct access *access = visit->access;
    uint64_t address = access_address(access, lane) + offset;
    if (access->space == PTX_SHARED && visit->block->has_origins &&
        visit->block->origins[address / ORIGIN_GRAIN].site)
        return visit->block->origins[address / ORIGIN_GRAIN];
    return (struct origin){.site = access->site,
                           .calls = calls_kept(visit->warp, visit->taints),
                           .address = address,
                           .thread = visit->warp->index * WARP_SIZE + lane,
                           .space = access->space};
}

static uint64_t garbage_in(uint64_t gaps)
{
    uint64_t flips = 0;
    for (; gaps; gaps &= gaps - 1)
        flips |= (uint64_t)GARBAGE << 8 * __builtin_ctzll(gaps);
    return flips;
}

/* The bytes that each of a plain load's outputs takes; 0 for any other load. */
static unsigned loaded_element_bytes(const struct access *access)
{
    unsigned count = 0;
    while (count < MAX_OUTPUTS && access->instruction->out[count] > 0)
        count++;
    return count && IS_ONE_OF(access->site->statement, "ld", "ldu", "wmma.load", "ldmatrix")
               ? access->site->bytes / count
               : 0;
}

static void load(const struct visit *visit)
{
    const struct access *access = visit->access;
    uint32_t lanes = access->space == PTX_LOCAL ? access->lanes : lanes_with_gaps(visit);
    unsigned size = lanes ? loaded_element_bytes(access) : 0;
    FOR_EACH_LANE_IN (lane, size && size <= sizeof(uint64_t) ? lanes : 0) {
        for (unsigned offset = 0; offset < access->site->bytes; offset += size) {
            struct taint taint = {0};
            if (access->space == PTX_LOCAL) {
                taint = taint_of_stack(visit->taints, lane, access_address(access, lane) + offset,
                                       size);
            } else {
                uint64_t gaps = gaps_of(visit, lane) >> offset & low_bits(size);
                if (gaps)
                    taint = (struct taint){garbage_in(gaps),
                                           origin_at(visit, lane, offset + __builtin_ctzll(gaps))};
            }
            taint_set(visit->warp, visit->taints, access->instruction->out[offset / size], lane,
                      taint);
        }
    }
}

static void mark_written(const struct visit *visit)
{
    const struct access *access = visit->access;
    const struct pattern *pattern = access->pattern;
    FOR_EACH_LANE_IN (lane, pattern->run_starts)
        definedness_write(visit->memory, offset_of(access, lane),
                          run_length(pattern, lane) * pattern->bytes);
}

/* A copied byte that is only partly unwritten, as with bit fields, counts as written. */
static uint64_t gaps_in(struct taint taint, unsigned size)
{
    uint64_t gaps = 0;
    for (unsigned i = 0; i < size; i++) {
        uint8_t flips = taint.flips >> 8 * i;
        gaps |= (uint64_t)(taint.origin.is_computed ? flips != 0 : flips == GARBAGE) << i;
    }
    return gaps;
}

static void keep_origin(const struct visit *visit, uint64_t address, unsigned size,
                        struct origin origin)
{
    struct unwritten_block *block = visit->block;
    if (!block->origins)
        block->origins =
            arena_allocate(&visit->warp->worker->arena,
                           visit->warp->launch->shared_bytes / ORIGIN_GRAIN * sizeof origin);
    block->has_origins = true;
    for (uint64_t at = address; at < address + size; at += ORIGIN_GRAIN)
        block->origins[at / ORIGIN_GRAIN] = origin;
}

static void report_copy(const struct visit *visit, unsigned lane, struct origin origin)
{
    struct party reader = party_accessing(visit->warp, lane, origin.site);
    reader.thread = origin.thread;
    defect_note(visit->warp->launch,
                &(struct defect){.kind = TRACE_DEFECT_UNWRITTEN_COPIED,
                                 .at = reader,
                                 .other = party_accessing(visit->warp, lane, visit->access->site),
                                 .frame = origin.calls,
                                 .space = TRACE_SPACE_GLOBAL,
                                 .address = access_address(visit->access, lane)});
}

/* A result in global memory is a use, since it outlasts the kernel; elsewhere it may be scratch. */
static void store_element(const struct visit *visit, slot place, unsigned offset, unsigned size)
{
    const struct access *access = visit->access;
    struct warp *warp = visit->warp;
    bool is_local = access->space == PTX_LOCAL, has_reported = false;
    uint32_t lanes =
        access->lanes & (is_local ? ALL_LANES : tainted_lanes(warp, visit->taints, place));
    FOR_EACH_LANE_IN (lane, lanes) {
        struct taint taint = taint_of(warp, visit->taints, place, lane);
        uint64_t address = access_address(access, lane) + offset, gaps = gaps_in(taint, size);
        if (is_local) {
            taint_set_stack(warp, visit->taints, lane, address, size, taint);
            continue;
        }
        if (!gaps)
            continue;
        bool is_use = access->space == PTX_GLOBAL && taint.origin.is_computed;
        if (visit->memory && !is_use)
            definedness_spoil(visit->memory, address - access->span->start, gaps);
        if (access->space == PTX_SHARED)
            keep_origin(visit, address, size, taint.origin);
        else if (!has_reported && is_use)
            report_use(warp, access->site->statement, lane, taint.origin, TRACE_UNWRITTEN_IN_RESULT,
                       count_lanes(lanes));
        else if (!has_reported)
            report_copy(visit, lane, taint.origin);
        has_reported = true;
    }
}

static void store(const struct visit *visit)
{
    const struct access *access = visit->access;
    unsigned size = access->site->stored_element_bytes;
    if (visit->memory)
        mark_written(visit);
    for (unsigned i = 0; visit->taints->is_tracing && size && i * size < access->site->bytes; i++)
        store_element(visit, access->instruction->in[1 + i], i * size, size);
}

static void update_atomically(const struct visit *visit)
{
    const struct access *access = visit->access;
    bool reads = access->site->operation != ATOMIC_EXCHANGE && !visit->warp->launch->is_resting;
    uint32_t lanes = reads ? lanes_with_gaps(visit) : 0;
    if (lanes)
        report_use(
            visit->warp, access->site->statement, first_lane(lanes),
            origin_at(visit, first_lane(lanes), __builtin_ctzll(gaps_of(visit, first_lane(lanes)))),
            TRACE_UNWRITTEN_IN_ATOMIC, count_lanes(lanes));
    mark_written(visit);
}

static __attribute__((noinline)) void visit_memory(struct warp *warp,
                                                   const struct probe_states *states,
                                                   const struct access *access,
                                                   struct definedness *memory)
{
    const struct unwritten_launch *launch = states->launch;
    if (access->space == PTX_GLOBAL && !definedness_enter(memory, launch->serial))
        memory = NULL;
    struct visit visit = {warp, states->warp, states->block, access, memory};
    if (access->site->kind == SITE_STORE)
        store(&visit);
    else if (access->site->kind == SITE_LOAD && (memory || access->space == PTX_LOCAL))
        load(&visit);
    else if (memory)
        update_atomically(&visit);
}

static void on_access(struct warp *warp, const struct probe_states *states,
                      const struct access *access)
{
    const struct memory_span *span = access->span;
    const struct warp_taints *taints = states->warp;
    struct definedness *memory =
        access->space == PTX_SHARED ? ((struct unwritten_block *)states->block)->shared
        : access->space == PTX_GLOBAL && span->notes ? span->notes->definedness
                                                     : NULL;
    uint64_t end =
        access->base + access->pattern->greatest_distance + access->pattern->bytes - span->start;
    if (taints->is_tracing ||
        (memory && end > __atomic_load_n(&memory->written_until, __ATOMIC_RELAXED)))
        visit_memory(warp, states, access, memory);
}

static bool on_load_group(struct warp *warp, const struct probe_states *states,
                          const struct access *first, const struct load_group *group)
{
    (void)warp;
    const struct definedness *memory = ((struct unwritten_block *)states->block)->shared;
    const struct pattern *pattern = first->pattern;
    uint64_t start = first->base + group->least_distance + pattern->least_distance;
    uint64_t extent = group->greatest_distance - group->least_distance + pattern->extent;
    return !((struct warp_taints *)states->warp)->is_tracing &&
           (start + extent <= memory->written_until ||
            (extent <= group->count * MOST_SCANNED_BYTES &&
             !definedness_has_gap(memory, start, extent)));
}

void unwritten_until_stored(struct warp *warp, const struct access *access)
{
    struct unwritten_block *block = states_of(warp)->block;
    FOR_EACH_LANE_IN (lane, access->lanes) {
        definedness_spoil(block->shared, offset_of(access, lane), low_bits(access->site->bytes));
        for (unsigned i = 0; block->has_origins && i < access->site->bytes; i += ORIGIN_GRAIN)
            block->origins[(access_address(access, lane) + i) / ORIGIN_GRAIN].site = NULL;
    }
}

const struct probe unwritten_probe = {
    .launch_state_size = sizeof(struct unwritten_launch),
    .block_state_size = sizeof(struct unwritten_block),
    .warp_state_size = sizeof(struct warp_taints),
    .never_rests = true,
    .hears = hears,
    .on_launch_begin = begin_launch,
    .on_launch_end = end_launch,
    .on_block_start = start_block,
    .on_warp_start = start_warp,
    .on_access = on_access,
    .on_load_group = on_load_group,
    .on_barrier_release = release,
};
