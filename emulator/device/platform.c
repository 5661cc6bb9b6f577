#include "emulator/device/platform.h"

#include <stdlib.h>

#include "emulator/device/modules.h"
#include "emulator/device/refusals.h"

#define DEVICES_VARIABLE "WARPCHECK_CPU_DEVICES"

struct platform platform = {
    .gpu = gpu_models,
    .lock = PTHREAD_MUTEX_INITIALIZER,
    .memory.tree_lock = PTHREAD_RWLOCK_INITIALIZER,
    .queue = {.changed = PTHREAD_COND_INITIALIZER, .needed = PTHREAD_COND_INITIALIZER}};
_Thread_local struct thread_state this_thread;

static int count_devices(void)
{
    const char *wanted = getenv(DEVICES_VARIABLE);
    if (!wanted || !*wanted)
        return 1;
    char *end;
    long number = strtol(wanted, &end, 10);
    if (!*end && number >= 1 && number <= MOST_DEVICES)
        return (int)number;
    platform.recorder->say("%s must be a number from 1 to %d, not '%s'; there is one device",
                           DEVICES_VARIABLE, MOST_DEVICES, wanted);
    return 1;
}

static void after_fork_in_child(void)
{
    platform.is_forked_child = platform.is_used;
    platform.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

void platform_start(const struct recorder *recorder, const struct settings *settings,
                    struct observer observer)
{
    platform.recorder = recorder;
    platform.settings = settings;
    platform.observer = observer;
    if (platform.device_count)
        return;
    if (settings && settings->emulated)
        platform.gpu = settings->emulated;
    pthread_atfork(NULL, NULL, after_fork_in_child);
    platform.device_count = count_devices();
    for (int number = 0; number < platform.device_count; number++) {
        struct gpu *device = &platform.devices[number];
        *device = (struct gpu){.number = number};
        context_start(&device->primary, device);
    }
}

void platform_stop(void)
{
    if (!platform_lock())
        return;
    queue_stop();
    handles_visit(HANDLE_MODULE, NULL, module_write_counts);
    platform_unlock();
}

bool platform_lock(void)
{
    if (platform.is_forked_child || this_thread.holds_lock)
        return false;
    this_thread.holds_lock = true;
    /* A thread that was cancelled in a wait, or while it printed, would die with the lock. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &this_thread.cancel_state);
    pthread_mutex_lock(&platform.lock);
    return true;
}

void platform_unlock(void)
{
    pthread_mutex_unlock(&platform.lock);
    this_thread.holds_lock = false;
    pthread_setcancelstate(this_thread.cancel_state, NULL);
}

static void note_exit(void)
{
    __atomic_store_n(&platform.is_exiting, true, __ATOMIC_RELAXED);
}

device_error platform_enter(enum call_needs needs)
{
    if (!platform_lock()) {
        this_thread.calls_without_lock++;
        if (!platform.is_forked_child)
            return DEVICE_SHUTTING_DOWN;
        return refuse(
            DEVICE_FORKED,
            "fork before the first CUDA call, even cudaGetDeviceCount, or let the child exec; in "
            "Python, use multiprocessing's \"spawn\"",
            "this process was forked from one that had already used CUDA, and cannot use it");
    }
    if (!platform.is_used) {
        atexit(note_exit); /* and so ahead of the handlers that unregister the program's kernels */
        gpu_choice_settle();
        TELL_OBSERVER(on_first_call, );
    }
    platform.is_used = true;
    if (needs == NEEDS_DRIVER)
        return DEVICE_OK;
    if (this_thread.is_helper)
        return refuse_mistake(
            DEVICE_IN_HOST_FUNCTION,
            "queue that work on the stream after the host function, or hand it to another thread",
            "it is called from a stream's host function or callback, which must not call CUDA");
    return needs == NEEDS_CONTEXT ? platform.revealed_fault : DEVICE_OK;
}

void platform_leave(void)
{
    if (this_thread.calls_without_lock > 0) {
        this_thread.calls_without_lock--;
        return;
    }
    queue_wait_for_room();
    platform_unlock();
}
