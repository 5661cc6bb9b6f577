/* Keeps other people's bytes (paths, names, source lines) from being anything but text. */
#ifndef REPORT_BASE_ESCAPE_H
#define REPORT_BASE_ESCAPE_H

#include <jansson.h>
#include <stdio.h>

#include "report/base/memory.h"

/* A copy in which control characters, bidirectional overrides and invalid UTF-8 are \xNN. */
const char *printable(struct arena *arena, const char *text);

/* Prints one line in that way. */
void print_line(FILE *out, const char *format, ...) PRINTF_LIKE(2);

/* Prints "warpcheck: ..." on stderr in the same way. Returns false, for `return complain(...)`. */
bool complain(const char *format, ...) PRINTF_LIKE(1);

/* A JSON string in which each invalid byte has become U+FFFD. NULL for NULL. */
json_t *json_text(const char *text);

/* A JSON integer; counts beyond its range stay at the largest. */
json_t *json_count(uint64_t count);

/* Sets a member, unless `value` is NULL: what is unknown stays absent. Takes the reference. */
void json_put(json_t *object, const char *key, json_t *value);
void json_put_text(json_t *object, const char *key, const char *text);

/* Likewise appends. These four return the member, which its parent owns. */
json_t *json_add(json_t *array, json_t *value);
json_t *json_add_object(json_t *array);
json_t *json_put_object(json_t *object, const char *key);
json_t *json_put_array(json_t *object, const char *key);

/* NULL unless that member is a string. */
const char *json_text_at(const json_t *object, const char *key);

/* The word as a shell would need it. */
const char *shell_quoted(struct arena *arena, const char *word);

#endif
