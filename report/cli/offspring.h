/* The processes that a program leaves running when it ends, as one that becomes a daemon does. */
#ifndef REPORT_CLI_OFFSPRING_H
#define REPORT_CLI_OFFSPRING_H

#include <stdbool.h>

/* Before the program starts: makes them this command's children once their parents are gone. */
void offspring_adopt(void);

/* After it has ended. Gives them a second to follow it. */
bool offspring_live_on(void);

#endif
