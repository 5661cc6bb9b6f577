/* The face that the CPU device shows to the shim. */
#include <string.h>

#include "emulator/host/guard.h"
#include "emulator/runtime/calls.h"
#include "emulator/runtime/devices.h"
#include "emulator/runtime/h100.h"
#include "emulator/runtime/modules.h"
#include "emulator/runtime/queue.h"

#define EACH_TABLE(TABLE)                                                                          \
    TABLE(array_copy_entries)                                                                      \
    TABLE(array_entries)                                                                           \
    TABLE(capture_entries)                                                                         \
    TABLE(copy_entries)                                                                            \
    TABLE(device_entries)                                                                          \
    TABLE(error_entries)                                                                           \
    TABLE(event_entries)                                                                           \
    TABLE(executable_entries)                                                                      \
    TABLE(function_entries)                                                                        \
    TABLE(graph_entries)                                                                           \
    TABLE(graph_node_entries)                                                                      \
    TABLE(graph_query_entries)                                                                     \
    TABLE(launch_entries)                                                                          \
    TABLE(managed_entries)                                                                         \
    TABLE(memory_entries)                                                                          \
    TABLE(module_entries)                                                                          \
    TABLE(ordered_memory_entries)                                                                  \
    TABLE(peer_entries)                                                                            \
    TABLE(pinned_entries)                                                                          \
    TABLE(pool_entries)                                                                            \
    TABLE(property_entries)                                                                        \
    TABLE(stream_entries)                                                                          \
    TABLE(texture_entries)

#define DECLARATION(name) extern const struct entry_point name[];
#define ADDRESS(name) name,

EACH_TABLE(DECLARATION)
static const struct entry_point *const tables[] = {EACH_TABLE(ADDRESS)};

static runtime_function find(const char *name, int runtime_version)
{
    for (size_t i = 0; i < sizeof tables / sizeof tables[0]; i++) {
        for (const struct entry_point *entry = tables[i]; entry->name; entry++) {
            bool in_version = !entry->only_in || entry->only_in == runtime_version / 1000;
            if (in_version && strcmp(entry->name, name) == 0)
                return entry->function;
        }
    }
    return NULL;
}

static int refuse(const char *name)
{
    cudaError_t refusal = call_enter(NEEDS_DRIVER);
    return call_leave(refusal ? refusal : report_unsupported(name));
}

static void finish(void)
{
    guard_stop();
    if (!runtime_lock())
        return;
    queue_stop();
    modules_write_counts();
    runtime_unlock();
}

const struct cpu_device *warpcheck_cpu_open(const struct recorder *recorder,
                                            const struct settings *settings)
{
    static const struct cpu_device device = {
        .name = H100_NAME,
        .multiprocessors = H100_MULTIPROCESSORS,
        .compute_capability = H100_ARCHITECTURE,
        .find = find,
        .refuse = refuse,
        .finish = finish,
        .enter = guard_enter_call,
        .leave = guard_leave_call,
    };
    calls_start(recorder, settings);
    devices_start();
    guard_start();
    return &device;
}
