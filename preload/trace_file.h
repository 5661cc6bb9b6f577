/* Names and creates this process's trace file. */
#ifndef PRELOAD_TRACE_FILE_H
#define PRELOAD_TRACE_FILE_H

#include <limits.h>
#include <sys/types.h>

#include "trace/writer.h"

struct trace_file {
    char folder[PATH_MAX];
    char path[PATH_MAX + NAME_MAX];
    char host[HOST_NAME_MAX + 1];
    pid_t pid;
};

/* `folder` may be relative to where the program started; NULL makes a private temporary one.
 * Returns NULL, with errno and file->folder set, on failure. */
struct trace_writer *trace_file_create(struct trace_file *file, const char *folder);

#endif
