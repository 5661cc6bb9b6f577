/* The instructions of a warpgroup. Its warps meet at each wgmma, which is then carried out at once;
 * it is for the probes to hold its registers and its shared memory in flight. */
#include "emulator/engine/instructions/warpgroup.h"

#include <stdio.h>

#include "emulator/engine/analysis/dataflow.h"
#include "emulator/engine/execute/probes.h"

enum {
    COLUMN_STEP = 8,
    BYTE_VALUES = 256,
};

static void meet(struct warp *warp, const struct instruction *instruction)
{
    struct warp *first = warp - warp->index % WARPGROUP_WARPS, *end = first + WARPGROUP_WARPS;
    if (first->index + WARPGROUP_WARPS > warp->launch->warps_per_block)
        warp_fault(warp, instruction->statement, 0, ENGINE_TRAP,
                   "wgmma needs a warpgroup of 128 threads, and the block ends before that");
    warp_wait(warp, instruction, WAIT_FOR_WARPGROUP);
    for (const struct warp *each = first; each < end; each++)
        if (!warp_waits_for(each, WAIT_FOR_WARPGROUP))
            return;
    for (struct warp *each = first; each < end; each++) {
        warp_enter(each, each->paths);
        if (each->paths->waits_at != instruction)
            warp_fault(each, each->paths->waits_at->statement, 0, ENGINE_TRAP,
                       "the warps of a warpgroup are at different wgmma instructions");
    }
    warpgroup_multiply(first, instruction);
    const struct warpgroup_product *product = instruction->detail;
    for (struct warp *each = first; each < end; each++) {
        TELL_PROBES(on_product, each, product->b.site->step);
        warp_wake(each, WAIT_FOR_WARPGROUP);
    }
    warp_changed_memory(warp);
}

static const float *byte_values(struct decoder *decoder, enum element element)
{
    float *values = arena_allocate(decoder->lasting, BYTE_VALUES * sizeof *values);
    for (int byte = 0; byte < BYTE_VALUES; byte++)
        values[byte] = element == ELEMENT_U8 ? (float)byte
                       : element == ELEMENT_S8
                           ? (float)(int8_t)byte
                           : (float)fp8_value(byte, element == ELEMENT_E4M3 ? FP8_E4M3 : FP8_E5M2);
    return values;
}

static unsigned element_bytes(int element)
{
    return element == ELEMENT_F16 || element == ELEMENT_BF16                           ? 2
           : element == ELEMENT_TF32                                                   ? 4
           : element == ELEMENT_S8 || element == ELEMENT_U8 || element >= ELEMENT_E4M3 ? 1
                                                                                       : 0;
}

static bool is_integer(int element)
{
    return element >= ELEMENT_S32 && element <= ELEMENT_U8;
}

static struct factor take_factor(struct decoder *decoder, enum async_unit unit)
{
    int element = take_element(decoder);
    if (!element_bytes(element))
        decode_unsupported(decoder, "matrices of this type");
    struct probe_site *site = unit ? new_site(decoder, SITE_LOAD) : NULL;
    if (site) {
        site->space = PTX_SHARED;
        site->has_narrow_base = true;
        site->bytes = PIECE_BYTES;
        site->async = unit;
    }
    return (struct factor){element, site, false,
                           element_bytes(element) == 1 ? byte_values(decoder, element) : NULL};
}

static struct warpgroup_product *take_product(struct decoder *decoder)
{
    if (take_choice(decoder, "sp sp::ordered_metadata") >= 0)
        decode_unsupported(decoder, "sparse matrices");
    struct warpgroup_product *product = arena_allocate(decoder->lasting, sizeof *product);
    int result = take_element(decoder);
    product->a = take_factor(decoder, operand_at(decoder, 1)->kind == PTX_VECTOR ? ASYNC_NONE
                                                                                 : ASYNC_PRODUCT);
    product->b = take_factor(decoder, ASYNC_JOINT_PRODUCT);
    product->result = result;
    product->depth = PRODUCT_DEPTH_BYTES / element_bytes(product->a.element);
    for (unsigned n = COLUMN_STEP; n <= PRODUCT_MAX_COLUMNS && !product->columns;
         n += COLUMN_STEP) {
        char shape[32];
        snprintf(shape, sizeof shape, "m64n%uk%u", n, product->depth);
        product->columns = take_modifier(decoder, shape) ? n : 0;
    }
    if (!product->columns ||
        (result != ELEMENT_F16 && result != ELEMENT_F32 && result != ELEMENT_S32) ||
        element_bytes(product->a.element) != element_bytes(product->b.element) ||
        is_integer(product->a.element) != is_integer(result) ||
        is_integer(product->b.element) != is_integer(result))
        decode_invalid(decoder, "a wgmma cannot have this shape and these types");
    product->saturates = take_modifier(decoder, "satfinite");
    return product;
}

/* After the predicate: the signs of A and B, unless they are integers, and then for 16-bit elements
 * whether each that lies in memory is transposed. */
static void read_options(struct decoder *decoder, struct warpgroup_product *product)
{
    size_t next = 4;
    product->sign = 1;
    for (; product->result != ELEMENT_S32 && next < 6; next++)
        product->sign *= (int32_t)literal_at(decoder, next) < 0 ? -1 : 1;
    if (element_bytes(product->a.element) == 2) {
        product->a.is_transposed = product->a.site && literal_at(decoder, next++);
        product->b.is_transposed = literal_at(decoder, next++);
    }
    expect_operands(decoder, next);
}

/* wgmma.mma_async {accumulators}, A, B, whether to add, options. There are too many operands for
 * emit_wide(), but they lie as it would lay them. The accumulators change in place. */
static void decode_product(struct decoder *decoder, const struct opcode *opcode)
{
    (void)opcode;
    struct warpgroup_product *product = take_product(decoder);
    read_options(decoder, product);
    emit_convergence(decoder, true);
    struct slots factors = {.count = PRODUCT_A};
    factors.items[PRODUCT_ADDS] = read_input(decoder, 3, PTX_PRED);
    factors.items[PRODUCT_B] = read_input(decoder, 2, PTX_B64);
    read_vector(decoder, operand_at(decoder, 1), product->a.site ? 1 : A_REGISTERS,
                product->a.site ? PTX_B64 : PTX_B32, &factors);

    const struct ptx_operand *accumulators = operand_at(decoder, 0);
    size_t count = accumulator_count(product);
    if (accumulators->kind != PTX_VECTOR || accumulators->count != count)
        decode_invalid(decoder, "this wgmma needs %zu accumulators", count);
    slot inputs[PRODUCT_ACCUMULATORS + PRODUCT_MAX_COLUMNS / 2];
    slot *sums = inputs + PRODUCT_ACCUMULATORS;
    memcpy(inputs, factors.items, PRODUCT_ACCUMULATORS * sizeof(slot));
    for (size_t i = 0; i < count; i++) {
        sums[i] = register_named(decoder, decoder->statement->scope, &accumulators->items[i]);
        if (decoder->registers[sums[i]].kind != KIND_32)
            decode_invalid(decoder, "an accumulator is not a register of 32 bits");
    }
    emit_input_carriers(decoder, FORM_OTHER, inputs, PRODUCT_ACCUMULATORS + count);
    struct instruction *instruction = emit(decoder, meet);
    instruction->form = FORM_PAUSE;
    instruction->detail = product;
    for (size_t i = 0; i < count; i++) {
        struct instruction *carrier =
            i % MAX_OUTPUTS ? last_emitted(decoder) : emit_nothing(decoder);
        carrier->in[i % MAX_OUTPUTS] = carrier->out[i % MAX_OUTPUTS] = sums[i];
    }
}

static void decode_fence(struct decoder *decoder, const struct opcode *opcode)
{
    (void)opcode;
    emit_convergence(decoder, true);
    emit_proxy_fence(decoder, FENCE_FRAGMENTS);
}

static void use_fragment(struct warp *warp, const struct instruction *instruction)
{
    TELL_PROBES(on_fragment_use, warp, instruction->detail);
}

static bool holds_fragment(struct value *const *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (values[i]->fragment)
            return true;
    return false;
}

void emit_fragment_use(struct decoder *decoder)
{
    const struct dataflow *dataflow = decoder->kernel->dataflow;
    if (!dataflow->fragment_count || statement_is(decoder->statement, OP_WGMMA))
        return;
    const struct step *step = step_of(dataflow, decoder->statement);
    if (holds_fragment(step->inputs, step->input_count) ||
        holds_fragment(step->results, step->result_count))
        emit(decoder, use_fragment)->detail = step;
}

static void set_register_limit(struct warp *warp, const struct instruction *instruction)
{
    warp_wait(warp, instruction, WAIT_FOR_REGISTERS);
    register_pool_update(warp->block);
}

/* ptxas ignores it unless the kernel bounds its threads or its registers. */
static void decode_register_limit(struct decoder *decoder, const struct opcode *opcode)
{
    (void)opcode;
    take_choice(decoder, "inc dec");
    take_modifier(decoder, "u32");
    emit_convergence(decoder, false);
    if (!decoder->kernel->symbol->function.max_threads)
        return;
    struct instruction *instruction = emit(decoder, set_register_limit);
    instruction->form = FORM_PAUSE;
    instruction->mode = (uint16_t)literal_at(decoder, 0);
    decoder->kernel->has_register_pool = true;
}

const struct opcode warpgroup_opcodes[] = {
    {"wgmma.mma_async", .decode = decode_product},
    {"wgmma.fence", .decode = decode_fence},
    {"wgmma.commit_group", .decode = decode_group_commit, .mode = ASYNC_PRODUCT},
    {"wgmma.wait_group", .decode = decode_group_wait, .mode = ASYNC_PRODUCT},
    {"setmaxnreg", .decode = decode_register_limit},
    {0},
};
