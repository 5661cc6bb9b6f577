/* What one line of C++ plainly does with a call's result. These only choose among lines to blame,
 * once the machine code has shown that the result is lost. */
#ifndef REPORT_SYMBOLS_STATEMENT_H
#define REPORT_SYMBOLS_STATEMENT_H

#include <stdbool.h>

/* Whether the line's first statement has a `return`. */
bool statement_returns(const char *line);

/* Whether a call of `function`, which may be NULL, begins a statement: "solver->start();". */
bool statement_only_calls(const char *line, const char *function);

#endif
