#include <string.h>

#include "emulator/instructions/instructions.h"

const struct opcode *find_opcode(const char *name, size_t length, enum family family)
{
    static const struct opcode *const families[] = {
        memory_opcodes,     move_opcodes,       integer_opcodes, float_opcodes, comparison_opcodes,
        control_opcodes,    conversion_opcodes, bit_opcodes,     call_opcodes,  barrier_opcodes,
        collective_opcodes, atomic_opcodes,     half_opcodes,    fence_opcodes, matrix_opcodes,
    };
    for (size_t i = 0; i < sizeof families / sizeof(void *); i++)
        for (const struct opcode *opcode = families[i]; opcode->name; opcode++)
            if (opcode->name[0] == name[0] && strncmp(opcode->name, name, length) == 0 &&
                opcode->name[length] == '\0' &&
                (opcode->family == FAMILY_ANY || opcode->family == family))
                return opcode;
    return NULL;
}
