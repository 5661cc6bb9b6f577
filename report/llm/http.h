/* One POST over libcurl. It follows no redirect, and always verifies TLS. */
#ifndef REPORT_LLM_HTTP_H
#define REPORT_LLM_HTTP_H

#include <stdbool.h>

#include "report/base/memory.h"

#define HTTP_MOST_REPLY_BYTES (4 << 20)

struct http_request {
    const char *url;
    const char *const *headers; /* ends with NULL */
    const char *body;
    double seconds;
    bool (*is_interrupted)(void);
};

struct http_reply {
    const char *problem; /* NULL if a whole reply came */
    bool may_pass;       /* the problem is one of the connection */
    long status;
    const char *headers;
    const char *body;
    size_t body_size;
};

struct http_reply http_post(struct arena *arena, const struct http_request *request);

/* Its value, or NULL. */
const char *http_header(struct arena *arena, const struct http_reply *reply, const char *name);

/* What Retry-After or its form in milliseconds asks for; negative if nothing. */
double http_seconds_to_wait(struct arena *arena, const struct http_reply *reply);

#endif
