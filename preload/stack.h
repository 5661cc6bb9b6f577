/* Call stacks. Each distinct one is written once, with its modules, and passed on as an id. */
#ifndef PRELOAD_STACK_H
#define PRELOAD_STACK_H

#include "preload/machine.h"
#include "preload/python_stack.h"
#include "preload/runtime_code.h"

#define DEEPEST_STACK 80

/* A module was unloaded, so a known address may now belong to another. */
void stack_forget_addresses(void);

struct known_stack {
    uint64_t id;
    enum code_owner caller;
    uint64_t unwindings;
    const char *name; /* of the latest call from here, and its text's id; the caller's to fill */
    uint64_t name_id;
};

/* Finds the stack of the call in progress, and locks the session, as session_lock() does. `*known`
 * is valid until it is unlocked, and NULL if memory ran out. `arguments` is NULL for a call that
 * CUPTI reports, whose `call_flags` tell whose frames lie between us and the caller. */
struct trace_writer *stack_find_and_lock(const struct arguments *arguments, unsigned call_flags,
                                         const struct python_stack *python,
                                         struct known_stack **known);

/* From a signal handler. Its first frame is one past the instruction, like a return address. */
uint64_t stack_of_interrupted(uintptr_t instruction);

#endif
