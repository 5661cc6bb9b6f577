/* Gives each virtual register its place in the frame. PTX names a new register for nearly every
 * value; those that live within one basic block share places, so a block's frames stay in the
 * cache. */
#include "emulator/engine/decode/decode.h"
#include "emulator/engine/instructions/instructions.h"

struct lifetime {
    const struct basic_block *bb; /* where it was first seen */
    const struct instruction *last;
    bool is_lasting; /* seen in two basic blocks, or read before it is written */
    slot place;
};

/* Registers that steer a loop lie in other rows than those that do not. */
struct pool {
    uint32_t predicates_left; /* in the current row of them */
    slot next_predicate;
    slot *free_places[KIND_64 + 1];
    size_t free_counts[KIND_64 + 1];
};

struct allocator {
    struct decoder *decoder;
    struct lifetime *lifetimes;
    const bool *steers;
    uint32_t lane_bytes; /* so far, with slot 0 */
    struct pool pools[2];
};

static void note_use(struct allocator *allocator, const struct basic_block *bb,
                     const struct instruction *instruction, slot value, bool is_read)
{
    if (value <= 0)
        return;
    struct lifetime *lifetime = &allocator->lifetimes[value];
    lifetime->is_lasting |= lifetime->bb ? lifetime->bb != bb : is_read;
    lifetime->bb = bb;
    lifetime->last = instruction;
}

static slot add_row(struct allocator *allocator, uint32_t lane_size)
{
    allocator->lane_bytes += WARP_SIZE * lane_size;
    return allocator->lane_bytes - WARP_SIZE * lane_size;
}

static slot new_place(struct allocator *allocator, struct pool *pool, enum lane_kind kind)
{
    if (kind != KIND_PREDICATE)
        return add_row(allocator, kind == KIND_64 ? 8 : 4);
    if (pool->predicates_left == 0) {
        pool->next_predicate = add_row(allocator, 4);
        pool->predicates_left = WARP_SIZE;
    }
    return pool->next_predicate + 4 * --pool->predicates_left;
}

static slot place_of(struct allocator *allocator, slot value)
{
    if (value <= 0)
        return value;
    struct lifetime *lifetime = &allocator->lifetimes[value];
    enum lane_kind kind = allocator->decoder->registers[value].kind;
    struct pool *pool = &allocator->pools[allocator->steers[value]];
    if (lifetime->place)
        return lifetime->place;
    if (!lifetime->is_lasting && pool->free_counts[kind] > 0)
        return lifetime->place = pool->free_places[kind][--pool->free_counts[kind]];
    return lifetime->place = new_place(allocator, pool, kind);
}

static void release_after(struct allocator *allocator, const struct instruction *instruction,
                          slot value)
{
    struct lifetime *lifetime = &allocator->lifetimes[value > 0 ? value : 0];
    if (lifetime->is_lasting || lifetime->last != instruction)
        return;
    enum lane_kind kind = allocator->decoder->registers[value].kind;
    struct pool *pool = &allocator->pools[allocator->steers[value]];
    pool->free_places[kind][pool->free_counts[kind]++] = lifetime->place;
    lifetime->last = NULL;
}

static void rewrite(struct allocator *allocator, struct instruction *instruction)
{
    struct instruction numbered = *instruction;
    for (size_t i = 0; instruction->site && i < ROW_LEVELS; i++)
        instruction->site->rows[i].start = place_of(allocator, instruction->site->rows[i].start);
    for (size_t i = 0; i < MAX_INPUTS; i++)
        instruction->in[i] = place_of(allocator, numbered.in[i]);
    for (size_t i = 0; i < MAX_OUTPUTS; i++)
        instruction->out[i] = place_of(allocator, numbered.out[i]);
    for (size_t i = 0; i < MAX_INPUTS; i++)
        release_after(allocator, instruction, numbered.in[i]);
    for (size_t i = 0; i < MAX_OUTPUTS; i++)
        release_after(allocator, instruction, numbered.out[i]);
}

static const struct register_row *list_rows(const struct allocator *allocator)
{
    static const uint16_t by_kind[] = {
        [KIND_PREDICATE] = 4, [KIND_32] = REGISTER_ROW_BYTES, [KIND_64] = 2 * REGISTER_ROW_BYTES};
    struct decoder *decoder = allocator->decoder;
    struct register_row *rows =
        arena_allocate(decoder->lasting, allocator->lane_bytes / REGISTER_ROW_BYTES * sizeof *rows);
    for (size_t i = 1; i < decoder->register_count; i++) {
        enum lane_kind kind = decoder->registers[i].kind;
        struct register_row *row = &rows[allocator->lifetimes[i].place / REGISTER_ROW_BYTES];
        *row = (struct register_row){by_kind[kind], allocator->steers[i],
                                     allocator->lifetimes[i].is_lasting};
        if (kind == KIND_64)
            row[1].steers = row->steers;
    }
    rows[0] = rows[1] = (struct register_row){.slot_bytes = by_kind[KIND_64]};
    return rows;
}

void allocate_registers(struct decoder *decoder)
{
    for (size_t i = 0; i < decoder->code_count; i++)
        decoder->code[i].simple = simple_operation_of(decoder->code[i].run);
    if (uses_fast_path(decoder->kernel, FAST_COPIES))
        remove_copies(decoder);
    if (uses_fast_path(decoder->kernel, FAST_LOAD_GROUPS))
        group_shared_loads(decoder);
    size_t count = decoder->register_count;
    struct allocator allocator = {
        .decoder = decoder,
        .steers = find_steering_registers(decoder),
        .lifetimes = arena_allocate(&decoder->scratch, count * sizeof(struct lifetime))};
    for (struct pool *pool = allocator.pools; pool < allocator.pools + 2; pool++)
        for (size_t kind = 0; kind <= KIND_64; kind++)
            pool->free_places[kind] = arena_allocate(&decoder->scratch, count * sizeof(slot));
    add_row(&allocator, 8);

    for (size_t i = 0; i < decoder->basic_block_count; i++) {
        const struct basic_block *bb = &decoder->basic_blocks[i];
        for (const struct instruction *at = bb->first; at < bb->end; at++) {
            for (size_t j = 0; j < MAX_INPUTS; j++)
                note_use(&allocator, bb, at, at->in[j], true);
            for (size_t j = 0; j < MAX_OUTPUTS; j++)
                note_use(&allocator, bb, at, at->out[j], false);
            for (size_t level = 0; at->site && level < ROW_LEVELS && at->site->rows[level].start;
                 level++)
                allocator.lifetimes[at->site->rows[level].start].is_lasting = true;
        }
    }
    decoder->function->stack_base = place_of(&allocator, decoder->function->stack_base);
    for (size_t i = 0; i < decoder->code_count; i++)
        rewrite(&allocator, &decoder->code[i]);
    decoder->function->register_bytes = allocator.lane_bytes;
    decoder->function->rows = list_rows(&allocator);
}
