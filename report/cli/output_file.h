/* Writes a report to a path. An old file is replaced only by a whole new one. */
#ifndef REPORT_CLI_OUTPUT_FILE_H
#define REPORT_CLI_OUTPUT_FILE_H

#include "report/formats/formats.h"

/* These two complain and return false on failure. The first changes nothing. */
bool output_file_check(const char *path);
bool output_file_write(const char *path, format_function *format, struct report *report);

/* Whether writing the one would destroy the other. Either may be NULL. */
bool output_file_replaces(const char *output, const char *other);

#endif
