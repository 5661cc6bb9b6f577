/* Keeps other people's bytes (paths, names, source lines) from being anything but text. */
#ifndef REPORT_BASE_ESCAPE_H
#define REPORT_BASE_ESCAPE_H

#include <stdbool.h>
#include <stdio.h>

#include "report/base/memory.h"

/* A copy in which control characters, bidirectional overrides and invalid UTF-8 are \xNN. */
const char *printable(struct arena *arena, const char *text);

/* Prints one line in that way. */
void print_line(FILE *out, const char *format, ...) PRINTF_LIKE(2);

/* Prints "warpcheck: ..." on stderr in the same way. Returns false, for `return complain(...)`. */
bool complain(const char *format, ...) PRINTF_LIKE(1);

/* A copy in which each invalid byte has become U+FFFD, for free(). */
char *valid_utf8(const char *text);

/* The word as a shell would need it. */
const char *shell_quoted(struct arena *arena, const char *word);

#endif
