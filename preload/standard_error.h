/* The standard error that the process started with. A program may close it, and descriptor 2 then
 * goes to the next file that it opens, which must get none of our words. */
#ifndef PRELOAD_STANDARD_ERROR_H
#define PRELOAD_STANDARD_ERROR_H

#include <stdbool.h>

void standard_error_note(void);

bool standard_error_is_in_place(void);

/* Opens it again by another way, for the caller to close; -1 if there is none. */
int standard_error_reopen(void);

#endif
