/* Runs the instructions of a warp that holds unwritten values. Where it cannot follow one, it drops
 * the taint: a miss, and never a false alarm. */
#include "emulator/analysis/opcodes.h"
#include "emulator/hazards/taint.h"
#include "emulator/instructions/wide.h"
#include "emulator/probes/defects.h"

typedef uint64_t lane_values[WARP_SIZE];

/* An instruction's own, or those that its carriers hold. */
struct operands {
    const slot *in, *out;
    size_t inputs, outputs;
};

void report_use(struct warp *warp, const struct ptx_statement *statement, unsigned lane,
                struct origin origin, enum trace_unwritten_use use, unsigned count)
{
    struct party reader = party_accessing(warp, lane, origin.site);
    reader.thread = origin.thread;
    bool is_here = origin.site->statement == statement;
    defect_note(warp->launch, &(struct defect){.kind = TRACE_DEFECT_UNWRITTEN_USED,
                                               .at = reader,
                                               .other = party_at(warp, lane, statement),
                                               .frame = is_here ? warp->path->frame : NULL,
                                               .count = count,
                                               .space = defect_space(origin.space),
                                               .address = origin.address,
                                               .values = {[TRACE_UNWRITTEN_USE] = use}});
}

static void use_up(struct warp *warp, const struct instruction *instruction, slot place,
                   enum trace_unwritten_use use)
{
    struct warp_taints *taints = taints_of(warp);
    uint32_t lanes = tainted_lanes(warp, taints, place) & warp->lanes;
    if (!lanes)
        return;
    unsigned lane = first_lane(lanes);
    report_use(warp, instruction->statement, lane, taint_of(warp, taints, place, lane).origin, use,
               count_lanes(lanes));
    taint_clear(warp, taints, place, lanes);
}

static size_t lane_size_of(const struct warp *warp, slot place)
{
    return slot_bytes(warp->path->frame->function, place) / WARP_SIZE; /* 0 for a predicate */
}

static uint64_t lane_value(const struct warp *warp, slot place, unsigned lane)
{
    const void *row = warp->registers + place;
    size_t size = lane_size_of(warp, place);
    return size == 8   ? ((const uint64_t *)row)[lane]
           : size == 4 ? ((const uint32_t *)row)[lane]
                       : *(const uint32_t *)row >> lane & 1;
}

static void flip(struct warp *warp, slot place, unsigned lane, uint64_t flips)
{
    void *row = warp->registers + place;
    size_t size = lane_size_of(warp, place);
    if (size == 8)
        ((uint64_t *)row)[lane] ^= flips;
    else if (size == 4)
        ((uint32_t *)row)[lane] ^= flips;
    else
        *(uint32_t *)row ^= (uint32_t)(flips & 1) << lane;
}

/* Doing it again undoes it. */
static void flip_inputs(struct warp *warp, struct warp_taints *taints, struct operands operands)
{
    for (size_t i = 0; i < operands.inputs; i++) {
        slot place = operands.in[i];
        bool is_repeated = false;
        for (size_t j = 0; j < i; j++)
            is_repeated |= operands.in[j] == place;
        FOR_EACH_LANE_IN (lane, is_repeated ? 0 : tainted_lanes(warp, taints, place) & warp->lanes)
            flip(warp, place, lane, taint_of(warp, taints, place, lane).flips);
    }
}

/* Gives the outputs that the instruction would have, and leaves the registers as they were. */
static void run_on_garbage(struct warp *warp, struct warp_taints *taints,
                           const struct instruction *instruction, struct operands operands,
                           lane_values results[MAX_WIDE_OPERANDS])
{
    flip_inputs(warp, taints, operands);
    lane_values before[MAX_WIDE_OPERANDS];
    for (size_t i = 0; i < operands.outputs; i++)
        FOR_EACH_LANE_IN (lane, operands.out[i] > 0 ? warp->lanes : 0)
            before[i][lane] = lane_value(warp, operands.out[i], lane);
    instruction->run(warp, instruction);
    for (size_t i = 0; i < operands.outputs; i++) {
        FOR_EACH_LANE_IN (lane, operands.out[i] > 0 ? warp->lanes : 0) {
            results[i][lane] = lane_value(warp, operands.out[i], lane);
            flip(warp, operands.out[i], lane, results[i][lane] ^ before[i][lane]);
        }
    }
    flip_inputs(warp, taints, operands);
}

static bool only_moves_bits(const struct ptx_statement *statement)
{
    if (IS_ONE_OF(statement, "wmma.load", "wmma.store", "ldmatrix", "stmatrix", "movmatrix"))
        return true;
    if (statement_is(statement, "cvt"))
        return !strchr(statement->mnemonic, 'f');
    return IS_ONE_OF(statement, "mov", "ld", "ldu", "st", "selp", "shfl", "prmt", "and", "or",
                     "lop3", "bfi", "bfe", "shl", "shr", "shf");
}

static bool moves_whole_bytes(uint64_t flips)
{
    uint64_t lowest_bits = flips & UINT64_MAX / 0xff;
    return flips == lowest_bits * GARBAGE;
}

/* Other garbage might have won the comparison, or been a NaN that survives a product with 0. */
static bool may_hide_garbage(const struct ptx_statement *statement)
{
    return IS_ONE_OF(statement, "min", "max") ||
           (IS_ONE_OF(statement, "mul", "fma") && strchr(statement->mnemonic + strlen("fma"), 'f'));
}

static uint64_t input_flips(const struct warp *warp, struct warp_taints *taints,
                            struct operands operands, unsigned lane)
{
    uint64_t flips = 0;
    for (size_t i = 0; i < operands.inputs; i++)
        flips |= taint_of(warp, taints, operands.in[i], lane).flips;
    return flips;
}

/* For each lane, that of one of its inputs; through a shuffle, another lane's. */
static void find_origins(const struct warp *warp, struct warp_taints *taints,
                         struct operands operands, uint32_t lanes, struct origin origins[WARP_SIZE])
{
    for (size_t i = operands.inputs; i-- > 0;) {
        slot place = operands.in[i];
        FOR_EACH_LANE_IN (lane, tainted_lanes(warp, taints, place) & lanes)
            origins[lane] = taint_of(warp, taints, place, lane).origin;
    }
    FOR_EACH_LANE_IN (lane, warp->lanes & ~lanes)
        origins[lane] = origins[first_lane(lanes)];
}

static void propagate(struct warp *warp, struct warp_taints *taints,
                      const struct instruction *instruction, struct operands operands,
                      uint32_t lanes)
{
    const struct ptx_statement *statement = instruction->statement;
    struct origin origins[WARP_SIZE];
    lane_values results[MAX_WIDE_OPERANDS];
    lane_values least_flips = {0};
    FOR_EACH_LANE_IN (lane, may_hide_garbage(statement) ? lanes : 0)
        least_flips[lane] = input_flips(warp, taints, operands, lane);
    find_origins(warp, taints, operands, lanes, origins);
    run_on_garbage(warp, taints, instruction, operands, results);
    instruction->run(warp, instruction);

    /* One sample of garbage says little about a comparison. */
    bool compares = statement_is(statement, "setp") &&
                    (operands.in[0] <= 0 || lane_size_of(warp, operands.in[0]) > 0);
    bool copies = only_moves_bits(statement), shifts = IS_ONE_OF(statement, "shl", "shr");
    for (size_t i = 0; i < operands.outputs; i++) {
        slot place = operands.out[i];
        taint_clear(warp, taints, place, warp->lanes);
        FOR_EACH_LANE_IN (lane, place > 0 ? warp->lanes : 0) {
            struct taint taint = {results[i][lane] ^ lane_value(warp, place, lane), origins[lane]};
            if (compares && !lane_size_of(warp, place))
                taint.flips = lanes >> lane & 1;
            else if (!taint.flips)
                taint.flips = least_flips[lane];
            taint.origin.is_computed |= !copies || (shifts && !moves_whole_bytes(taint.flips));
            taint_set(warp, taints, place, lane, taint);
        }
    }
}

static void copy_variable(struct warp *warp, uint32_t lanes, const struct frame *to_frame,
                          const struct ptx_variable *to, const struct frame *from_frame,
                          const struct ptx_variable *from)
{
    struct warp_taints *taints = taints_of(warp);
    FOR_EACH_LANE_IN (lane, taints->stacks ? lanes : 0)
        for (uint64_t i = 0; i < to->size; i++)
            taint_set_stack(
                warp, taints, lane, to_frame->stack_base + to->address + i, 1,
                from && i < from->size
                    ? taint_of_stack(taints, lane, from_frame->stack_base + from->address + i, 1)
                    : (struct taint){0});
}

static const struct ptx_variable *passed(const struct warp *warp, const struct ptx_statement *call,
                                         const struct ptx_operand *list, size_t index)
{
    return list < call->operands + call->operand_count && list->kind == PTX_LIST &&
                   index < list->count
               ? &ptx_find(&warp->launch->kernel->module->program, call->scope,
                           list->items[index].name)
                      ->variable
               : NULL;
}

/* Arguments and results pass through the stack, with no access that a probe hears of. */
static void trace_call(struct warp *warp, const struct instruction *instruction)
{
    const struct ptx_statement *call = instruction->statement;
    const struct frame *caller = warp->path->frame;
    uint32_t lanes = warp->lanes;
    const struct ptx_variable *result = passed(warp, call, call->operands, 0);
    if (result)
        copy_variable(warp, lanes, caller, result, NULL, NULL);
    instruction->run(warp, instruction);
    const struct ptx_operand *arguments = call->operands + (call->operands->kind == PTX_LIST) + 1;
    for (const struct path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        const struct ptx_function *callee = &path->frame->function->symbol->function;
        for (size_t i = 0; path->frame != caller && i < callee->parameter_count; i++)
            copy_variable(warp, path->lanes & lanes, path->frame, &callee->parameters[i]->variable,
                          caller, passed(warp, call, arguments, i));
    }
}

static void trace_return(struct warp *warp)
{
    const struct frame *frame = warp->path->frame;
    const struct ptx_symbol *result = frame->function->symbol->function.result;
    if (frame->caller && frame->result && result)
        copy_variable(warp, warp->lanes, frame->caller, frame->result, frame, &result->variable);
}

/* Running it twice does no harm. A collective must not have to wait. */
static bool is_pure(const struct warp *warp, const struct instruction *instruction)
{
    return !instruction->site &&
           (instruction->form < FORM_FENCE ||
            (instruction->form == FORM_EXCHANGE && warp->lanes == warp->live_lanes));
}

static void trace_wide(struct warp *warp, const struct instruction *instruction)
{
    struct warp_taints *taints = taints_of(warp);
    slot in[MAX_WIDE_OPERANDS], out[MAX_WIDE_OPERANDS];
    struct operands operands = {in, out, wide_input_count(instruction),
                                wide_output_count(instruction)};
    uint32_t lanes = 0;
    for (size_t i = 0; i < operands.inputs; i++) {
        in[i] = wide_input(instruction, i);
        lanes |= tainted_lanes(warp, taints, in[i]);
    }
    for (size_t i = 0; i < operands.outputs; i++)
        out[i] = wide_output(instruction, i);
    if (lanes) {
        propagate(warp, taints, instruction, operands, lanes);
        return;
    }
    for (size_t i = 0; i < operands.outputs; i++)
        taint_clear(warp, taints, out[i], warp->lanes);
    instruction->run(warp, instruction);
}

void trace_instruction(struct warp *warp, const struct instruction *instruction)
{
    if (instruction->form == FORM_WIDE)
        trace_wide(warp, instruction);
    if (instruction->form == FORM_WIDE || instruction->form == FORM_CARRIER)
        return;
    struct warp_taints *taints = taints_of(warp);
    const struct site *site = instruction->site;
    uint32_t lanes = 0;
    for (size_t i = 0; i < MAX_INPUTS; i++)
        lanes |= tainted_lanes(warp, taints, instruction->in[i]) & warp->lanes;
    if (lanes && instruction->out[0] > 0 && is_pure(warp, instruction)) {
        propagate(warp, taints, instruction,
                  (struct operands){instruction->in, instruction->out, MAX_INPUTS, MAX_OUTPUTS},
                  lanes);
        return;
    }

    if (lanes && instruction->form >= FORM_BRANCH)
        use_up(warp, instruction, instruction->in[0], TRACE_UNWRITTEN_IN_BRANCH);
    else if (lanes && site)
        use_up(warp, instruction, instruction->in[0], TRACE_UNWRITTEN_IN_ADDRESS);
    for (size_t i = 1; lanes && site && site->kind == SITE_ATOMIC && i < MAX_INPUTS; i++)
        use_up(warp, instruction, instruction->in[i], TRACE_UNWRITTEN_IN_ATOMIC);
    for (size_t i = 0; i < MAX_OUTPUTS; i++)
        taint_clear(warp, taints, instruction->out[i], warp->lanes);

    if (instruction->form == FORM_PAUSE && instruction->detail &&
        statement_is(instruction->statement, "call")) {
        trace_call(warp, instruction);
        return;
    }
    if (instruction->form == FORM_JUMP && statement_is(instruction->statement, "ret"))
        trace_return(warp);
    instruction->run(warp, instruction);
}
