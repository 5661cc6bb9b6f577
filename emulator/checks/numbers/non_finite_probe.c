/* Marks the infinities and NaNs that a kernel makes; see marks.h. */
#include <float.h>
#include <math.h>

#include "emulator/checks/common/gaps.h"
#include "emulator/checks/common/probe_list.h"
#include "emulator/checks/numbers/marks.h"
#include "emulator/checks/unwritten/taint.h"
#include "emulator/engine/ptx/numbers.h"

#define LOWEST_HALF (-65504.0)
#define LOWEST_BFLOAT16 (-0x1.fep127)
/* Attention masks are often this, or lower, in place of minus infinity. */
#define HIGHEST_MASK (-1e9)
/* expf(x) is a power of two times this factor, for every x at which it overflows. */
#define LAST_SCALE_OF_EXPF 0x1p126

struct marked_register {
    struct marked_register *next;
    const unsigned char *address;
    struct register_marks marks;
};

static void forget_block(struct warp_marks *marks)
{
    for (size_t i = 0; i < REGISTER_BUCKETS; i++)
        for (struct marked_register *each = marks->buckets[i]; each; each = each->next)
            each->marks.lanes = 0;
    for (struct maker *maker = marks->makers; maker; maker = maker->next)
        maker->is_reported = false;
    memset(marks->stacks, 0, sizeof marks->stacks);
}

struct warp_marks *marks_of_warp(struct warp *warp)
{
    struct warp_marks **marks = STATES_OF(warp->states, non_finite_probe)->warp;
    if (!*marks) {
        *marks = arena_allocate(&warp->worker->arena, sizeof **marks);
        (*marks)->taints = taints_of(warp);
    }
    if ((*marks)->block != warp->block->number + 1) {
        forget_block(*marks);
        (*marks)->block = warp->block->number + 1;
        (*marks)->inner_tracer = warp->tracer;
        warp_trace(warp, follow_marks);
    }
    return *marks;
}

struct stored_marks *marks_in_shared(const struct warp *warp)
{
    const struct block *first = first_of_cluster(warp->block);
    struct block_marks *marks = STATES_OF(first->states, non_finite_probe)->block;
    if (marks->block != first->number + 1)
        *marks = (struct block_marks){.block = first->number + 1};
    return &marks->shared;
}

struct register_marks *marks_of_register(struct warp *warp, struct warp_marks *marks, slot place,
                                         bool adds)
{
    if (place <= 0)
        return NULL;
    const unsigned char *address = warp->registers + place;
    struct marked_register **link = &marks->buckets[place / REGISTER_ROW_BYTES % REGISTER_BUCKETS];
    while (*link && (*link)->address != address)
        link = &(*link)->next;
    if (!*link && adds) {
        *link = arena_allocate(&warp->worker->arena, sizeof **link);
        (*link)->address = address;
    }
    return *link ? &(*link)->marks : NULL;
}

void report_mark(const struct warp *warp, struct value_mark mark, struct party user, unsigned count)
{
    struct maker *maker = mark.maker;
    if (maker->is_reported)
        return;
    maker->is_reported = true;
    defect_note(warp->launch, &(struct kernel_defect){.kind = TRACE_DEFECT_NON_FINITE,
                                                      .at = {maker->statement, maker->block,
                                                             maker->first_thread + mark.lane},
                                                      .other = user,
                                                      .frame = maker->calls,
                                                      .count = count,
                                                      .details = maker->examples[mark.lane]});
}

void list_lost_mark(const struct warp *warp, struct value_mark mark)
{
    bool *is_listed = STATES_OF(warp->states, non_finite_probe)->launch;
    if (mark.maker && !mark.maker->is_reported &&
        !__atomic_exchange_n(is_listed, true, __ATOMIC_RELAXED))
        gap_in_kernel(warp->launch, "where some infinities or NaNs go",
                      "the kernel made them and stored them in shared or local memory, where they "
                      "cannot be told from others like them",
                      "test its results with isfinite");
}

static bool stands_for_minus_infinity(double operand, const struct non_finite *made)
{
    return operand == LOWEST_HALF || operand == LOWEST_BFLOAT16 || operand == -FLT_MAX ||
           operand == -DBL_MAX || (made->operation == TRACE_CONVERSION && operand <= HIGHEST_MASK);
}

/* Of the NaNs that infinite operands give, only those of a mask that has gone wrong are news: a row
 * with nothing left in it, or 0 times the mask. */
static bool is_news(const struct non_finite *made, double result)
{
    bool has_infinity = false, has_mask = false, has_stand_in = false, has_variable = false;
    for (size_t i = 0; i < trace_operand_count(made->operation); i++) {
        has_infinity |= isinf(made->operands[i]);
        has_mask |= made->operands[i] == -INFINITY;
        has_stand_in |= stands_for_minus_infinity(made->operands[i], made);
        has_variable |= made->instruction->in[i] >= 0;
    }
    if (has_infinity)
        return has_mask && trace_operand_count(made->operation) > 1;
    return has_variable && !(has_stand_in && result == -INFINITY);
}

/* What comes of unwritten values has a rule of its own, which also tries garbage in their place. */
static bool has_unwritten_operand(const struct warp *warp, struct warp_taints *taints,
                                  const struct non_finite *made)
{
    if (made->operation == TRACE_MATRIX_PRODUCT)
        return taints->is_on_trial;
    uint32_t lanes = 0;
    for (size_t i = 0; taints->is_on_trial && i < MAX_INPUTS; i++)
        lanes |= tainted_lanes(warp, taints, made->instruction->in[i]);
    return lanes >> made->lane & 1;
}

/* expf(x) subtracts its scale's exponent from x in two multiply-adds. */
static bool is_inside_expf(const struct warp *warp, const struct ptx_statement *power)
{
    const struct step *step = step_of(warp->launch->kernel->dataflow, power);
    const struct definition *last = step->input_count ? step->inputs[0]->definition : NULL;
    const struct definition *first = last && last->in[2] ? last->in[2]->definition : NULL;
    return first && first->in[2] && first->in[0] == last->in[0];
}

static union trace_defect_details example_of(const struct maker *maker,
                                             const struct non_finite *made, double result)
{
    const double *x = made->operands;
    union trace_defect_details details = {.number = {made->operation,
                                                     made->type == PTX_F64      ? TRACE_DOUBLE
                                                     : !ptx_is_half(made->type) ? TRACE_FLOAT
                                                     : made->type >= PTX_BF16   ? TRACE_BFLOAT16
                                                                                : TRACE_HALF,
                                                     result,
                                                     {x[0], x[1], x[2]}}};
    bool multiplies = made->operation == TRACE_PRODUCT || made->operation == TRACE_PRODUCT_AND_SUM;
    if (multiplies && fmax(fabs(x[0]), fabs(x[1])) == LAST_SCALE_OF_EXPF)
        details.number.operands[0] = log(fabs(x[0] * x[1]));
    else if (made->operation == TRACE_POWER_OF_TWO && maker->is_inside_expf)
        details.number.operands[0] = x[0] * M_LN2 + log(LAST_SCALE_OF_EXPF);
    else
        return details;
    details.number.operation = TRACE_EXPONENTIAL;
    return details;
}

static struct maker *maker_at(struct warp *warp, struct warp_marks *marks,
                              const struct non_finite *made)
{
    const struct ptx_statement *statement = made->instruction->statement;
    /* A wgmma is computed for the whole warpgroup by one of its warps. */
    const struct frame *calls =
        statement_is(statement, OP_WGMMA) ? NULL : calls_kept(warp, marks->taints);
    struct maker **link = &marks->makers;
    while (*link && ((*link)->statement != statement || (*link)->calls != calls))
        link = &(*link)->next;
    if (!*link) {
        *link = arena_allocate(&warp->worker->arena, sizeof **link);
        (*link)->statement = statement;
        (*link)->calls = calls;
        (*link)->is_inside_expf =
            made->operation == TRACE_POWER_OF_TWO && is_inside_expf(warp, statement);
    }
    (*link)->block = warp->block->number;
    (*link)->first_thread = warp->index * WARP_SIZE;
    return *link;
}

static void on_non_finite(struct warp *warp, const struct probe_states *states,
                          const struct non_finite *made)
{
    (void)states;
    double result = float_value(made->bits, made->type);
    if (!is_news(made, result))
        return;
    struct warp_marks *marks = marks_of_warp(warp);
    if (has_unwritten_operand(warp, marks->taints, made))
        return;
    struct value_mark mark = {maker_at(warp, marks, made), .lane = made->lane};
    mark.maker->examples[made->lane] = example_of(mark.maker, made, result);
    struct register_marks *held = marks_of_register(warp, marks, made->place, true);
    if (!held) {
        report_mark(warp, mark, (struct party){0}, 1);
        return;
    }
    held->lanes |= 1U << made->lane;
    held->by_lane[made->lane] = mark_with_bits(mark, made->bits, made->type);
}

static bool on_launch_begin(struct launch *launch, const struct probe_states *states)
{
    (void)states;
    return launch->request->count;
}

const struct probe non_finite_probe = {
    .launch_state_size = sizeof(bool),
    .block_state_size = sizeof(struct block_marks),
    .warp_state_size = sizeof(struct warp_marks *),
    .never_rests = true, /* numbers grow from launch to launch, though the accesses repeat */
    .on_launch_begin = on_launch_begin,
    .wants_access = is_access_of_unit,
    .wants_access_at_rest = is_access_of_unit,
    .on_access = follow_access_of_unit,
    .on_product = follow_product,
    .on_non_finite = on_non_finite,
};
