#include "emulator/checks/races/facts.h"

#include "emulator/checks/races/prechecks.h"
#include "emulator/engine/execute/machine.h"

struct study {
    struct engine_kernel *kernel;
    struct kernel_facts *facts;
    struct engine_arena scratch;
    struct pointer_sources *sources; /* that are being found */
    bool *is_pointer;                /* by value */
    uint32_t *use_counts;            /* likewise */
    struct map unroll_groups;
    struct precheck_study *prechecks;
    bool has_narrow_accesses; /* plain or volatile ones of one or two bytes */
    bool has_changed;
};

static void append(struct study *study, uint64_t **items, size_t *count, uint64_t item)
{
    for (size_t i = 0; i < *count; i++)
        if ((*items)[i] == item)
            return;
    *items = arena_grow(&study->kernel->module->arena, *items, *count, sizeof item);
    (*items)[(*count)++] = item;
}

static void mark_pointer(struct study *study, const struct value *value)
{
    if (!value || study->is_pointer[value->index])
        return;
    study->has_changed = study->is_pointer[value->index] = true;
    if (value->kind == VALUE_VARIABLE && value->symbol->variable.space == PTX_GLOBAL)
        append(study, &study->sources->variables, &study->sources->variable_count,
               value->symbol->variable.address);
}

/* A pointer survives additions and masks. What is multiplied or widened is an index. */
static void trace_pointer(struct study *study, const struct definition *definition)
{
    const struct ptx_statement *statement = definition->statement;
    struct value *const *in = definition->in;
    if (in[0] && in[0]->kind == VALUE_ARGUMENT && ptx_type_bytes(definition->type) == 8) {
        append(study, &study->sources->arguments, &study->sources->argument_count, in[0]->number);
    } else if (has_trait(statement, TRAIT_READS | TRAIT_FETCHES) ||
               statement_is(statement, OP_SHFL) ||
               statement->operands[statement->operand_count - 1].kind == PTX_VECTOR) {
        study->sources->are_unknown = true;
    } else if (statement_is(statement, OP_MAD)) {
        mark_pointer(study, in[2]);
    } else if (has_trait(statement, TRAIT_KEEPS_POINTER)) {
        mark_pointer(study, in[0]);
        mark_pointer(study, in[1]);
    }
}

static bool writes(const struct probe_site *site)
{
    return site->kind == SITE_STORE || site->kind == SITE_ATOMIC;
}

static bool exposes(const struct probe_site *site)
{
    return site->kind != SITE_BRANCH && !is_grid_wide_atomic(site);
}

static void find_sources(struct study *study, bool (*counts)(const struct probe_site *),
                         struct pointer_sources *sources)
{
    study->sources = sources;
    const struct dataflow *dataflow = study->kernel->dataflow;
    study->is_pointer = arena_allocate(&study->scratch, dataflow->value_count);
    for (size_t i = 0; i < study->kernel->site_count; i++) {
        const struct probe_site *site = study->kernel->sites[i];
        if (counts(site) && (site->space == PTX_GLOBAL || site->space == PTX_GENERIC)) {
            mark_pointer(study, site->step->address);
            /* A surface, or a bulk copy. */
            study->sources->are_unknown |= !site->step->address;
        }
    }
    while (study->has_changed) {
        study->has_changed = false;
        for (size_t i = dataflow->definition_count; i-- > 0;)
            if (study->is_pointer[dataflow->definitions[i]->out->index])
                trace_pointer(study, dataflow->definitions[i]);
    }
}

static bool is_precheck(struct study *study, const struct probe_site *load)
{
    return swap_fed_by(study->prechecks, load) || only_guards_atomic(study->prechecks, load);
}

static bool is_narrow_access(const struct probe_site *site)
{
    return site->kind != SITE_BRANCH && !site->async && site->bytes < 4 &&
           !step_accesses_stack(site->step) && site->space != PTX_PARAM &&
           site->ordering.semantics <= SEMANTICS_VOLATILE;
}

/* With -G, the toolkit's atomics lie too deep in calls to see where their addresses come from. */
static bool may_update_part(const struct study *study, const struct probe_site *atomic)
{
    if (atomic->bytes != 4 || atomic->operation == ATOMIC_EXCHANGE)
        return false;
    return atomic->has_kept_bits || address_is_rounded(atomic) ||
           (atomic->operation == ATOMIC_COMPARE_AND_SWAP &&
            study->kernel->symbol->function.is_debug);
}

static bool always_leads_to(const struct step *from, const struct step *to)
{
    while (from < to && !has_trait(from->statement, TRAIT_BRANCHES) &&
           !statement_is(from->statement, OP_RET) && !statement_is(from->statement, OP_EXIT))
        from++;
    return from == to;
}

static enum breadth breadth_of(struct study *study, const struct probe_site *site)
{
    if (!study->has_narrow_accesses || site->async || site->kind == SITE_STORE || site->bytes > 4)
        return WHOLE_WORD;
    if (site->kind == SITE_ATOMIC)
        return may_update_part(study, site) ? CHANGED_BYTES : WHOLE_WORD;
    const struct probe_site *swap = swap_fed_by(study->prechecks, site);
    if (swap && may_update_part(study, swap))
        return swap->has_kept_bits && always_leads_to(site->step, swap->step) ? NO_BYTES
                                                                              : UNKNOWN_BYTES;
    /* libcu++ loads one byte as two. */
    return site->ordering.semantics > SEMANTICS_VOLATILE &&
                   (site->bytes == 2 || study->kernel->symbol->function.is_debug)
               ? UNKNOWN_BYTES
               : WHOLE_WORD;
}

static enum role role_of(struct study *study, const struct probe_site *site)
{
    bool reads = site->kind == SITE_LOAD;
    enum memory_semantics semantics = site->ordering.semantics;
    if (semantics == SEMANTICS_WEAK)
        return !reads                                     ? ROLE_WRITE
               : !site->async && is_precheck(study, site) ? ROLE_PRECHECK
                                                          : ROLE_READ;
    if (semantics == SEMANTICS_VOLATILE)
        return reads ? ROLE_STRONG_READ : ROLE_VOLATILE_WRITE;
    /* CUTLASS arrives at its peers' mbarriers with block scope. */
    if (site->ordering.scope == SCOPE_BLOCK && !site->is_mbarrier)
        return reads ? ROLE_BLOCK_READ : ROLE_BLOCK_WRITE;
    if (site->ordering.scope == SCOPE_CLUSTER)
        return reads ? ROLE_CLUSTER_READ : ROLE_CLUSTER_WRITE;
    return reads ? ROLE_STRONG_READ : ROLE_STRONG_WRITE;
}

static uint16_t unroll_group_of(struct study *study, const struct probe_site *site, enum role role)
{
    if (role_is_strong(role) || study->unroll_groups.count == UINT16_MAX)
        return 0;
    uint64_t key = mix(role, site->bytes);
    for (const struct ptx_place *place = site->statement->place; place; place = place->inlined_at)
        key = mix(mix(key, (uintptr_t)place->file), place->line);
    struct map_entry *entry = arena_entry(&study->scratch, &study->unroll_groups, &key, sizeof key);
    if (!entry->number)
        entry->number = study->unroll_groups.count;
    return entry->number;
}

static void count_uses(struct study *study)
{
    const struct dataflow *dataflow = study->kernel->dataflow;
    uint32_t *counts = arena_allocate(&study->scratch, dataflow->value_count * sizeof *counts);
    for (const struct step *step = dataflow->steps; step < dataflow->steps + dataflow->step_count;
         step++) {
        for (size_t i = 0; i < step->input_count; i++)
            if (step->inputs[i])
                counts[step->inputs[i]->index]++;
        if (step->address)
            counts[step->address->index]++;
    }
    study->use_counts = counts;
}

static bool is_plain_shared(const struct probe_site *site, enum site_kind kind)
{
    return site->kind == kind && site->space == PTX_SHARED && !site->async &&
           site->ordering.semantics == SEMANTICS_WEAK && !site->step->guard;
}

static bool is_only_copied(const struct study *study, const struct probe_site *load)
{
    const struct engine_kernel *kernel = study->kernel;
    if (!is_plain_shared(load, SITE_LOAD) || load->index + 1 == kernel->site_count)
        return false;
    const struct probe_site *store = kernel->sites[load->index + 1];
    const struct value *value = load->step->result;
    return is_plain_shared(store, SITE_STORE) && load->step->result_count == 1 &&
           store->step->stored == value && study->use_counts[value->index] == 1 &&
           always_leads_to(load->step, store->step);
}

static struct site_facts facts_of(struct study *study, const struct probe_site *site)
{
    const struct ptx_statement *statement = site->statement;
    struct site_facts facts = {.role = role_of(study, site),
                               .retries = atomic_forgives_staleness(site),
                               .breadth = breadth_of(study, site)};
    facts.unroll_group = unroll_group_of(study, site, facts.role);
    facts.size_shift = __builtin_ctz(site->bytes | 1U << 31);
    facts.is_legacy =
        site->ordering.semantics <= SEMANTICS_RELAXED && !has_modifier(statement, MOD_RELAXED);
    facts.is_only_copied = is_only_copied(study, site);
    facts.observes = site_observes(site);
    if (facts.observes && site->kind == SITE_ATOMIC && site->step->result &&
        study->kernel->symbol->function.is_debug)
        facts.observes = atomic_is_consulted(study->prechecks, site);
    return facts;
}

static bool splits_cluster_barrier(const struct dataflow *dataflow)
{
    for (const struct step *step = dataflow->steps; step < dataflow->steps + dataflow->step_count;
         step++)
        if (ptx_starts_with(step->statement->mnemonic->text, "barrier.cluster.arrive") &&
            (step->successor_count != 1 ||
             !ptx_starts_with(step->successors[0]->statement->mnemonic->text,
                              "barrier.cluster.wait")))
            return true;
    return false;
}

static void run_study(void *context)
{
    struct study *study = context;
    const struct engine_kernel *kernel = study->kernel;
    find_sources(study, writes, &study->facts->written);
    find_sources(study, exposes, &study->facts->exposed);
    count_uses(study);
    study->facts->splits_cluster_barrier = splits_cluster_barrier(kernel->dataflow);
    for (size_t i = 0; i < kernel->site_count; i++) {
        const struct probe_site *site = kernel->sites[i];
        struct kernel_facts *facts = study->facts;
        study->has_narrow_accesses |= is_narrow_access(site);
        facts->has_narrow_flags |=
            site->bytes < 4 && site->ordering.semantics != SEMANTICS_WEAK && !site->async;
        facts->has_global_atomics |= site->kind == SITE_ATOMIC && site->space != PTX_SHARED;
        facts->has_async |= site->async != ASYNC_NONE;
        facts->has_async_shared_reads |=
            site->async && site->kind == SITE_LOAD && site->space == PTX_SHARED;
    }
    study->prechecks = prechecks_begin(study->kernel, &study->scratch);
    for (size_t i = 0; i < kernel->site_count; i++)
        if (kernel->sites[i]->kind != SITE_BRANCH)
            study->facts->sites[i] = facts_of(study, kernel->sites[i]);
}

void facts_find(struct engine_kernel *kernel, struct kernel_facts *facts)
{
    struct engine_module *module = kernel->module;
    facts->sites = arena_allocate(&module->arena, kernel->site_count * sizeof *facts->sites);
    struct escape escape;
    struct engine_error error;
    struct study study = {.kernel = kernel, .facts = facts, .scratch = {.escape = &escape}};
    module->arena.escape = &escape;
    bool succeeded = escape_try(&escape, &error, run_study, &study);
    module->arena.escape = &module->escape;
    map_clear(&study.unroll_groups, NULL);
    arena_free(&study.scratch);
    if (!succeeded)
        escape_with(&module->escape, error.status, "%s", error.message);
}
