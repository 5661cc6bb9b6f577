#include "cupti/locate.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef BUILD_TOOLKIT
#define BUILD_TOOLKIT NULL
#endif

enum {
    OLDEST_MAJOR = 12,
    NEWEST_MAJOR = 13
};

struct search {
    char file[32];
    bool (*accept)(const char *name, void *context);
    void *context;
};

static bool try_folder(const struct search *search, const char *base, size_t length,
                       const char *below)
{
    char path[PATH_MAX];
    int size = snprintf(path, sizeof path, "%.*s/%s/%s", (int)length, base, below, search->file);
    return size < (int)sizeof path && access(path, F_OK) == 0 &&
           search->accept(path, search->context);
}

static bool try_toolkit(const struct search *search, const char *root)
{
    static const char *const folders[] = {"lib64", "lib", "extras/CUPTI/lib64",
                                          "targets/x86_64-linux/lib"};
    for (size_t i = 0; root && *root && i < sizeof folders / sizeof *folders; i++)
        if (try_folder(search, root, strlen(root), folders[i]))
            return true;
    return false;
}

static bool try_toolkit_of_nvcc(const struct search *search)
{
    for (const char *folder = getenv("PATH"); folder && *folder;) {
        char path[PATH_MAX], nvcc[PATH_MAX];
        int length = (int)strcspn(folder, ":");
        snprintf(path, sizeof path, "%.*s/nvcc", length, folder);
        if (realpath(path, nvcc) && snprintf(path, sizeof path, "%.*s..",
                                             (int)(basename(nvcc) - nvcc), nvcc) < (int)sizeof path)
            return try_toolkit(search, path);
        folder += length + (folder[length] == ':');
    }
    return false;
}

static int find_shared_runtime(struct dl_phdr_info *info, size_t size, void *path)
{
    (void)size;
    return strstr(basename(info->dlpi_name), "libcudart") && realpath(info->dlpi_name, path);
}

/* NVIDIA's Python packages put it beside the runtime (CUDA 13), or in a package of its own (12). */
static bool try_beside_runtime(const struct search *search)
{
    char runtime[PATH_MAX];
    if (!dl_iterate_phdr(find_shared_runtime, runtime))
        return false;
    size_t length = (size_t)(basename(runtime) - runtime);
    return try_folder(search, runtime, length, ".") ||
           try_folder(search, runtime, length, "../../cuda_cupti/lib");
}

/* Where the bundle, and `make install`, put a copy. */
static bool try_beside_self(const struct search *search)
{
    Dl_info self;
    if (!dladdr((void *)(uintptr_t)locate_cupti, &self))
        return false;
    size_t length = (size_t)(basename(self.dli_fname) - self.dli_fname);
    return try_folder(search, self.dli_fname, length, "cupti") ||
           try_folder(search, self.dli_fname, length, "warpcheck");
}

static bool try_everywhere(const struct search *search)
{
    return try_beside_runtime(search) || try_toolkit(search, getenv("CUDA_HOME")) ||
           try_toolkit(search, getenv("CUDA_PATH")) ||
           search->accept(search->file, search->context) || try_toolkit_of_nvcc(search) ||
           try_toolkit(search, "/usr/local/cuda") || try_beside_self(search) ||
           try_toolkit(search, BUILD_TOOLKIT);
}

/* A second copy beside the program's own would not know of its subscribers. */
static bool try_loaded_copy(const struct search *search)
{
    void *loaded = dlopen(search->file, RTLD_LAZY | RTLD_NOLOAD);
    if (loaded)
        dlclose(loaded);
    return loaded && search->accept(search->file, search->context);
}

bool locate_cupti(int driver_major, bool (*accept)(const char *name, void *context), void *context)
{
    bool (*const ways[])(const struct search *) = {try_loaded_copy, try_everywhere};
    struct search search = {.accept = accept, .context = context};
    for (size_t way = 0; way < sizeof ways / sizeof *ways; way++) {
        for (int major = driver_major ? driver_major : NEWEST_MAJOR; major >= OLDEST_MAJOR;
             major--) {
            snprintf(search.file, sizeof search.file, "libcupti.so.%d", major);
            if (ways[way](&search))
                return true;
        }
    }
    return false;
}
