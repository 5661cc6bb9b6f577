/* The files that steer hiding: small, and saved by all sorts of editors. */
#ifndef REPORT_HIDING_TEXT_FILE_H
#define REPORT_HIDING_TEXT_FILE_H

#include "report/base/memory.h"

struct text {
    const char *bytes;
    size_t size;
};

/* Reads a file or a pipe, but stops soon after `most` bytes. Complains and returns false on
 * failure. */
bool text_read(struct arena *arena, const char *path, size_t most, struct text *text);

/* Drops a byte-order mark. Returns NULL, or why the bytes cannot be used. */
const char *text_check(struct arena *arena, struct text *text, size_t most);

#endif
