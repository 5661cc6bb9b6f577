/* Appends records to a trace file through a shared mapping, so that each survives a kill as soon as
 * it is written. It holds no descriptor, which the program might close. No locking. */
#ifndef TRACE_WRITER_H
#define TRACE_WRITER_H

#include <stdbool.h>

#include "trace/records.h"

struct trace_writer;

/* `path` must be absolute and must not exist. NULL, with errno, on failure. */
struct trace_writer *trace_writer_create(const char *path);

/* False once the file cannot grow; the header then says so, and nothing more is written. */
bool trace_write(struct trace_writer *writer, enum trace_kind kind, const void *fields,
                 size_t fields_size, const void *tail, size_t tail_size);

/* The id of a text, which is written the first time. 0 for NULL. */
uint64_t trace_write_text(struct trace_writer *writer, const char *text);

/* The bytes written so far. */
size_t trace_writer_size(const struct trace_writer *writer);

/* The errno that stopped the writer, or 0. */
int trace_writer_error(const struct trace_writer *writer);

/* Trims the file to its records and frees the writer. */
void trace_writer_close(struct trace_writer *writer);

/* Frees the writer and leaves the file alone, as a forked child must. */
void trace_writer_abandon(struct trace_writer *writer);

#endif
