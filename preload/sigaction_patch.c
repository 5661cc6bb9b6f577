#include "preload/sigaction_patch.h"

#include "preload/machine.h"
#include "preload/modules.h"

static action_setter *target;

static uint64_t entered(struct patch *patch, const struct arguments *arguments)
{
    (void)patch;
    const uint64_t *words = arguments->registers;
    return (uint64_t)target((int)words[0], (const struct sigaction *)words[1],
                            (struct sigaction *)words[2]);
}

bool sigaction_patch_install(action_setter *replacement, action_setter **original)
{
    static struct patch patch = {.handler = entered};
    unsigned char *code = modules_libc_function("sigaction");
    struct module libc;
    if (!code || !modules_find((uintptr_t)code, &libc))
        return false;
    const char *why;
    struct patcher *patcher = patcher_open(&libc, 1, &why);
    if (!patcher)
        return false;
    bool is_prepared = patcher_prepare(patcher, &patch, code);
    target = replacement;
    *original = (action_setter *)patch.original;
    return patcher_commit(patcher) && is_prepared;
}
