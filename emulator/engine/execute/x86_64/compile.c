/* Lays out a kernel's code: tables, the ways in and out, and its basic blocks. The memory is never
 * writable and executable at once. */
#include "emulator/engine/execute/compile.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "emulator/engine/execute/x86_64/assembler.h"

enum {
    MOST_CODE_BYTES = 1 << 30, /* within the reach of a jump */
    END_BRANCH = 0xfa1e0ff3,   /* marks the target of an indirect jump */
    ZERO_UPPER = 0x77f8c5,     /* spares the callee's SSE instructions a penalty */
    RETURN = 0xc3,
    PUSH = 0x50,
    POP = 0x58,
};

/* Their number is odd, which aligns the stack. */
static const enum general_register saved[] = {WARP, TURN, INSTRUCTION, REGISTERS, CONSTANTS};

struct code_layout {
    struct assembler code;
    const struct engine_kernel *kernel;
    bool does_arithmetic;
    bool has_used_vectors; /* since the last call */
    struct basic_block_labels *labels;
    /* Offsets, which the first pass finds for the second. */
    size_t entry, before_basic_block, after_instruction, leave;
};

static void put_stack_move(struct assembler *code, unsigned opcode, enum general_register number)
{
    put(code, 0x40 | number >> 3, 1);
    put(code, opcode | (number & 7), 1);
}

static void put_tracer_test(struct code_layout *compiler, size_t if_traced)
{
    put_comparison(&compiler->code, WIDE, OF_WARP(tracer), 0);
    put_jump(&compiler->code, IF_UNEQUAL, if_traced);
}

/* The ways out take a basic block in RAX, an instruction in INSTRUCTION, or the result in RAX. */
static void put_ways_in_and_out(struct code_layout *compiler)
{
    struct assembler *code = &compiler->code;
    size_t count = sizeof saved / sizeof *saved;
    compiler->entry = code->size;
    put(code, END_BRANCH, 4);
    for (size_t i = 0; i < count; i++)
        put_stack_move(code, PUSH, saved[i]);
    put_scalar(code, WIDE | X86_LOAD, WARP, in_register(RDI));
    put_scalar(code, WIDE | X86_LOAD, TURN, in_register(RSI));
    put_scalar(code, WIDE | X86_LOAD, RAX, OF_WARP(bb));
    put_scalar(code, X86_INDIRECT, PART_JUMP, in_memory(RAX, offsetof(struct basic_block, code)));

    compiler->before_basic_block = code->size;
    put_scalar(code, WIDE | X86_LOAD, RAX, in_memory(RAX, offsetof(struct basic_block, first)));
    put_jump(code, ALWAYS, compiler->leave);
    compiler->after_instruction = code->size;
    put_scalar(code, WIDE | X86_ADDRESS, RAX, in_memory(INSTRUCTION, sizeof(struct instruction)));
    compiler->leave = code->size;
    for (size_t i = count; i-- > 0;)
        put_stack_move(code, POP, saved[i]);
    put(code, RETURN, 1);
}

static void put_call(struct code_layout *compiler, uintptr_t function, enum general_register second)
{
    struct assembler *code = &compiler->code;
    put(code, ZERO_UPPER, compiler->has_used_vectors ? 3 : 0);
    put_scalar(code, WIDE | X86_LOAD, RDI, in_register(WARP));
    put_scalar(code, WIDE | X86_LOAD, RSI, in_register(second));
    put_constant(code, RAX, function);
    put_scalar(code, X86_INDIRECT, PART_CALL, in_register(RAX));
}

static void put_handler(struct code_layout *compiler, const struct instruction *instruction)
{
    put_constant(&compiler->code, INSTRUCTION, (uintptr_t)instruction);
    put_call(compiler, (uintptr_t)instruction->run, INSTRUCTION);
    put_tracer_test(compiler, compiler->after_instruction);
}

static void put_instruction(struct code_layout *compiler, const struct function *function,
                            const struct instruction *instruction)
{
    struct assembler *code = &compiler->code;
    if (!instruction->simple || !compiler->does_arithmetic) {
        put_handler(compiler, instruction);
        compiler->has_used_vectors = false;
        return;
    }
    compiler->has_used_vectors = true;
    size_t if_not_finite = put_arithmetic(code, function, instruction);
    if (if_not_finite) {
        size_t if_done = put_jump(code, ALWAYS, 0);
        land_here(code, if_not_finite);
        put_handler(compiler, instruction);
        land_here(code, if_done);
    }
}

static void put_way_to(struct code_layout *compiler, const struct basic_block *bb)
{
    put_constant(&compiler->code, RCX, (uintptr_t)bb);
    put_scalar(&compiler->code, WIDE | X86_COMPARE, RAX, in_register(RCX));
    put_jump(&compiler->code, IF_EQUAL, compiler->labels[bb->index].start);
}

/* A call, a return, an exit, a wait or a table of targets. */
static bool needs_general_end(const struct basic_block *bb)
{
    const struct instruction *last = bb->end - 1;
    return bb->first < bb->end && last->form >= FORM_EXCHANGE && last->form != FORM_BRANCH &&
           (last->form != FORM_JUMP || bb->target_count != 1 || last->site);
}

static void put_basic_block(struct code_layout *compiler, const struct function *function,
                            const struct basic_block *bb)
{
    struct assembler *code = &compiler->code;
    struct basic_block_labels *labels = &compiler->labels[bb->index];
    labels->counted_entry = code->size;
    put_counted_entry(code, bb);
    labels->start = code->size;
    put(code, END_BRANCH, 4);
    /* Only the last instruction of a basic block can change the frame. */
    put_scalar(code, WIDE | X86_LOAD, REGISTERS, OF_WARP(registers));
    put_constant(code, CONSTANTS, (uintptr_t)function->constants_end);
    compiler->has_used_vectors = compiler->does_arithmetic; /* in the one before */

    const struct instruction *at = bb->first;
    for (; at < bb->end && at->form < FORM_EXCHANGE; at++)
        put_instruction(compiler, function, at);
    if (!needs_general_end(bb))
        put_transition(code, bb, compiler->labels);
    labels->general_end = code->size;
    if (at < bb->end)
        put_instruction(compiler, function, at);

    put_call(compiler, (uintptr_t)warp_go_on, TURN);
    put_scalar(code, WIDE | X86_TEST, RAX, in_register(RAX));
    put_jump(code, IF_EQUAL, compiler->leave);
    put_scalar(code, WIDE | X86_LOAD, WARP, in_memory(TURN, offsetof(struct warp_turn, warp)));
    put_tracer_test(compiler, compiler->before_basic_block);
    if (bb->target_count > 0)
        put_way_to(compiler, bb->targets[0]);
    if (bb->next)
        put_way_to(compiler, bb->next);
    put_scalar(code, X86_INDIRECT, PART_JUMP, in_memory(RAX, offsetof(struct basic_block, code)));
}

static void put_kernel(struct code_layout *compiler)
{
    const struct engine_kernel *kernel = compiler->kernel;
    compiler->code.size = 0;
    put_tables(&compiler->code);
    put_ways_in_and_out(compiler);
    for (size_t i = 0, function = 0; i < kernel->basic_block_count; i++) {
        if (function + 1 < kernel->function_count &&
            kernel->functions[function + 1]->entry == kernel->basic_blocks[i])
            function++;
        put_basic_block(compiler, kernel->functions[function], kernel->basic_blocks[i]);
    }
}

static void install(struct code_layout *compiler, struct engine_kernel *kernel)
{
    size_t size = compiler->code.size;
    unsigned char *bytes =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return;
    compiler->code.bytes = bytes;
    put_kernel(compiler);
    if (mprotect(bytes, size, PROT_READ | PROT_EXEC) != 0) {
        munmap(bytes, size);
        return;
    }
    for (size_t i = 0; i < kernel->basic_block_count; i++)
        ((struct basic_block *)kernel->basic_blocks[i])->code = bytes + compiler->labels[i].start;
    kernel->compiled = (struct compiled_code){(compiled_run)(bytes + compiler->entry), bytes, size};
}

void compile_kernel(struct engine_kernel *kernel)
{
    struct code_layout compiler = {.kernel = kernel,
                                   .does_arithmetic = can_compile_arithmetic(),
                                   .labels =
                                       calloc(kernel->basic_block_count, sizeof *compiler.labels)};
    if (!compiler.labels)
        return;
    put_kernel(&compiler);
    if (compiler.code.size <= MOST_CODE_BYTES)
        install(&compiler, kernel);
    free(compiler.labels);
}

void compiled_free(struct compiled_code *code)
{
    if (code->bytes)
        munmap(code->bytes, code->size);
}
