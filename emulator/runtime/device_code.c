#include "emulator/runtime/device_code.h"

#include <dlfcn.h>
#include <errno.h>
#include <fatbinary_section.h>
#include <stdio.h>
#include <stdlib.h>

#include "emulator/runtime/h100.h"

#define USE_A_GPU "run the program on a GPU"
#define MEND_THE_KERNEL "correct that fault in the kernel"

cudaError_t report_engine_error(const char *what, const struct engine_error *error)
{
    static const struct {
        cudaError_t result;
        enum trace_gap_scope scope;
        const char *remedy;
    } outcomes[] = {
        [ENGINE_INVALID_PTX] = {cudaErrorInvalidPtx, TRACE_GAP_EXECUTION, USE_A_GPU},
        [ENGINE_UNSUPPORTED] = {cudaErrorNotSupported, TRACE_GAP_EXECUTION, USE_A_GPU},
        [ENGINE_OUT_OF_MEMORY] = {cudaErrorMemoryAllocation, TRACE_GAP_EXECUTION,
                                  "run a smaller problem"},
        [ENGINE_ILLEGAL_ADDRESS] = {cudaErrorIllegalAddress, TRACE_GAP_KERNELS, MEND_THE_KERNEL},
        [ENGINE_MISALIGNED_ADDRESS] = {cudaErrorMisalignedAddress, TRACE_GAP_KERNELS,
                                       MEND_THE_KERNEL},
        [ENGINE_ASSERTION] = {cudaErrorAssert, TRACE_GAP_KERNELS, MEND_THE_KERNEL},
        [ENGINE_TRAP] = {cudaErrorLaunchFailure, TRACE_GAP_KERNELS, MEND_THE_KERNEL},
        [ENGINE_DEADLOCK] = {cudaErrorLaunchTimeout, TRACE_GAP_KERNELS,
                             "if it waits for the host or for another kernel, " USE_A_GPU},
    };
    size_t status = error->status;
    if (status >= sizeof outcomes / sizeof outcomes[0] || !outcomes[status].result)
        status = ENGINE_UNSUPPORTED;
    if (outcomes[status].scope == TRACE_GAP_KERNELS) {
        /* A finding gives the details; this line is for a run that never gets to its report. */
        runtime_recorder->say("a kernel faulted: %s", error->message);
        runtime_recorder->gap(TRACE_GAP_KERNELS, what, "a kernel faulted", outcomes[status].remedy);
    } else {
        report_gap(outcomes[status].scope, what, error->message, outcomes[status].remedy);
    }
    return outcomes[status].result;
}

static cudaError_t report_unreadable(const char *what, enum fatbin_status status)
{
    if (status == FATBIN_OUT_OF_MEMORY) {
        report_gap(TRACE_GAP_EXECUTION, what, "the host has too little memory to unpack them",
                   "free some memory");
        return cudaErrorMemoryAllocation;
    }
    if (status == FATBIN_ABSENT) {
        report_gap(TRACE_GAP_EXECUTION, what, "they were built without PTX",
                   "build with -arch=sm_90 or -gencode arch=compute_90,code=compute_90 (in CMake, "
                   "no -real in CUDA_ARCHITECTURES), and without -dlto");
        return cudaErrorNoKernelImageForDevice;
    }
    report_gap(TRACE_GAP_EXECUTION, what,
               "their fatbin is damaged, of an unknown format, or unpacks to more than 1 GiB",
               "build them again with CUDA 12 or 13");
    return cudaErrorInvalidKernelImage;
}

/* With -rdc the linked fatbin holds only a cubin, and the PTX stays with each object's own. */
static size_t list_fatbins(const __fatBinC_Wrapper_t *wrapper, const void *const **fatbins)
{
    if (wrapper->version != FATBINC_LINK_VERSION || !wrapper->filename_or_fatbins) {
        *fatbins = (const void *const *)&wrapper->data;
        return 1;
    }
    *fatbins = wrapper->filename_or_fatbins;
    size_t count = 0;
    while ((*fatbins)[count])
        count++;
    return count;
}

/* An object without PTX is passed over: the engine names whatever is missing for want of it. */
static enum fatbin_status extract_ptx(const void *const *fatbins, size_t count, char **texts,
                                      size_t *text_count)
{
    for (size_t i = 0; i < count; i++) {
        struct fatbin_image image;
        enum fatbin_status status =
            fatbin_extract(fatbins[i], SIZE_MAX, FATBIN_PTX, H100_ARCHITECTURE, &image);
        if (status == FATBIN_OK)
            texts[(*text_count)++] = image.bytes;
        else if (status != FATBIN_ABSENT)
            return status;
    }
    return *text_count ? FATBIN_OK : FATBIN_ABSENT;
}

const char *device_code_file(const void *wrapper)
{
    Dl_info file;
    return dladdr(wrapper, &file) && file.dli_fname ? file.dli_fname : program_invocation_name;
}

cudaError_t device_code_load(const void *registered, const char *file,
                             const struct device_memory *memory, struct device_code *code)
{
    const __fatBinC_Wrapper_t *wrapper = registered;
    char what[512];
    snprintf(what, sizeof what, "the kernels of %s", file);
    if (wrapper->magic != FATBINC_MAGIC)
        return report_unreadable(what, FATBIN_DAMAGED);

    const void *const *fatbins;
    size_t count = list_fatbins(wrapper, &fatbins), text_count = 0;
    char **texts = calloc(count + 1, sizeof *texts);
    if (!texts)
        return report_unreadable(what, FATBIN_OUT_OF_MEMORY);
    enum fatbin_status status = extract_ptx(fatbins, count, texts, &text_count);
    struct engine_error error = {0};
    if (status == FATBIN_OK)
        code->engine = engine_module_load((const char *const *)texts, text_count, memory, &error);
    while (text_count > 0)
        free(texts[--text_count]);
    free(texts);
    if (status != FATBIN_OK)
        return report_unreadable(what, status);
    if (!code->engine)
        return report_engine_error(what, &error);
    fatbin_extract(wrapper->data, SIZE_MAX, FATBIN_CUBIN, H100_ARCHITECTURE, &code->cubin);
    return cudaSuccess;
}

void device_code_unload(struct device_code *code)
{
    if (code->engine) {
        engine_module_write_counts(code->engine, runtime_recorder);
        engine_module_free(code->engine);
    }
    free(code->cubin.bytes);
    *code = (struct device_code){0};
}
