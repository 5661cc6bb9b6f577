/* What CUDA's error codes mean. Those named here are the same in the runtime and the driver. */
#ifndef REPORT_MODEL_CUDA_ERRORS_H
#define REPORT_MODEL_CUDA_ERRORS_H

#include "report/model/report.h"

enum {
    ERROR_UNLOADING = 4,
    ERROR_NOT_READY = 600,
};

/* "Not ready" is an answer, and at exit the runtime may be gone before the
 * program's destructors. */
static inline bool error_is_failure(uint64_t code)
{
    return code && code != ERROR_NOT_READY && code != ERROR_UNLOADING;
}

/* A fault in a kernel, which every later call on that device repeats. */
bool error_is_sticky(uint64_t code);

/* What a call answers to a pointer or handle that it does not know. */
bool error_is_bad_argument(uint64_t code);

/* The CPU device gives these for what it cannot do, where a GPU might have succeeded. */
bool error_is_emulators_refusal(uint64_t code);

/* Such as "cudaErrorInvalidValue", "CUDA_ERROR_INVALID_VALUE" or "error 4711". */
const char *error_name(struct report *report, uint64_t code, bool from_driver);

#endif
