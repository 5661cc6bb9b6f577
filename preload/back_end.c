#include "preload/back_end.h"

#include <dlfcn.h>
#include <limits.h>

#include "preload/calls.h"
#include "preload/origin.h"
#include "preload/say.h"
#include "preload/session.h"
#include "preload/sigaction_patch.h"
#include "preload/stack.h"

void *back_end_load(const char *library, const char *function)
{
    char path[PATH_MAX];
    origin_path_beside_shim(path, sizeof path, library);
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return handle ? dlsym(handle, function) : NULL;
}

const struct recorder *back_end_recorder(void)
{
    static const struct recorder recorder = {
        .write = session_write,
        .text = session_text,
        .gap = session_gap,
        .say = say,
        .current_call = calls_current,
        .interrupted_stack = stack_of_interrupted,
        .begin_call = calls_begin_reported,
        .end_call = calls_end_reported,
        .divert_sigaction = sigaction_patch_install,
    };
    return &recorder;
}
