#include "emulator/checks/races/clocks.h"

static void view_add(struct clock_pool *pool, struct view *view, const struct view *more)
{
    for (size_t part = 0; part < VIEW_PARTS; part++)
        vector_clock_add(pool, &view->parts[part], more->parts[part]);
}

static void view_clear(struct clock_pool *pool, struct view *view)
{
    for (size_t part = 0; part < VIEW_PARTS; part++)
        vector_clock_clear(pool, &view->parts[part]);
}

static void view_move(struct clock_pool *pool, struct view *to, struct view *from)
{
    view_add(pool, to, from);
    view_clear(pool, from);
}

static void clear_warp(struct clock_pool *pool, struct warp_clock *warp)
{
    FOR_EACH_LANE_IN (lane, warp->with_views)
        view_clear(pool, &warp->lane_views[lane]);
    view_clear(pool, &warp->view);
    warp->with_views = 0;
    warp->has_view = false;
}

void clock_start_block(struct clock_pool *pool, struct block_clock *block, uint32_t number)
{
    if (block->has_views) {
        for (size_t i = 0; i < block->warp_count; i++)
            clear_warp(pool, block->warps[i]);
        for (size_t id = 0; id < BARRIER_COUNT; id++) {
            view_clear(pool, &block->passed[id]);
            block->passing_warps[id] = 0;
        }
        view_clear(pool, &block->view);
    }
    block->number = number;
    block->now = block->synced_at = block->warp_count = 0;
    block->has_views = block->has_polled = false;
}

void clock_start_warp(struct block_clock *block, struct warp_clock *warp, uint32_t index)
{
    block->warps[index] = warp;
    block->warp_count++;
    warp->block = block;
    warp->index = index;
    warp->synced_at = warp->with_acquired = warp->with_locks = warp->after_unlock = 0;
    warp->has_arrived = warp->last_product = warp->products.count = 0;
    for (size_t lane = 0; warp->copies && lane < WARP_SIZE; lane++)
        warp->copies[lane].count = 0;
}

static bool view_covers(const struct warp_clock *warp, unsigned lane, unsigned part,
                        struct event event)
{
    return vector_clock_covers(warp->lane_views[lane].parts[part], event) ||
           vector_clock_covers(warp->view.parts[part], event) ||
           vector_clock_covers(warp->block->view.parts[part], event);
}

static bool was_unfenced(const struct warp_clock *warp, unsigned lane, struct event event)
{
    const struct unfenced_span *span = &warp->locks[lane].last_holders;
    enum reach reach = reach_between(warp->block, event.block);
    return warp->with_locks >> lane & 1 && event.block == span->start.block &&
           event.thread == span->start.thread && event.time >= span->start.time &&
           event.time < span->until[reach];
}

bool clock_orders(const struct warp_clock *warp, unsigned lane, struct event earlier)
{
    const struct block_clock *block = warp->block;
    if (earlier.block == block->number &&
        (earlier.time < block->synced_at ||
         (earlier.thread / WARP_SIZE == warp->index &&
          (earlier.time < warp->synced_at || earlier.thread % WARP_SIZE == lane))))
        return true;
    return block->has_views && view_covers(warp, lane, KNOWN, earlier) &&
           !was_unfenced(warp, lane, earlier);
}

bool clock_lacks_fence(const struct warp_clock *warp, unsigned lane, struct event earlier)
{
    for (enum reach reach = 0; reach < REACHES; reach++)
        if (view_covers(warp, lane, OBSERVED + reach, earlier))
            return true;
    return was_unfenced(warp, lane, earlier);
}

enum {
    LEVELS = 3 /* of a thread's view */
};

static const struct vector_clock *known_at(const struct warp_clock *warp, unsigned lane,
                                           size_t level)
{
    const struct view *views[LEVELS] = {&warp->view, &warp->block->view, &warp->lane_views[lane]};
    return views[level]->parts[KNOWN];
}

uint32_t clock_channel(const struct warp_clock *warp, unsigned lane, uint32_t block,
                       uint16_t channel)
{
    uint32_t latest = 0;
    for (size_t level = 0; level < LEVELS; level++) {
        uint32_t time = vector_clock_channel(known_at(warp, lane, level), block, channel);
        latest = time > latest ? time : latest;
    }
    return latest;
}

bool clock_has_fenced(const struct warp_clock *warp, unsigned lane, struct event earlier)
{
    for (size_t level = 0; level < LEVELS; level++)
        if (vector_clock_covers_fenced(known_at(warp, lane, level), earlier))
            return true;
    return false;
}

bool clock_mentions(const struct warp_clock *warp, unsigned lane, uint32_t block)
{
    for (size_t level = 0; level < LEVELS; level++)
        if (vector_clock_mentions(known_at(warp, lane, level), block))
            return true;
    return false;
}

bool clock_has_released(const struct warp_clock *warp, unsigned lane)
{
    unsigned part = RELEASED + REACH_BLOCK;
    return warp->lane_views[lane].parts[part] || warp->view.parts[part] ||
           warp->block->view.parts[part];
}

void clock_gather(struct clock_pool *pool, const struct warp_clock *warp, uint32_t lanes,
                  unsigned part, struct vector_clock **sum)
{
    FOR_EACH_LANE_IN (lane, lanes & warp->with_views)
        vector_clock_add(pool, sum, warp->lane_views[lane].parts[part]);
    vector_clock_add(pool, sum, warp->view.parts[part]);
    vector_clock_add(pool, sum, warp->block->view.parts[part]);
}

void clock_gather_past(struct clock_pool *pool, struct warp_clock *warp, uint32_t lanes,
                       struct vector_clock **sum)
{
    struct block_clock *block = warp->block;
    if (lanes)
        vector_clock_add_lanes(pool, sum, block->number, warp->index, lanes, ++block->now);
    if (warp->synced_at > block->synced_at)
        vector_clock_add_lanes(pool, sum, block->number, warp->index, ALL_LANES, warp->synced_at);
    vector_clock_add_block(pool, sum, block->number, block->synced_at);
    clock_gather(pool, warp, lanes, KNOWN, sum);
}

void clock_learn(struct clock_pool *pool, struct warp_clock *warp, uint32_t lanes, unsigned part,
                 struct vector_clock *more)
{
    if (!more)
        return;
    warp->block->has_views = true;
    if (lanes == ALL_LANES) {
        warp->has_view = true;
        vector_clock_add(pool, &warp->view.parts[part], more);
        return;
    }
    warp->with_views |= lanes;
    FOR_EACH_LANE_IN (lane, lanes)
        vector_clock_add(pool, &warp->lane_views[lane].parts[part], more);
}

static void pool_lanes(struct clock_pool *pool, struct warp_clock *warp, uint32_t lanes,
                       struct view *sum)
{
    FOR_EACH_LANE_IN (lane, lanes & warp->with_views)
        view_move(pool, sum, &warp->lane_views[lane]);
    warp->with_views &= ~lanes;
    warp->with_acquired &= ~lanes;
}

static void teach(struct clock_pool *pool, struct warp_clock *warp, uint32_t lanes,
                  const struct view *view)
{
    for (unsigned part = 0; part < VIEW_PARTS; part++)
        clock_learn(pool, warp, lanes, part, view->parts[part]);
}

void clock_sync_lanes(struct clock_pool *pool, struct warp_clock *warp, uint32_t lanes)
{
    uint32_t now = ++warp->block->now;
    if (lanes == ALL_LANES) {
        warp->synced_at = now;
        warp->has_view |= warp->with_views != 0;
        pool_lanes(pool, warp, lanes, &warp->view);
        return;
    }
    struct view sum = {0};
    pool_lanes(pool, warp, lanes, &sum);
    vector_clock_add_lanes(pool, &sum.parts[KNOWN], warp->block->number, warp->index, lanes, now);
    teach(pool, warp, lanes, &sum);
    view_clear(pool, &sum);
}

void clock_share_acquired(struct clock_pool *pool, struct warp_clock *warp, uint32_t lanes)
{
    struct view acquired = {0};
    FOR_EACH_LANE_IN (lane, lanes & warp->with_acquired)
        view_add(pool, &acquired, &warp->lane_views[lane]);
    for (enum reach reach = 0; reach < REACHES; reach++)
        vector_clock_clear(pool, &acquired.parts[RELEASED + reach]);
    teach(pool, warp, lanes, &acquired);
    view_clear(pool, &acquired);
    warp->with_acquired &= ~lanes;
}

void clock_pass_barrier(struct clock_pool *pool, struct warp_clock *warp, uint32_t id,
                        uint32_t lanes)
{
    struct block_clock *block = warp->block;
    struct view *passed = &block->passed[id];
    block->has_views = true;
    block->passing_warps[id] |= 1U << warp->index;
    clock_gather_past(pool, warp, lanes, &passed->parts[KNOWN]);
    for (unsigned part = RELEASED; part < VIEW_PARTS; part++)
        clock_gather(pool, warp, lanes, part, &passed->parts[part]);
}

void clock_sync_block(struct clock_pool *pool, struct block_clock *block)
{
    block->synced_at = ++block->now;
    for (size_t i = 0; block->has_views && i < block->warp_count; i++) {
        struct warp_clock *warp = block->warps[i];
        pool_lanes(pool, warp, ALL_LANES, &block->view);
        if (warp->has_view)
            view_move(pool, &block->view, &warp->view);
        warp->has_view = false;
    }
}

void clock_open_barrier(struct clock_pool *pool, struct block_clock *block, uint32_t id,
                        uint32_t warps)
{
    uint32_t waiting = warps & ~block->passing_warps[id];
    FOR_EACH_LANE_IN (index, waiting) {
        clock_sync_lanes(pool, block->warps[index], ALL_LANES);
        clock_pass_barrier(pool, block->warps[index], id, 0);
    }
    FOR_EACH_LANE_IN (index, waiting)
        teach(pool, block->warps[index], ALL_LANES, &block->passed[id]);
    view_clear(pool, &block->passed[id]);
    block->passing_warps[id] = 0;
}

static void acquire_observed(struct clock_pool *pool, struct warp_clock *warp, uint32_t lanes,
                             enum reach reach)
{
    struct vector_clock *common = NULL;
    clock_gather(pool, warp, 0, OBSERVED + reach, &common);
    clock_learn(pool, warp, lanes, KNOWN, common);
    vector_clock_clear(pool, &common);
    FOR_EACH_LANE_IN (lane, lanes & warp->with_views) {
        struct vector_clock **parts = warp->lane_views[lane].parts;
        vector_clock_add(pool, &parts[KNOWN], parts[OBSERVED + reach]);
        vector_clock_clear(pool, &parts[OBSERVED + reach]);
    }
    FOR_EACH_LANE_IN (lane, lanes & warp->with_locks) {
        uint32_t *until = &warp->locks[lane].own.until[reach];
        *until = smaller(*until, warp->block->now);
    }
}

static void release_past(struct clock_pool *pool, struct warp_clock *warp, uint32_t lanes,
                         enum reach widest)
{
    struct block_clock *block = warp->block;
    struct vector_clock *common = NULL;
    clock_gather_past(pool, warp, 0, &common);
    FOR_EACH_LANE_IN (lane, lanes) {
        struct vector_clock **parts = warp->lane_views[lane].parts, *past = NULL;
        vector_clock_add_lanes(pool, &past, block->number, warp->index, 1U << lane, block->now);
        vector_clock_add(pool, &past, common);
        vector_clock_add(pool, &past, parts[KNOWN]);
        FOR_EACH_LANE_IN (reach, reaches_up_to(block, widest)) {
            vector_clock_clear(pool, &parts[RELEASED + reach]);
            vector_clock_add(pool, &parts[RELEASED + reach], past);
        }
        vector_clock_clear(pool, &past);
    }
    vector_clock_clear(pool, &common);
    block->has_views = true;
    warp->with_views |= lanes;
    warp->after_unlock &= ~lanes;
}

void clock_fence(struct clock_pool *pool, struct warp_clock *warp, uint32_t lanes,
                 struct ordering ordering)
{
    enum reach widest = reach_of(warp->block, ordering.scope);
    warp->block->now++;
    FOR_EACH_LANE_IN (reach, acquires(ordering.semantics) ? reaches_up_to(warp->block, widest) : 0)
        acquire_observed(pool, warp, lanes, reach);
    if (releases(ordering.semantics))
        release_past(pool, warp, lanes, widest);
}
