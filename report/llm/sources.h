/* The files of an audit: the CUDA sources under some paths, and the local headers that they use. */
#ifndef REPORT_LLM_SOURCES_H
#define REPORT_LLM_SOURCES_H

#include "report/base/text.h"
#include "report/model/report.h"

#define AUDIT_MOST_FILE_BYTES (4 << 20)

struct audited_file {
    const char *name; /* as the model and the user see it */
    const char *real_path;
    const char *problem; /* why it has no lines, or NULL */
    struct lines lines;
    struct audited_file **includes;
    size_t include_count;

    /* For batches.c. */
    size_t lines_sent; /* from the first */
    size_t batch;      /* the latest that holds all of it; they count from 1 */
    size_t visit;
};

struct audited_files {
    LIST(struct audited_file *) roots; /* the .cu files, then the .cuh files */
    struct table all;                  /* by real path */
};

/* Lists what it passes over as not checked. Complains and returns false if a path cannot be read,
 * or there is nothing to audit. */
bool audited_files_find(struct report *report, const char *const *paths,
                        struct audited_files *files);

void audited_files_free(struct audited_files *files);

#endif
