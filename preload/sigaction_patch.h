/* Leads the C library's sigaction, and so signal and the rest, to the CPU device. It is patched
 * rather than exported, so that a process on any other device is left as it is. */
#ifndef PRELOAD_SIGACTION_PATCH_H
#define PRELOAD_SIGACTION_PATCH_H

#include "trace/recorder.h"

/* See divert_sigaction in struct recorder. */
bool sigaction_patch_install(action_setter *replacement, action_setter **original);

#endif
