#include "trace/kernel_names.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef char *demangler(const char *name, char *buffer, size_t *size, int *status);

static demangler *_Atomic cxa_demangle;
static _Atomic bool is_prepared;

/* Privately, since the program may be plain C. Two threads may both do it, to the same effect. */
void kernel_names_prepare(void)
{
    if (is_prepared)
        return;
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
    if (library)
        cxa_demangle = (demangler *)dlsym(library, "__cxa_demangle");
    dlerror();
    is_prepared = true;
}

static char *demangle(const char *name)
{
    if (strncmp(name, "_Z", 2) != 0)
        return NULL;
    kernel_names_prepare();
    return cxa_demangle ? cxa_demangle(name, NULL, NULL, NULL) : NULL;
}

static bool matches(const struct settings *settings, const char *name)
{
    for (size_t i = 0; i < settings->kernel_glob_count; i++)
        if (fnmatch(settings->kernel_globs[i], name, 0) == 0)
            return true;
    return false;
}

/* Cuts a bracketed group off the end of the name. */
static void cut_group(char *name, char open, char close)
{
    size_t end = strlen(name);
    if (!end || name[end - 1] != close)
        return;
    for (int depth = 0; end--;) {
        depth += (name[end] == close) - (name[end] == open);
        if (depth == 0) {
            name[end] = '\0';
            return;
        }
    }
}

static char *after_return_type(char *name)
{
    return strncmp(name, "void ", 5) == 0 ? name + 5 : name;
}

void kernel_plain_name(const char *mangled_name, char *name, size_t size)
{
    char *full = demangle(mangled_name);
    if (full) {
        cut_group(full, '(', ')');
        cut_group(full, '<', '>');
    }
    snprintf(name, size, "%s", full ? after_return_type(full) : mangled_name);
    free(full);
}

bool kernel_is_selected(const struct settings *settings, const char *mangled_name)
{
    if (!settings->kernel_glob_count || matches(settings, mangled_name))
        return true;
    char *full = demangle(mangled_name);
    if (!full)
        return false;
    char *name = after_return_type(full);
    bool selected = matches(settings, name);
    cut_group(name, '(', ')');
    selected = selected || matches(settings, name);
    cut_group(name, '<', '>');
    const char *scope_end = strrchr(name, ':');
    selected =
        selected || matches(settings, name) || (scope_end && matches(settings, scope_end + 1));
    free(full);
    return selected;
}
