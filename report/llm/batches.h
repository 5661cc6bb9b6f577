/* Packs an audit's files into requests, keeping each source with its headers where they fit. */
#ifndef REPORT_LLM_BATCHES_H
#define REPORT_LLM_BATCHES_H

#include "report/llm/sources.h"

#define AUDIT_MOST_REQUESTS 20

struct batch {
    const char *text;
    struct excerpt {
        const struct audited_file *file;
        size_t first_line, last_line;
    } * excerpts;
    size_t excerpt_count;
};

struct batches {
    struct batch items[AUDIT_MOST_REQUESTS];
    size_t count;
};

/* Lists what finds no room as not checked. */
struct batches batches_pack(struct report *report, struct audited_files *files, size_t budget);

#endif
