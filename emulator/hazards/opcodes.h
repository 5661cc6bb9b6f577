/* Asks what a statement is. */
#ifndef EMULATOR_HAZARDS_OPCODES_H
#define EMULATOR_HAZARDS_OPCODES_H

#include <string.h>

#include "emulator/ptx/syntax.h"

/* The name may include the first modifiers. */
static inline bool is_opcode(const struct ptx_statement *statement, const char *name)
{
    size_t length = strlen(name);
    return statement && strncmp(statement->mnemonic, name, length) == 0 &&
           (statement->mnemonic[length] == '.' || statement->mnemonic[length] == '\0');
}

static inline bool is_any_opcode(const struct ptx_statement *statement, const char *const *names)
{
    while (*names && !is_opcode(statement, *names))
        names++;
    return *names;
}

#define IS_ONE_OF(statement, ...) is_any_opcode(statement, (const char *const[]){__VA_ARGS__, NULL})

#endif
