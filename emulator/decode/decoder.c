#include "emulator/decode/decoder.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "emulator/instructions/instructions.h"

void decode_invalid(struct decoder *decoder, const char *format, ...)
{
    char cause[300];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    escape_with(&decoder->rejection, ENGINE_INVALID_PTX, "invalid PTX: %s", cause);
}

void decode_unsupported(struct decoder *decoder, const char *format, ...)
{
    char what[300];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    escape_with(&decoder->rejection, ENGINE_UNSUPPORTED, "the CPU device does not support %s",
                what);
}

static void decode_statement(void *context)
{
    struct decoder *decoder = context;
    const char *mnemonic = decoder->statement->mnemonic;
    if (decoder->source->fixes_block_size)
        decode_unsupported(decoder, "kernels declared with __block_size__");
    split_modifiers(decoder);
    const struct opcode *opcode = find_opcode(mnemonic, statement_family(decoder));
    if (!opcode)
        decode_unsupported(decoder, "this instruction");
    size_t named = 0;
    for (const char *dot = strchr(opcode->name, '.'); dot; dot = strchr(dot + 1, '.'))
        decoder->modifiers[named++].is_taken = true;
    opcode->decode(decoder, opcode);
    reject_untaken_modifiers(decoder);
}

static void decode_guard(void *context)
{
    emit_guard(context);
}

static bool decode_or_reject(struct decoder *decoder, void (*decode)(void *))
{
    size_t start = decoder->code_count;
    struct engine_error error;
    if (escape_try(&decoder->rejection, &error, decode, decoder))
        return true;
    decoder->code_count = start;
    emit_rejection(decoder, &error);
    return false;
}

static bool is_branch(const char *mnemonic)
{
    return strcmp(mnemonic, "bra") == 0 || strcmp(mnemonic, "bra.uni") == 0;
}

static void decode_statements(struct decoder *decoder)
{
    size_t count = decoder->source->statement_count;
    decoder->statement_starts = arena_allocate(&decoder->scratch, (count + 1) * sizeof(size_t));
    decoder->is_fp64 = arena_allocate(&decoder->scratch, count + 1);
    for (size_t i = 0; i < count; i++) {
        const struct ptx_statement *statement = &decoder->source->statements[i];
        decoder->statement = statement;
        decoder->statement_starts[i] = decoder->code_count;
        bool needs_guard = statement->guard && !is_branch(statement->mnemonic);
        if (!needs_guard || decode_or_reject(decoder, decode_guard))
            decode_or_reject(decoder, decode_statement);
    }
    decoder->statement = NULL;
    decoder->statement_starts[count] = decoder->code_count;
    emit_return(decoder);
}

static const unsigned char *write_constants(struct decoder *decoder)
{
    unsigned char *start = arena_allocate(decoder->lasting, decoder->constant_bytes);
    unsigned char *end = start + decoder->constant_bytes;
    for (const struct map_entry *entry = map_next(&decoder->constants, NULL); entry;
         entry = map_next(&decoder->constants, entry)) {
        struct constant constant;
        memcpy(&constant, entry->key, sizeof constant);
        size_t size = constant.kind == KIND_64 ? 8 : 4;
        for (size_t lane = 0; lane < WARP_SIZE; lane++)
            memcpy(end - entry->number + lane * size, &constant.value, size);
    }
    return end;
}

static void decode_function(void *context)
{
    struct decoder *decoder = context;
    new_register(decoder, KIND_64, false);
    decode_statements(decoder);
    decoder->function->constants_end = write_constants(decoder);
    cut_into_stretches(decoder);
    if (!decoder->source->is_debug)
        merge_shared_accesses(decoder);
    allocate_registers(decoder);
    decoder->function->entry = decoder->stretches;
}

static bool calls_can_end(const struct engine_kernel *kernel)
{
    for (size_t i = 1; i < kernel->function_count; i++) {
        const struct ptx_function *callee = &kernel->functions[i]->symbol->function;
        for (size_t j = 0; j < callee->statement_count; j++) {
            const char *mnemonic = callee->statements[j].mnemonic;
            if (strcmp(mnemonic, "exit") == 0 || strcmp(mnemonic, "trap") == 0)
                return true;
        }
    }
    return false;
}

void decode_kernel(struct engine_kernel *kernel)
{
    struct engine_module *module = kernel->module;
    /* An earlier attempt may have run out of memory. */
    kernel->sites = NULL;
    kernel->stretches = NULL;
    kernel->site_count = kernel->stretch_count = 0;
    bool can_end = calls_can_end(kernel);
    for (size_t i = 0; i < kernel->function_count; i++) {
        struct escape escape;
        struct engine_error error;
        struct decoder decoder = {.kernel = kernel,
                                  .function = kernel->functions[i],
                                  .source = &kernel->functions[i]->symbol->function,
                                  .calls_can_end = can_end,
                                  .lasting = &module->arena,
                                  .scratch = {.escape = &escape}};
        decoder.function->stack_base = 0;
        module->arena.escape = &escape;
        bool decoded = escape_try(&escape, &error, decode_function, &decoder);
        module->arena.escape = &module->escape;
        map_clear(&decoder.registers_by_name, NULL);
        map_clear(&decoder.constants, NULL);
        arena_free(&decoder.scratch);
        if (!decoded)
            escape_with(&module->escape, error.status, "%s", error.message);
    }
    kernel->is_decoded = true;
}
