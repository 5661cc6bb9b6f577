/* Recognises a stack that has been seen often, without unwinding it: by a few of its words, at
 * known distances from the caller's stack pointer. */
#ifndef PRELOAD_STACK_MEMO_H
#define PRELOAD_STACK_MEMO_H

#include "preload/machine.h"
#include "preload/stack.h"

/* All under the session's lock. This one does nothing if the stack cannot be recognised so. */
void stack_memo_add(const struct arguments *arguments, struct known_stack *known);

struct known_stack *stack_memo_recall(const struct arguments *arguments);

void stack_memo_forget_all(void);

#endif
