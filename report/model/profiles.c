#include "report/model/profiles.h"

#include <string.h>
#include <sys/param.h>

#include "report/model/process.h"

/* The CPU device presents itself as an H100. */
#define EMULATED_CAPABILITY 90
#define EMULATED_MULTIPROCESSORS 132

struct kernel_resources {
    struct resources resources;
    /* An activity record gives static and dynamic shared memory as one sum. */
    uint64_t most_shared_bytes, most_dynamic_bytes;
};

struct profiles {
    struct table shapes;
    struct table resources; /* by kernel */
    uint64_t multiprocessors, compute_capability;
};

static struct profiles *profiles_of(struct process *process)
{
    return model_state(process, &profiles_model);
}

static struct kernel_resources *resources_for(struct process *process, const char *mangled)
{
    return table_at(&profiles_of(process)->resources, (const void *)&mangled, sizeof mangled,
                    sizeof(struct kernel_resources));
}

bool profile_with_topic(const struct trace_record *record, enum trace_topic topic, void *profile,
                        size_t size)
{
    if (record->kind != TRACE_KERNEL_PROFILE || record->fields[0] != topic)
        return false;
    memcpy(profile, record->fields, size);
    return true;
}

static const char *survey(struct process *process, const struct trace_record *record)
{
    if (record->kind != TRACE_KERNEL_PROFILE && record->kind != TRACE_SITE_PROFILE)
        return NULL;
    struct trace_site_profile site;
    memcpy(&site, record->fields, sizeof site);
    if (!trace_reader_text(process->reader, site.kernel))
        return "a profile names no kernel";
    if (record->kind == TRACE_SITE_PROFILE && !process_knows(&process->places, site.place))
        return "a profile names an unknown source position";
    struct trace_pass pass;
    if (profile_with_topic(record, TRACE_TOPIC_PASS, &pass, sizeof pass) &&
        !(process_knows(&process->stacks, pass.stack) &&
          process_knows(&process->places, pass.place)))
        return "a profile names an unknown stack or source position";
    return NULL;
}

static void add_site_profile(struct process *process, const struct trace_record *record)
{
    struct trace_site_profile profile;
    memcpy(&profile, record->fields, sizeof profile);
    if (profile.kind < TRACE_PROFILE_FP64 || profile.kind >= TRACE_PROFILE_END)
        return;
    struct kernel_site *site = kernels_profiled_site(process, &profile);
    site->counts.requests += profile.requests;
    site->counts.threads += profile.threads;
    for (size_t i = 0; i < TRACE_PROFILE_VALUES; i++)
        site->values[i] += profile.values[i];
    if (profile.kind != TRACE_PROFILE_ATOMIC)
        site->values[0] = profile.values[0];
}

static void add_activity(struct process *process, const struct trace_activity *activity)
{
    if (activity->kind != TRACE_ACTIVITY_KERNEL || !activity->registers)
        return;
    struct kernel_resources *own = resources_for(process, process_text(process, activity->kernel));
    own->resources =
        (struct resources){.are_known = true, .are_exact = true, .registers = activity->registers};
    own->most_shared_bytes = MAX(own->most_shared_bytes, activity->shared_bytes);
}

static void take(struct process *process, const struct trace_record *record)
{
    struct profiles *profiles = profiles_of(process);
    struct trace_resources resources;
    if (record->kind == TRACE_SITE_PROFILE) {
        add_site_profile(process, record);
    } else if (record->kind == TRACE_ACTIVITY) {
        add_activity(process, &record->activity);
    } else if (record->kind == TRACE_DEVICE && record->device.multiprocessors) {
        profiles->multiprocessors = record->device.multiprocessors;
        profiles->compute_capability = record->device.compute_capability;
    } else if (profile_with_topic(record, TRACE_TOPIC_RESOURCES, &resources, sizeof resources)) {
        resources_for(process, process_text(process, resources.kernel))->resources =
            (struct resources){.are_known = true,
                               .are_exact = resources.are_exact,
                               .is_debug = resources.is_debug,
                               .registers = resources.registers,
                               .static_shared_bytes = resources.static_shared_bytes,
                               .spilled_bytes = resources.spilled_bytes};
    }
}

static void follow(struct process *process, const struct call *call)
{
    const struct trace_call *record = call->record;
    if (call->site->operation != TRACE_OP_LAUNCH || call->was_refused)
        return;
    uint64_t threads = record->block[0] * record->block[1] * record->block[2];
    const uint64_t key[] = {(uintptr_t)call->site, threads, record->shared_bytes, record->result};
    struct launch_shape *shape =
        table_at(&profiles_of(process)->shapes, key, sizeof key, sizeof *shape);
    *shape = (struct launch_shape){
        .site = call->site,
        .block_threads = threads,
        .dynamic_shared_bytes = record->shared_bytes,
        .result = record->result,
        .launches = shape->launches + 1,
        .most_blocks = MAX(shape->most_blocks, record->grid[0] * record->grid[1] * record->grid[2]),
    };
    if (call->succeeded && record->shared_bytes) {
        struct kernel_resources *own = resources_for(process, call->site->kernel);
        own->most_dynamic_bytes = MAX(own->most_dynamic_bytes, record->shared_bytes);
    }
}

static void release(void *state)
{
    struct profiles *profiles = state;
    table_free(&profiles->shapes);
    table_free(&profiles->resources);
}

const struct model profiles_model = {.state_size = sizeof(struct profiles),
                                     .survey = survey,
                                     .take = take,
                                     .follow = follow,
                                     .release = release};

const struct table *launch_shapes_of(struct process *process)
{
    return &profiles_of(process)->shapes;
}

struct resources resources_of(struct process *process, const char *mangled)
{
    const struct kernel_resources *own = resources_for(process, mangled);
    struct resources resources = own->resources;
    if (own->most_shared_bytes > own->most_dynamic_bytes)
        resources.static_shared_bytes = own->most_shared_bytes - own->most_dynamic_bytes;
    return resources;
}

const struct chip *chip_of(struct process *process)
{
    return chip_with(process_is_emulated(process) ? EMULATED_CAPABILITY
                                                  : profiles_of(process)->compute_capability);
}

uint64_t multiprocessors_of(struct process *process)
{
    return process_is_emulated(process) ? EMULATED_MULTIPROCESSORS
                                        : profiles_of(process)->multiprocessors;
}
