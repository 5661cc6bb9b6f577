/* Asks what a statement is. */
#ifndef EMULATOR_ANALYSIS_OPCODES_H
#define EMULATOR_ANALYSIS_OPCODES_H

#include <string.h>

#include "emulator/ptx/syntax.h"

/* The name may include the first modifiers: "ld", "div.rn". False for no statement. */
static inline bool statement_is(const struct ptx_statement *statement, const char *name)
{
    size_t length = strlen(name);
    return statement && strncmp(statement->mnemonic, name, length) == 0 &&
           (statement->mnemonic[length] == '.' || statement->mnemonic[length] == '\0');
}

static inline bool statement_is_in(const struct ptx_statement *statement, const char *const *names)
{
    while (*names && !statement_is(statement, *names))
        names++;
    return *names;
}

#define IS_ONE_OF(statement, ...)                                                                  \
    statement_is_in(statement, (const char *const[]){__VA_ARGS__, NULL})

#endif
