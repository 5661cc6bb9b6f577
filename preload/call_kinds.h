/* What each function of the runtime and the driver does, and how to read its arguments. */
#ifndef PRELOAD_CALL_KINDS_H
#define PRELOAD_CALL_KINDS_H

#include <stdbool.h>

#include "trace/records.h"

#define LONGEST_CALL_NAME 96

struct call_row {
    const char *name;
    const char *signature; /* one letter an argument; see decode.c */
    enum trace_operation operation;
    unsigned flags;
    enum trace_memory memory;
    enum trace_direction direction;
};

struct call_kind {
    char name[LONGEST_CALL_NAME]; /* as the user wrote it */
    const struct call_row *row;   /* never NULL */
    unsigned flags;
    int runtime_version;
    uint64_t default_stream;
    bool uses_a_stream;
    bool has_size;
};

/* `symbol` is an entry point of a runtime of that version, or, with version 0, the name of a CUPTI
 * callback such as cudaMemcpy_ptds_v7000. */
void call_kind_describe(struct call_kind *kind, const char *symbol, int runtime_version);

/* Returns whether there was a _ptsz or _ptds. */
bool call_name_without_stream_suffix(const char *symbol, char plain[LONGEST_CALL_NAME]);

/* A call that nvcc generates to register a module or prepare a launch. */
bool call_is_set_up(const char *symbol);

/* Each ends with a row that has no name. */
extern const struct call_row runtime_call_rows[], driver_call_rows[];

#endif
