/* Takes a path whose lanes stay together from one basic block to the next, as its branch and
 * warp_go_on() would. Every test comes before any change, so that those can take over. */
#include "emulator/engine/execute/x86_64/assembler.h"

/* Of the worker's counts, in RCX. */
#define COUNT_OF(bb, field)                                                                        \
    in_memory(RCX, (ptrdiff_t)((bb)->index * sizeof(struct basic_block_counts) +                   \
                               offsetof(struct basic_block_counts, field)))

void put_counted_entry(struct assembler *code, const struct basic_block *bb)
{
    put_scalar(code, WIDE | X86_STORE, RAX, OF_WARP(bb));
    put_addition(code, WIDE, COUNT_OF(bb, runs), 1);
    put_scalar(code, WIDE | X86_ADD_INTO, RDX, COUNT_OF(bb, threads));
    put_addition(code, WIDE, in_memory(RSI, offsetof(struct worker, statements)), bb->statements);
    put_addition(code, WIDE, OF_WARP(statements), bb->statements);
    put_scalar(code, WIDE | X86_MULTIPLY, RDX, in_register(RDX));
    put(code, bb->statements, 4);
    put_scalar(code, WIDE | X86_ADD_INTO, RDX, OF_WARP(thread_statements));
    put_scalar(code, WIDE | X86_LOAD, RCX, OF_WARP(path));
    put_constant(code, RAX, (uintptr_t)bb->next);
    put_scalar(code, WIDE | X86_STORE, RAX, in_memory(RCX, offsetof(struct path, at)));
}

/* Gives the counted entry its basic block in RAX, the number of lanes in RDX, the worker in RSI and
 * its counts in RCX. */
static void put_edge(struct assembler *code, const struct basic_block *from, bool jumps,
                     const struct basic_block_labels *labels)
{
    const struct basic_block *to = jumps ? from->targets[0] : from->next;
    size_t general = labels[from->index].general_end;
    put_constant(code, RAX, (uintptr_t)to);
    put_scalar(code, WIDE | X86_COMPARE, RAX, in_memory(TURN, offsetof(struct warp_turn, rival)));
    put_jump(code, IF_NOT_BELOW, general);
    if (to->closes_loop) {
        put_byte_test(code, OF_WARP(is_starting));
        put_jump(code, IF_UNEQUAL, general);
    }
    if (ends_trip(from, to)) {
        put_comparison(code, 0, OF_WARP(repeated_polls), 0);
        put_jump(code, IF_UNEQUAL, general);
        put_comparison(code, 0, OF_WARP(trips_left), 1);
        put_jump(code, IF_EQUAL, general);
        put_addition(code, 0, OF_WARP(trips_left), -1);
    }
    put_scalar(code, X86_LOAD, RDX, OF_WARP(lane_count));
    put_scalar(code, WIDE | X86_LOAD, RSI, OF_WARP(worker));
    put_scalar(code, WIDE | X86_LOAD, RCX,
               in_memory(RSI, offsetof(struct worker, basic_block_counts)));
    if (jumps && from->next)
        put_scalar(code, WIDE | X86_ADD_INTO, RDX, COUNT_OF(from, jumping_threads));
    put_jump(code, ALWAYS, labels[to->index].counted_entry);
}

void put_transition(struct assembler *code, const struct basic_block *bb,
                    const struct basic_block_labels *labels)
{
    const struct instruction *branch = branch_of(bb);
    if (!branch) {
        put_edge(code, bb, bb->target_count > 0, labels);
        return;
    }
    put_scalar(code, X86_LOAD, RAX, slot_part(branch->in[0], 0));
    put_scalar(code, X86_AND, RAX, OF_WARP(lanes));
    size_t if_any_is_set = put_jump(code, IF_UNEQUAL, 0);
    put_edge(code, bb, branch->mode != 0, labels);
    land_here(code, if_any_is_set);
    put_scalar(code, X86_COMPARE, RAX, OF_WARP(lanes));
    put_jump(code, IF_UNEQUAL, labels[bb->index].general_end);
    put_edge(code, bb, branch->mode == 0, labels);
}
