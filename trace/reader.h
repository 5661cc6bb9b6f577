/* Reads one trace file, record by record. Ids inside records are not checked, but for texts. */
#ifndef TRACE_READER_H
#define TRACE_READER_H

#include "trace/records.h"

struct trace_reader;

enum trace_step {
    TRACE_STEP_RECORD,
    TRACE_STEP_END,
    TRACE_STEP_TRUNCATED, /* the file stops inside a record; those before it are good */
    TRACE_STEP_CORRUPT,
};

/* NULL on failure, with a reason in `error` that does not repeat the path. */
struct trace_reader *trace_reader_open(const char *path, char *error, size_t error_size);

/* Texts, and kinds that this release does not know, are consumed on the way. The record is good
 * until the next step or a rewind. */
enum trace_step trace_reader_next(struct trace_reader *reader, const struct trace_record **record);

/* Starts again from the first record. Texts stay valid. */
void trace_reader_rewind(struct trace_reader *reader);

/* NULL for 0 or an id not yet defined. Valid until the reader is closed. */
const char *trace_reader_text(const struct trace_reader *reader, uint64_t id);

/* The file offset of the next record, or of the bad one. */
size_t trace_reader_position(const struct trace_reader *reader);

/* The errno that stopped the recording early, such as ENOSPC, or 0. */
int trace_reader_write_error(const struct trace_reader *reader);

void trace_reader_close(struct trace_reader *reader);

#endif
