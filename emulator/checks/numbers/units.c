/* Follows marks where an instruction's operands are no ordinary registers: through a wgmma, and out
 * by a bulk copy or a surface. */
#include "emulator/checks/numbers/marks.h"
#include "emulator/engine/instructions/warpgroup.h"

bool is_access_of_unit(const struct probe_site *site, enum ptx_space space)
{
    return site->async >= ASYNC_PRODUCT ||
           (site->async == ASYNC_GROUP_COPY && space == PTX_GLOBAL) ||
           ptx_starts_with(site->statement->mnemonic->text, "sust");
}

static bool is_followed(const struct warp *warp, const struct probe_states *states)
{
    const struct warp_marks *marks = *(struct warp_marks **)states->warp;
    return marks && marks->block == warp->block->number + 1;
}

/* Of a value in shared memory that one of the request's pieces holds. */
static struct value_mark mark_in_pieces(const struct warp *warp, const struct access *access)
{
    const struct stored_marks *stored = marks_in_shared(warp);
    unsigned size = access->site->bytes;
    FOR_EACH_LANE_IN (lane, stored->count ? access->lanes : 0) {
        const unsigned char *piece =
            access->space == PTX_SHARED ? access_bytes(access, lane) : warp->pieces->bytes[lane];
        for (unsigned at = 0; at < size; at += sizeof(uint64_t)) {
            struct lane_value value = {.bytes = smaller(size, sizeof(uint64_t))};
            memcpy(&value.bits, piece + at, value.bytes);
            struct value_mark mark = stored_mark_of(stored, value);
            if (mark.maker)
                return mark;
        }
    }
    return (struct value_mark){0};
}

static struct value_mark mark_in_inputs(struct warp *warp, const struct instruction *instruction,
                                        size_t first, size_t end, uint32_t lanes)
{
    for (size_t i = first; i < end; i++) {
        const struct register_marks *held =
            marks_of_register(warp, marks_of_warp(warp), wide_input(instruction, i), false);
        if (held && held->lanes & lanes)
            return held->by_lane[first_lane(held->lanes & lanes)];
    }
    return (struct value_mark){0};
}

void follow_access_of_unit(struct warp *warp, const struct probe_states *states,
                           const struct access *access)
{
    if (!is_followed(warp, states))
        return;
    const struct probe_site *site = access->site;
    struct value_mark mark =
        site->async ? mark_in_pieces(warp, access)
                    : mark_in_inputs(warp, access->instruction, 0,
                                     wide_input_count(access->instruction), access->lanes);
    if (!mark.maker)
        return;
    if (site->kind != SITE_LOAD) {
        unsigned lane = first_lane(site->async ? warp->lanes : access->lanes);
        report_mark(warp, mark, party_accessing(warp, lane, site), 1);
        return;
    }
    for (size_t i = 0; i < (site->async == ASYNC_JOINT_PRODUCT ? WARPGROUP_WARPS : 1); i++)
        marks_of_warp(warp + i)->factor = mark;
}

void follow_product(struct warp *warp, const struct probe_states *states, const struct step *step)
{
    (void)step;
    const struct instruction *instruction = warp->paths->waits_at;
    const struct warpgroup_product *product = instruction->detail;
    if (!is_followed(warp, states) || product->result == ELEMENT_S32)
        return;
    struct warp_marks *marks = marks_of_warp(warp);
    struct value_mark factor =
        marks->factor.maker || product->a.site
            ? marks->factor
            : mark_in_inputs(warp, instruction, PRODUCT_A, PRODUCT_ACCUMULATORS, ALL_LANES);
    marks->factor = (struct value_mark){0};
    for (size_t i = 0; i < accumulator_count(product); i++) {
        slot place = wide_input(instruction, PRODUCT_ACCUMULATORS + i);
        struct register_marks *held = marks_of_register(warp, marks, place, factor.maker != NULL);
        const uint32_t *words = input(warp, place);
        FOR_EACH_LANE_IN (lane, factor.maker ? ALL_LANES : held ? held->lanes : 0) {
            struct value_mark mark = held->lanes >> lane & 1 ? held->by_lane[lane] : factor;
            held->by_lane[lane] = mark_if_non_finite(mark, words[lane], sum_type(product),
                                                     product->result == ELEMENT_F16);
            held->lanes &= ~(1U << lane);
            held->lanes |= (uint32_t)(held->by_lane[lane].maker != NULL) << lane;
        }
    }
}
