/* Follows values backwards through each function's statements, ignoring their order. */
#include "emulator/hazards/facts.h"

#include <string.h>

#include "emulator/execute/machine.h"

/* A register or a variable. */
struct value {
    bool is_used;
    bool is_written_through;
    bool is_expected;     /* by a compare-and-swap */
    uint32_t last_update; /* 1 + the number of the last statement that may be an atomic on it */
    uint64_t formula;     /* a hash of how it is first computed; 0 if that is not by arithmetic */
};

struct study {
    struct engine_kernel *kernel;
    struct kernel_facts *facts;
    struct arena scratch;
    struct map values;
    struct map kins;
    struct map last_updates; /* by formula */
    bool has_changed;
};

static const struct ptx_symbol *symbol_named(const struct study *study,
                                             const struct ptx_statement *statement,
                                             const struct ptx_operand *operand, uint32_t *index)
{
    return operand->kind == PTX_NAME ? ptx_find_indexed(&study->kernel->module->program,
                                                        statement->scope, operand->name, index)
                                     : NULL;
}

static struct value *value_of(struct study *study, const struct ptx_statement *statement,
                              const struct ptx_operand *operand)
{
    uint32_t key[2] = {UINT32_MAX, 0};
    const struct ptx_symbol *symbol = symbol_named(study, statement, operand, &key[1]);
    if (symbol)
        key[0] = symbol->number;
    struct map_entry *entry = arena_entry(&study->scratch, &study->values, key, sizeof key);
    if (!entry->pointer)
        entry->pointer = arena_allocate(&study->scratch, sizeof(struct value));
    return entry->pointer;
}

static const struct ptx_operand *address_in(const struct ptx_statement *statement)
{
    for (size_t i = 0; i < statement->operand_count; i++)
        if (statement->operands[i].kind == PTX_ADDRESS && statement->operands[i].count > 0)
            return &statement->operands[i];
    return NULL;
}

static void append(struct study *study, uint64_t **items, size_t *count, uint64_t item)
{
    for (size_t i = 0; i < *count; i++)
        if ((*items)[i] == item)
            return;
    *items = arena_grow(&study->kernel->module->arena, *items, *count, sizeof item);
    (*items)[(*count)++] = item;
}

static void mark(struct study *study, const struct ptx_statement *statement,
                 const struct ptx_operand *operand, struct value marks)
{
    for (size_t i = 0; i < operand->count; i++)
        mark(study, statement, &operand->items[i], marks);
    uint32_t index;
    const struct ptx_symbol *symbol = symbol_named(study, statement, operand, &index);
    if (!symbol)
        return;
    struct value *value = value_of(study, statement, operand);
    study->has_changed |= marks.is_written_through > value->is_written_through ||
                          marks.is_expected > value->is_expected ||
                          marks.last_update > value->last_update;
    value->is_used |= marks.is_used;
    value->is_written_through |= marks.is_written_through;
    value->is_expected |= marks.is_expected;
    if (marks.last_update > value->last_update)
        value->last_update = marks.last_update;
    if (marks.is_written_through && symbol->kind == PTX_VARIABLE &&
        symbol->variable.space == PTX_GLOBAL)
        append(study, &study->facts->written_variables, &study->facts->written_variable_count,
               symbol->variable.address);
}

static void trace_loaded_pointer(struct study *study, const struct ptx_statement *statement,
                                 size_t element)
{
    const struct ptx_operand *address = address_in(statement);
    uint32_t index;
    const struct ptx_symbol *symbol =
        address ? symbol_named(study, statement, address->items, &index) : NULL;
    if (symbol && symbol->kind == PTX_VARIABLE && symbol->variable.is_kernel_parameter &&
        strstr(statement->mnemonic, "64"))
        append(study, &study->facts->written_arguments, &study->facts->written_argument_count,
               symbol->variable.address + address->items->value + element * sizeof(uint64_t));
    else
        study->facts->may_write_anywhere = true;
}

/* A pointer survives additions and masks. What is multiplied or widened is an index. */
static void trace_pointer(struct study *study, const struct ptx_statement *statement,
                          size_t element)
{
    const struct ptx_operand *last = &statement->operands[statement->operand_count - 1];
    struct value marks = {.is_written_through = true};
    if (IS_ONE_OF(statement, "ld", "ldu", "atom", "shfl") || last->kind == PTX_VECTOR)
        trace_loaded_pointer(study, statement, element);
    else if (statement_is(statement, "mad"))
        mark(study, statement, last, marks);
    else if (IS_ONE_OF(statement, "mov", "cvta", "add", "sub", "and", "or", "xor", "selp"))
        for (size_t i = 1; i < statement->operand_count && i < 3; i++)
            mark(study, statement, &statement->operands[i], marks);
}

static void trace_back(struct study *study, const struct ptx_statement *statement)
{
    if (statement->operand_count < 2 || statement->operands->kind == PTX_ADDRESS)
        return;
    const struct ptx_operand *result = statement->operands;
    for (size_t i = 0; i < (result->count ? result->count : 1); i++) {
        struct value value =
            *value_of(study, statement, result->count ? &result->items[i] : result);
        if (value.is_written_through)
            trace_pointer(study, statement, i);
        value.is_written_through = false;
        if ((value.is_expected || value.last_update) && IS_ONE_OF(statement, "mov", "cvta", "cvt"))
            mark(study, statement, &statement->operands[1], value);
    }
}

static void note_uses(struct study *study, const struct ptx_statement *statement)
{
    for (size_t i = 0; i < statement->operand_count; i++)
        if (i > 0 || statement->operands[i].kind == PTX_ADDRESS)
            mark(study, statement, &statement->operands[i], (struct value){.is_used = true});
    /* With -G, an atomic is a call. */
    if (statement_is(statement, "st.param") && statement->operand_count == 2)
        mark(study, statement, &statement->operands[1],
             (struct value){.last_update = statement->number + 1});
}

static void for_each_statement(struct study *study,
                               void (*visit)(struct study *, const struct ptx_statement *))
{
    for (size_t i = 0; i < study->kernel->function_count; i++) {
        const struct ptx_function *function = &study->kernel->functions[i]->symbol->function;
        for (size_t j = function->statement_count; j-- > 0;)
            visit(study, &function->statements[j]);
    }
}

static uint64_t formula_of(struct study *study, const struct ptx_statement *statement,
                           const struct ptx_operand *operand)
{
    if (operand->kind != PTX_NAME)
        return operand->value;
    uint64_t formula = value_of(study, statement, operand)->formula;
    return formula ? formula : mix(operand->value, (uintptr_t)operand->name);
}

/* With -G, `if (a[i] < x) atomicMax(&a[i], x)` works the address out twice, in other registers. */
static void find_formulas(struct study *study, const struct ptx_function *function)
{
    for (size_t i = 0; i < function->statement_count; i++) {
        const struct ptx_statement *statement = &function->statements[i];
        uint32_t index;
        if (!IS_ONE_OF(statement, "mov", "cvt", "cvta", "add", "sub", "mul", "mad", "shl") ||
            !statement->operand_count ||
            !symbol_named(study, statement, statement->operands, &index))
            continue;
        uint64_t formula = mix((uintptr_t)function, (uintptr_t)statement->mnemonic);
        for (size_t j = 1; j < statement->operand_count; j++)
            formula = mix(formula, formula_of(study, statement, &statement->operands[j]));
        struct value *value = value_of(study, statement, statement->operands);
        if (value->formula)
            continue;
        value->formula = formula;
        struct map_entry *entry =
            arena_entry(&study->scratch, &study->last_updates, &formula, sizeof formula);
        if (value->last_update > entry->number)
            entry->number = value->last_update;
    }
}

static bool retries(const struct site *site)
{
    return site->kind == SITE_ATOMIC && site->operation != ATOMIC_ADD &&
           site->operation != ATOMIC_XOR && site->operation != ATOMIC_INCREMENT &&
           site->operation != ATOMIC_DECREMENT;
}

static void note_write(struct study *study, const struct site *site)
{
    const struct ptx_statement *statement = site->statement;
    const struct ptx_operand *address = address_in(statement);
    if (!address || (site->kind != SITE_STORE && site->kind != SITE_ATOMIC))
        return;
    mark(study, statement, address,
         (struct value){.is_written_through =
                            site->space == PTX_GLOBAL || site->space == PTX_GENERIC,
                        .last_update = retries(site) ? statement->number + 1 : 0});
    if (site->kind == SITE_ATOMIC && site->operation == ATOMIC_COMPARE_AND_SWAP &&
        statement->operand_count > 2)
        mark(study, statement, &statement->operands[2], (struct value){.is_expected = true});
}

static bool is_peek(struct study *study, const struct ptx_statement *statement)
{
    const struct ptx_operand *address = address_in(statement);
    if (!address)
        return false;
    const struct value *base = value_of(study, statement, address->items);
    const struct map_entry *alike =
        map_find(&study->last_updates, &base->formula, sizeof base->formula);
    return value_of(study, statement, statement->operands)->is_expected ||
           (alike ? alike->number : base->last_update) > statement->number;
}

static enum role role_of(struct study *study, const struct site *site)
{
    bool reads = site->kind == SITE_LOAD;
    enum memory_semantics semantics = site->ordering.semantics;
    if (semantics == SEMANTICS_WEAK)
        return !reads ? ROLE_WRITE : is_peek(study, site->statement) ? ROLE_PEEK : ROLE_READ;
    if (semantics == SEMANTICS_VOLATILE)
        return reads ? ROLE_STRONG_READ : ROLE_VOLATILE_WRITE;
    if (site->ordering.scope == SCOPE_BLOCK)
        return reads ? ROLE_BLOCK_READ : ROLE_BLOCK_WRITE;
    return reads ? ROLE_STRONG_READ : ROLE_STRONG_WRITE;
}

static uint16_t kin_of(struct study *study, const struct site *site, enum role role)
{
    if (role_is_strong(role) || study->kins.count == UINT16_MAX)
        return 0;
    uint64_t key = mix(role, site->bytes);
    for (const struct ptx_place *place = site->statement->place; place; place = place->inlined_at)
        key = mix(mix(key, (uintptr_t)place->file), place->line);
    struct map_entry *entry = arena_entry(&study->scratch, &study->kins, &key, sizeof key);
    if (!entry->number)
        entry->number = study->kins.count;
    return entry->number;
}

static struct site_facts facts_of(struct study *study, const struct site *site)
{
    const struct ptx_statement *statement = site->statement;
    struct site_facts facts = {.role = role_of(study, site), .retries = retries(site)};
    facts.kin = kin_of(study, site, facts.role);
    facts.is_legacy =
        site->ordering.semantics <= SEMANTICS_RELAXED && !strstr(statement->mnemonic, ".relaxed");
    facts.is_mbarrier = role_is_strong(facts.role) && IS_ONE_OF(statement, "mbarrier", "cp.async");
    if (site->kind == SITE_LOAD)
        facts.observes = role_is_strong(facts.role);
    else if (statement_is(statement, "atom"))
        facts.observes = statement->operands->kind != PTX_NAME ||
                         value_of(study, statement, statement->operands)->is_used;
    return facts;
}

static void run_study(void *context)
{
    struct study *study = context;
    const struct engine_kernel *kernel = study->kernel;
    for_each_statement(study, note_uses);
    for (size_t i = 0; i < kernel->site_count; i++)
        note_write(study, kernel->sites[i]);
    while (study->has_changed) {
        study->has_changed = false;
        for_each_statement(study, trace_back);
    }
    for (size_t i = 0; i < kernel->function_count; i++)
        find_formulas(study, &kernel->functions[i]->symbol->function);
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
    map_clear(&study.values, NULL);
    map_clear(&study.kins, NULL);
    map_clear(&study.last_updates, NULL);
    arena_free(&study.scratch);
    if (!succeeded)
        escape_with(&module->escape, error.status, "%s", error.message);
}
