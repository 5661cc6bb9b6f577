#ifndef PRELOAD_READABLE_H
#define PRELOAD_READABLE_H

#include <stdbool.h>
#include <stdint.h>

/* No system's pages are smaller, so what holds for an address holds up to a multiple of this. */
#define SMALLEST_PAGE 4096

/* Asks the kernel, with no descriptor and no fault. It leaves errno alone. */
bool word_is_readable(uintptr_t address);

#endif
