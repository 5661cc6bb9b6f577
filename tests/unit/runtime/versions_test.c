/* What differs between CUDA 12 and 13, checked without a second toolkit. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <cuda_runtime_api.h>
#include <string.h>

#include "trace/recorder.h"

static const struct cpu_device *device;

static struct trace_call *no_call(void)
{
    return NULL;
}

static bool no_diversion(action_setter *replacement, action_setter **original)
{
    (void)replacement, (void)original;
    return false;
}

static int open_device(void **state)
{
    (void)state;
    static const struct recorder recorder = {.current_call = no_call,
                                             .divert_sigaction = no_diversion};
    static const struct settings settings;
    device = warpcheck_cpu_open(&recorder, &settings);
    return device == NULL;
}

static int int_at(const unsigned char *bytes, size_t offset)
{
    int value;
    memcpy(&value, bytes + offset, sizeof value);
    return value;
}

/* The offsets are those of the headers of CUDA 12.9 and 13.0. */
static void properties_have_each_versions_layout(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        int version;
        size_t size, major, multiprocessors, blocks;
    } layouts[] = {
        {"cudaGetDeviceProperties_v2", 12090, 1032, 360, 388, 712},
        {"cudaGetDeviceProperties", 13000, 1008, 360, 384, 688},
    };
    for (size_t i = 0; i < 2; i++) {
        unsigned char bytes[2048];
        memset(bytes, 0xff, sizeof bytes);
        int (*get)(void *, int) =
            (int (*)(void *, int))device->find(layouts[i].name, layouts[i].version);
        assert_int_equal(get(bytes, 0), cudaSuccess);
        assert_string_equal((char *)bytes, device->name);
        assert_int_equal(int_at(bytes, layouts[i].major), 9);
        assert_int_equal(int_at(bytes, layouts[i].multiprocessors), 132);
        assert_int_equal(int_at(bytes, layouts[i].blocks), 32);
        assert_int_equal(int_at(bytes, layouts[i].size - 4), 0);
        assert_int_equal(int_at(bytes, layouts[i].size), -1);
    }
}

static void cuda_12_prefetches_by_device_number(void **state)
{
    (void)state;
    int (*allocate)(void **, size_t, unsigned) =
        (int (*)(void **, size_t, unsigned))device->find("cudaMallocManaged", 12060);
    int (*prefetch)(void *, size_t, int, void *) =
        (int (*)(void *, size_t, int, void *))device->find("cudaMemPrefetchAsync", 12060);
    void *managed;
    assert_int_equal(allocate(&managed, 64, cudaMemAttachGlobal), cudaSuccess);
    assert_int_equal(prefetch(managed, 64, 0, NULL), cudaSuccess);
    assert_int_equal(prefetch(managed, 64, cudaCpuDeviceId, NULL), cudaSuccess);
    assert_int_equal(prefetch(managed, 64, 1, NULL), cudaErrorInvalidDevice);
}

static void an_unknown_signature_is_never_guessed(void **state)
{
    (void)state;
    assert_null(device->find("cudaGetDeviceProperties", 12090));
    assert_null(device->find("cudaGetDeviceProperties", 14000));
    assert_null(device->find("cudaMemAdvise", 11080));
    assert_non_null(device->find("cudaMalloc", 14000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(properties_have_each_versions_layout),
        cmocka_unit_test(cuda_12_prefetches_by_device_number),
        cmocka_unit_test(an_unknown_signature_is_never_guessed),
    };
    return cmocka_run_group_tests(tests, open_device, NULL);
}
