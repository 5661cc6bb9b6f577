/* Passes marks from an instruction's inputs to its outputs, and to memory. */
#include <math.h>

#include "emulator/checks/numbers/marks.h"
#include "emulator/engine/instructions/wide.h"

/* One instruction, and the marks that its inputs had before it ran. */
struct passage {
    struct warp *warp;
    struct warp_marks *marks;
    const struct instruction *instruction;
    size_t input_count, output_count;
    slot inputs[MAX_WIDE_OPERANDS], outputs[MAX_WIDE_OPERANDS];
    size_t marked_count;
    struct register_marks marked[MAX_WIDE_OPERANDS];
};

static struct lane_value value_in(const struct warp *warp, slot place, unsigned lane,
                                  unsigned most_bytes)
{
    const void *row = input(warp, place);
    unsigned bytes =
        place > 0 ? slot_bytes(warp->path->frame->function, place) / WARP_SIZE : most_bytes;
    return (struct lane_value){bytes == 8 ? ((const uint64_t *)row)[lane]
                               : bytes    ? ((const uint32_t *)row)[lane]
                                          : 0,
                               smaller(bytes, most_bytes)};
}

/* A matrix's registers are full, whatever its elements. */
static unsigned result_bytes(const struct instruction *instruction)
{
    bool is_narrow = ptx_type_bytes(instruction->statement->mnemonic->type) == 2;
    return is_narrow && instruction->form != FORM_WIDE ? 2 : 8;
}

struct value_mark mark_with_bits(struct value_mark mark, uint64_t bits, enum ptx_type type)
{
    mark.is_narrow = ptx_is_half(type);
    mark.pattern = type == PTX_F64 ? bits >> 32 : mark.is_narrow ? (uint16_t)bits : (uint32_t)bits;
    return mark;
}

struct value_mark mark_if_non_finite(struct value_mark mark, uint64_t bits, enum ptx_type type,
                                     bool is_pair)
{
    for (unsigned i = 0; type >= PTX_F16 && i <= is_pair; i++)
        if (!isfinite(float_value(bits >> 16 * i, type)))
            return mark_with_bits(mark, bits >> 16 * i, type);
    return (struct value_mark){0};
}

/* The mark, if the value holds its bits. Logic may have changed their sign. */
static struct value_mark found_in(struct lane_value value, struct value_mark mark,
                                  bool with_any_sign)
{
    unsigned width = mark.is_narrow ? 16 : 32;
    for (unsigned shift = 0; mark.maker && shift + width <= 8 * value.bytes; shift += width) {
        uint32_t bits = value.bits >> shift & low_bits(width);
        if (!((bits ^ mark.pattern) & low_bits(width - with_any_sign))) {
            mark.pattern = bits;
            return mark;
        }
    }
    return (struct value_mark){0};
}

static bool computes(const struct ptx_statement *statement)
{
    return has_modifier(statement, MOD_FLOAT) &&
           !has_trait(statement, TRAIT_MOVES_BITS | TRAIT_EXTREMUM | TRAIT_COMPARES);
}

/* The mark, if the result of arithmetic is not finite either. */
static struct value_mark computed_in(const struct passage *passage, uint64_t bits,
                                     struct value_mark mark)
{
    const struct instruction *instruction = passage->instruction;
    enum ptx_type type = instruction->statement->mnemonic->type;
    /* The steps of a conversion have types of their own. */
    if (statement_is(instruction->statement, OP_CVT) &&
        instruction[1].statement == instruction->statement)
        return mark;
    bool is_pair = ptx_is_half_pair(type) || (ptx_is_half(type) && instruction->form == FORM_WIDE);
    return mark_if_non_finite(mark, bits, type, is_pair);
}

/* A sum that has overflowed 16 bits had a value that a float would hold, so what is computed from
 * it is wrong even if it is finite. But these functions have long reached their limits there. */
static void note_absorption(const struct passage *passage, struct value_mark mark, unsigned lane)
{
    const struct ptx_statement *statement = passage->instruction->statement;
    const char *text = statement->mnemonic->text;
    const union trace_defect_details *example = &mark.maker->examples[mark.lane];
    uint64_t operation = example->number.operation;
    if (example->number.type <= TRACE_BFLOAT16 && isinf(example->number.result) &&
        operation >= TRACE_MATRIX_PRODUCT && passage->instruction->form != FORM_WIDE &&
        !has_modifier(statement, MOD_SAT) && !strstr(text, ".satfinite") &&
        !strstr(text, ".relu") && !ptx_starts_with(text, "ex2") && !ptx_starts_with(text, "tanh"))
        report_mark(passage->warp, mark, party_at(passage->warp, lane, statement), 1);
}

static struct value_mark mark_of_result(const struct passage *passage, slot output, unsigned lane)
{
    const struct instruction *instruction = passage->instruction;
    const struct ptx_statement *statement = instruction->statement;
    struct lane_value value = value_in(passage->warp, output, lane, result_bytes(instruction));
    bool crosses_lanes = instruction->form == FORM_EXCHANGE || instruction->form == FORM_WIDE;
    for (size_t i = 0; value.bytes && i < passage->marked_count; i++) {
        const struct register_marks *marked = &passage->marked[i];
        FOR_EACH_LANE_IN (source, marked->lanes & (crosses_lanes ? ALL_LANES : 1U << lane)) {
            struct value_mark mark = marked->by_lane[source];
            struct value_mark passed =
                computes(statement) ? computed_in(passage, value.bits, mark)
                                    : found_in(value, mark, has_trait(statement, TRAIT_LOGIC));
            if (mark.maker && !passed.maker && computes(statement))
                note_absorption(passage, mark, lane);
            if (passed.maker || computes(statement))
                return passed;
        }
    }
    return (struct value_mark){0};
}

/* Leaves out the lanes in which a selection takes its other input, or might as well. */
static uint32_t lanes_that_count(const struct passage *passage, size_t index,
                                 const struct register_marks *held)
{
    struct warp *warp = passage->warp;
    const struct instruction *instruction = passage->instruction;
    const struct ptx_statement *statement = instruction->statement;
    uint32_t lanes = held->lanes & warp->lanes;
    if (statement_is(statement, OP_SELP) && instruction->form == FORM_COMBINE && index < 2)
        return lanes & (input_mask(warp, instruction->in[2]) ^ (index ? ALL_LANES : 0));
    if (!has_trait(statement, TRAIT_EXTREMUM) || index > 1 || !instruction->in[!index])
        return lanes;
    slot rival = instruction->in[!index];
    const struct register_marks *rivals = marks_of_register(warp, passage->marks, rival, false);
    FOR_EACH_LANE_IN (lane, lanes & ~(rivals ? rivals->lanes : 0))
        if (found_in(value_in(warp, rival, lane, ptx_type_bytes(statement->mnemonic->type)),
                     held->by_lane[lane], false)
                .maker)
            lanes &= ~(1U << lane);
    return lanes;
}

static void gather_marks(struct passage *passage)
{
    for (size_t i = 0; i < passage->input_count; i++) {
        const struct register_marks *held =
            marks_of_register(passage->warp, passage->marks, passage->inputs[i], false);
        uint32_t lanes = held && held->lanes ? lanes_that_count(passage, i, held) : 0;
        if (!lanes)
            continue;
        passage->marked[passage->marked_count] = *held;
        passage->marked[passage->marked_count++].lanes = lanes;
    }
}

static void set_mark(const struct passage *passage, slot place, unsigned lane,
                     struct value_mark mark)
{
    struct register_marks *held =
        mark.maker ? marks_of_register(passage->warp, passage->marks, place, true) : NULL;
    if (!held)
        return;
    held->lanes |= 1U << lane;
    held->by_lane[lane] = mark;
}

static enum ptx_space space_reached(const struct passage *passage)
{
    const struct instruction *access = passage->instruction;
    if (access->site->space != PTX_GENERIC || access->site->has_narrow_base)
        return access->site->space;
    const uint64_t *bases = input(passage->warp, access->in[0]);
    return space_of_address(bases[first_lane(passage->warp->lanes)] + access->offset);
}

/* NULL for memory that keeps none. */
static struct stored_marks *marks_stored_in(const struct passage *passage, enum ptx_space space,
                                            unsigned lane)
{
    return space == PTX_SHARED  ? marks_in_shared(passage->warp)
           : space == PTX_LOCAL ? &passage->marks->stacks[lane]
                                : NULL;
}

static void keep_mark(const struct warp *warp, struct stored_marks *stored, struct lane_value value,
                      struct value_mark mark)
{
    struct value_mark *place = NULL;
    for (struct value_mark *each = stored->items; each < stored->items + STORED_MARKS; each++)
        if (found_in(value, *each, false).maker) {
            if (!mark.maker)
                list_lost_mark(warp, *each);
            *(place = each) = (struct value_mark){0};
        }
    if (!mark.maker)
        return;
    place = place ? place : &stored->items[stored->count++ % STORED_MARKS];
    list_lost_mark(warp, *place);
    *place = mark;
}

static void store_marks(const struct passage *passage, enum ptx_space space, slot place)
{
    struct warp *warp = passage->warp;
    const struct probe_site *site = passage->instruction->site;
    const struct register_marks *held = marks_of_register(warp, passage->marks, place, false);
    uint32_t marked = held ? held->lanes & warp->lanes : 0;
    FOR_EACH_LANE_IN (lane, warp->lanes) {
        struct stored_marks *stored = marks_stored_in(passage, space, lane);
        if (!(marked >> lane & 1) && !(stored && stored->count))
            continue;
        struct lane_value value = value_in(warp, place, lane, site->stored_element_bytes);
        struct value_mark mark = marked >> lane & 1 ? found_in(value, held->by_lane[lane], false)
                                                    : (struct value_mark){0};
        if (stored)
            keep_mark(warp, stored, value, mark);
        else if (mark.maker)
            report_mark(warp, mark, party_accessing(warp, lane, site), count_lanes(marked));
    }
    /* Any of the cluster's warps may load it. */
    if (marked && space == PTX_SHARED)
        FOR_EACH_BLOCK_BESIDE (block, warp->block)
            FOR_EACH_LANE_IN (index, block->live_warps)
                marks_of_warp(&block->warps[index]);
}

struct value_mark stored_mark_of(const struct stored_marks *stored, struct lane_value value)
{
    struct value_mark mark = {0};
    for (size_t i = smaller(stored->count, STORED_MARKS); i > 0 && !mark.maker; i--)
        mark = found_in(value, stored->items[i - 1], false);
    return mark;
}

static void load_marks(const struct passage *passage, enum ptx_space space, slot place)
{
    FOR_EACH_LANE_IN (lane, place > 0 ? passage->warp->lanes : 0) {
        const struct stored_marks *stored = marks_stored_in(passage, space, lane);
        if (stored && stored->count)
            set_mark(passage, place, lane,
                     stored_mark_of(stored, value_in(passage->warp, place, lane, 8)));
    }
}

static void list_operands(struct passage *passage)
{
    const struct instruction *instruction = passage->instruction;
    bool is_wide = instruction->form == FORM_WIDE, is_carrier = instruction->form == FORM_CARRIER;
    passage->input_count = is_wide ? wide_input_count(instruction) : is_carrier ? 0 : MAX_INPUTS;
    passage->output_count = is_wide ? wide_output_count(instruction) : is_carrier ? 0 : MAX_OUTPUTS;
    for (size_t i = 0; i < passage->input_count; i++)
        passage->inputs[i] = is_wide ? wide_input(instruction, i) : instruction->in[i];
    for (size_t i = 0; i < passage->output_count; i++)
        passage->outputs[i] = is_wide ? wide_output(instruction, i) : instruction->out[i];
}

/* Another check may start to trace the warp at any time. */
static void run_inner(struct warp *warp, struct warp_marks *marks,
                      const struct instruction *instruction)
{
    (marks->inner_tracer ? marks->inner_tracer : instruction->run)(warp, instruction);
    if (warp->tracer == follow_marks)
        return;
    marks->inner_tracer = warp->tracer;
    warp_trace(warp, follow_marks);
}

void follow_marks(struct warp *warp, const struct instruction *instruction)
{
    struct passage passage; /* too large to clear */
    passage.warp = warp;
    passage.marks = marks_of_warp(warp);
    passage.instruction = instruction;
    passage.marked_count = 0;
    list_operands(&passage);
    const struct probe_site *site = instruction->site;
    bool accesses = site && site->kind != SITE_BRANCH && !site->async && !site->copy_role &&
                    instruction->in[0] && instruction->form < FORM_CARRIER;
    enum ptx_space space = accesses ? space_reached(&passage) : PTX_GENERIC;
    for (unsigned i = 0; accesses && site->stored_element_bytes && i + 1 < MAX_INPUTS &&
                         i * site->stored_element_bytes < site->bytes;
         i++)
        store_marks(&passage, space, instruction->in[1 + i]);
    if (!site)
        gather_marks(&passage);
    uint32_t lanes = warp->lanes;
    for (size_t i = 0; i < passage.output_count; i++) {
        struct register_marks *held =
            marks_of_register(warp, passage.marks, passage.outputs[i], false);
        if (held)
            held->lanes &= ~lanes;
    }

    const struct path *path = warp->path;
    run_inner(warp, passage.marks, instruction);
    if (warp->path != path || path->state != PATH_READY || instruction->form > FORM_EXCHANGE)
        return;
    for (size_t i = 0; i < passage.output_count; i++) {
        slot output = passage.outputs[i];
        if (space == PTX_SHARED || space == PTX_LOCAL)
            load_marks(&passage, space, output);
        FOR_EACH_LANE_IN (lane, passage.marked_count && output > 0 ? lanes : 0)
            set_mark(&passage, output, lane, mark_of_result(&passage, output, lane));
    }
}
