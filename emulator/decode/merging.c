/* Finds the neighbouring shared accesses that ptxas merges into one wide access. They still execute
 * one by one; only their counting changes. docs/cpu-device.md lists the rules. */
#include <stdlib.h>

#include "emulator/decode/decoder.h"

enum {
    MOST_ELEMENTS = 4,
};

struct candidate {
    struct site *site;
    slot base;
    uint32_t version; /* of the base register */
    uint32_t elements;
    int32_t offset;
};

struct merger {
    struct decoder *decoder;
    const uint8_t *alignments;
    const struct instruction **definitions; /* by register; NULL unless there is exactly one */
    uint32_t *versions;
    /* Accesses that may move past each other: all loads, or all stores from one base. */
    struct candidate *run;
    size_t run_length;
};

static void find_definitions(struct merger *merger)
{
    const struct decoder *decoder = merger->decoder;
    for (size_t i = 0; i < decoder->code_count; i++) {
        for (size_t j = 0; j < MAX_OUTPUTS; j++) {
            slot result = decoder->code[i].out[j];
            merger->definitions[result] = merger->versions[result]++ ? NULL : &decoder->code[i];
        }
    }
}

static struct candidate candidate_of(const struct merger *merger, const struct instruction *access)
{
    slot base = access->in[0];
    uint32_t offset = access->offset;
    const struct instruction *sum = base > 0 ? merger->definitions[base] : NULL;
    if (sum && sum->form == FORM_ADD && sum->in[0] > 0 && sum->in[1] < 0 &&
        merger->definitions[sum->in[0]]) {
        base = sum->in[0];
        offset += constant_value(merger->decoder, sum->in[1]);
    }
    return (struct candidate){access->site, base, base > 0 ? merger->versions[base] : 0,
                              access->mode, (int32_t)offset};
}

static int compare_kinds(const struct candidate *a, const struct candidate *b)
{
    const int64_t differences[] = {(int64_t)a->base - b->base, (int64_t)a->version - b->version,
                                   (int64_t)a->site->bytes - b->site->bytes,
                                   (int64_t)a->elements - b->elements};
    for (size_t i = 0; i < sizeof differences / sizeof *differences; i++)
        if (differences[i] != 0)
            return differences[i] < 0 ? -1 : 1;
    return 0;
}

static int by_kind_and_offset(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int order = compare_kinds(a, b);
    return order ? order : (a->offset > b->offset) - (a->offset < b->offset);
}

/* The accesses, sorted by offset, are of one kind. Merges those in each aligned piece of `width`
 * bytes if they fill it, and tries narrower pieces if not. */
static void merge_pieces(const struct candidate *accesses, size_t count, uint32_t width)
{
    const struct site *site = accesses->site;
    if (width <= site->bytes)
        return;
    uint32_t parts = width / site->bytes;
    uint32_t needed = site->kind == SITE_LOAD && parts == MOST_ELEMENTS ? parts - 1 : parts;
    for (size_t start = 0, end; start < count; start = end) {
        struct site *first = accesses[start].site;
        uint32_t filled = 1;
        for (end = start + 1;
             end < count && (uint32_t)(accesses[end].offset ^ accesses[start].offset) < width;
             end++) {
            filled += accesses[end].offset != accesses[end - 1].offset;
            first = accesses[end].site->index < first->index ? accesses[end].site : first;
        }
        if (filled < needed)
            merge_pieces(accesses + start, end - start, width / 2);
        for (size_t i = start; filled >= needed && i < end; i++)
            accesses[i].site->merged_bytes = accesses[i].site == first ? width : 0;
    }
}

static void end_run(struct merger *merger)
{
    struct candidate *run = merger->run;
    qsort(run, merger->run_length, sizeof *run, by_kind_and_offset);
    for (size_t start = 0, end; start < merger->run_length; start = end) {
        for (end = start + 1; end < merger->run_length && !compare_kinds(run + start, run + end);)
            end++;
        uint32_t element_bytes = run[start].site->bytes / run[start].elements;
        uint32_t width = 1U << alignment_of(merger->decoder, merger->alignments, run[start].base);
        if (width > MOST_ELEMENTS * element_bytes)
            width = MOST_ELEMENTS * element_bytes;
        if (element_bytes > 1)
            merge_pieces(run + start, end - start, width);
    }
    merger->run_length = 0;
}

static void visit_access(struct merger *merger, const struct instruction *access)
{
    const struct site *site = access->site;
    if (site->space != PTX_SHARED && site->space != PTX_GENERIC)
        return;
    if (site->space == PTX_GENERIC || site->is_ordered || site->merged_bytes == 0) {
        end_run(merger);
        return;
    }
    struct candidate candidate = candidate_of(merger, access);
    const struct candidate *first = merger->run;
    if (merger->run_length > 0 && (first->site->kind != site->kind ||
                                   (site->kind == SITE_STORE && first->base != candidate.base)))
        end_run(merger);
    merger->run[merger->run_length++] = candidate;
}

static void visit(struct merger *merger, const struct instruction *instruction)
{
    if (instruction->form == FORM_FENCE || instruction->form >= FORM_PAUSE)
        end_run(merger);
    else if (instruction->site)
        visit_access(merger, instruction);
    for (size_t i = 0; i < MAX_OUTPUTS; i++)
        merger->versions[instruction->out[i]]++;
}

static uint32_t *count_entrances(struct decoder *decoder)
{
    const struct stretch *stretches = decoder->stretches;
    uint32_t *entrances =
        arena_allocate(&decoder->scratch, decoder->stretch_count * sizeof(uint32_t));
    for (const struct stretch *from = stretches; from < stretches + decoder->stretch_count;
         from++) {
        if (from->next)
            entrances[from->next - stretches]++;
        for (size_t i = 0; i < from->target_count; i++)
            entrances[from->targets[i] - stretches]++;
    }
    return entrances;
}

void merge_shared_accesses(struct decoder *decoder)
{
    struct arena *scratch = &decoder->scratch;
    struct merger merger = {
        .decoder = decoder,
        .alignments = find_alignments(decoder),
        .definitions = arena_allocate(scratch, decoder->register_count * sizeof(void *)),
        .versions = arena_allocate(scratch, decoder->register_count * sizeof(uint32_t)),
        .run = arena_allocate(scratch, decoder->code_count * sizeof(struct candidate))};
    find_definitions(&merger);
    const uint32_t *entrances = count_entrances(decoder);
    for (size_t i = 0; i < decoder->stretch_count; i++) {
        const struct stretch *stretch = &decoder->stretches[i];
        for (const struct instruction *at = stretch->first; at < stretch->end; at++)
            visit(&merger, at);
        if (stretch->next != stretch + 1 || entrances[i + 1] > 1)
            end_run(&merger);
    }
}
