/* Kernel names as the back ends need them: for --kernel patterns, and for messages. */
#ifndef TRACE_KERNEL_NAMES_H
#define TRACE_KERNEL_NAMES_H

#include "trace/settings.h"

/* The first use of the others takes the loader's lock. To use them under a lock that a library's
 * constructor may want, call this beforehand. */
void kernel_names_prepare(void);

/* True with no --kernel option, or if a pattern matches the kernel's mangled name, its full name,
 * or its name without parameters, template arguments or namespaces. */
bool kernel_is_selected(const struct settings *settings, const char *mangled_name);

/* The name without parameters or template arguments, for a message. */
void kernel_plain_name(const char *mangled_name, char *name, size_t size);

#endif
