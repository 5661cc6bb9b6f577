#include <string.h>

#include "emulator/hazards/low_bits.h"
#include "emulator/hazards/races.h"
#include "emulator/instructions/lanes.h"

struct cutter {
    const struct request *request;
    bool is_concurrent;
    bool may_skip;      /* saturated bytes */
    uint64_t line;      /* of the pending touch */
    struct touch touch; /* pending, if it has bytes */
    uint32_t lanes;     /* in it */
    unsigned last_offset, last_lane;
};

/* Another worker compares its value with the one in memory as soon as the line is free, which may
 * be before the handler has stored it. */
static void store_early(const struct request *request, uint32_t lanes)
{
    const struct access *access = request->access;
    size_t size = request->site->bytes;
    unsigned first = first_lane(lanes), count = count_lanes(lanes);
    if (size == request->site->stored_element_bytes && size >= 4 &&
        run_length(request->pattern, first) >= count) {
        const unsigned char *values = input(request->warp, access->instruction->in[1]);
        memcpy(access_bytes(access, first), values + first * size, count * size);
        return;
    }
    unsigned char value[MAX_ACCESS_BYTES];
    FOR_EACH_LANE_IN (lane, lanes)
        if (access_stored(request->warp, access, lane, value))
            memcpy(access_bytes(access, lane), value, size);
}

static void deliver(struct cutter *cutter)
{
    const struct request *request = cutter->request;
    struct line *line = &request->lines[cutter->line - request->first_line];
    if (cutter->is_concurrent)
        line_lock(line);
    touch_meet(request, line, cutter->line * LINE_BYTES, &cutter->touch);
    if (!cutter->is_concurrent)
        return;
    if (cutter->touch.role == ROLE_WRITE)
        store_early(request, cutter->lanes);
    line_unlock(line);
}

/* Most strided lanes come one step after the last, which takes no division to see. */
static bool extend(struct cutter *cutter, uint64_t bytes, unsigned offset, unsigned lane)
{
    struct touch *touch = &cutter->touch;
    if (touch->step && offset == cutter->last_offset + touch->pitch &&
        lane == cutter->last_lane + touch->step)
        touch->bytes |= bytes;
    else if (!touch_extend(touch, bytes, cutter->request->warp->index * WARP_SIZE + lane))
        return false;
    cutter->last_offset = offset;
    cutter->last_lane = lane;
    return true;
}

/* Lanes whose bytes are consecutive, and in one line. */
static void add_lanes(struct cutter *cutter, unsigned lane, unsigned count, uint64_t address,
                      bool is_signal)
{
    const struct request *request = cutter->request;
    struct touch *touch = &cutter->touch;
    unsigned size = request->site->bytes, offset = address % LINE_BYTES;
    uint64_t bytes = low_bits(count * size) << offset;
    uint32_t thread = request->warp->index * WARP_SIZE + lane, lanes = low_bits(count) << lane;
    if (cutter->may_skip &&
        line_is_saturated(&request->lines[address / LINE_BYTES - request->first_line], bytes,
                          touch->role))
        return;
    if (touch->bytes) {
        if (count == 1 && cutter->line == address / LINE_BYTES && touch->is_signal == is_signal &&
            extend(cutter, bytes, offset, lane)) {
            cutter->lanes |= lanes;
            return;
        }
        deliver(cutter);
    }
    cutter->line = address / LINE_BYTES;
    cutter->lanes = lanes;
    cutter->last_offset = offset;
    cutter->last_lane = lane;
    touch->bytes = bytes;
    touch->thread = thread;
    touch->step = count > 1;
    touch->origin = count > 1 ? offset : 0;
    touch->pitch = count > 1 ? size : 0;
    touch->is_signal = is_signal;
}

/* Of neighbouring lanes that read one address, or update it atomically, the outer two stand for
 * all. */
static bool is_inner(const struct pattern *pattern, unsigned lane)
{
    return lane > 0 && lane < WARP_SIZE - 1 && (pattern->lanes >> (lane - 1) & 7) == 7 &&
           pattern->distances[lane - 1] == pattern->distances[lane] &&
           pattern->distances[lane + 1] == pattern->distances[lane];
}

static bool signals(const struct warp_clock *clock, unsigned lane)
{
    return clock_has_released(clock, lane) && !(clock->after_unlock >> lane & 1);
}

void request_record(const struct request *request)
{
    const struct pattern *pattern = request->pattern;
    const struct site *site = request->site;
    const struct site_facts *facts = facts_at(request->states, site->index);
    enum role role = facts->role;
    struct cutter cutter = {.request = request,
                            .may_skip = !facts->observes && !request->clock->block->has_views,
                            .is_concurrent = request->space == PTX_GLOBAL &&
                                             request->warp->launch->most_workers > 1,
                            .touch = {.block = request->clock->block->number,
                                      .time = request->time,
                                      .site = site->index,
                                      .kin = request->space == PTX_GLOBAL ? facts->kin : 0,
                                      .role = role}};
    unsigned size_bits = __builtin_ctz(site->bytes);
    FOR_EACH_LANE_IN (start, pattern->run_starts) {
        if (site->kind != SITE_STORE && is_inner(pattern, start))
            continue;
        for (unsigned lane = start, end = start + run_length(pattern, start), count; lane < end;
             lane += count) {
            uint64_t address = request->base + pattern->distances[lane];
            count = smaller(end - lane, (LINE_BYTES - address % LINE_BYTES) >> size_bits);
            add_lanes(&cutter, lane, count, address,
                      role == ROLE_VOLATILE_WRITE && signals(request->clock, lane));
        }
    }
    if (cutter.touch.bytes)
        deliver(&cutter);
}
