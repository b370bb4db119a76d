/* Keeping what the inputs have alike, and leaving out what is only some inputs' own. Datasets are compared by
 * checksums; pl_check_once later compares the values of those that are kept. */
#include "concat/cells/genes.h"

#include "concat/plan/attributes.h"
#include "concat/plan/label_keys.h"
#include "core/collective.h"
#include "dataset/blocks.h"
#include "type/values.h"

#include <libdeflate.h>
#include <string.h>

static const char REASON[] = "shared by the inputs";

/* Over the inputs, for each entry. They cancel if all checksums are equal. */
enum {
    HIGHEST,
    LOWEST_NEGATED,
    WIDTH
};

bool pl_is_child(const pl_job_entry *entry, const char *group) {
    return entry->kind != PL_ABSENT && pl_is_within(entry->path, group) &&
           pl_last_name(entry->path) == entry->path + strlen(group) + 1;
}

void pl_allow_both_kinds(pl_job *job, pl_job_entry *entry) {
    pl_entry *seen = entry->seen;
    bool has_link = seen->kind >= PL_NAMED_TYPE || seen->conflict_kind >= PL_NAMED_TYPE;
    if (pl_differs_in_kind(entry) && !has_link && !pl_rules_given(&job->rules, entry->path).given)
        seen->conflict_input = PL_NONE;
}

/* A pattern for all sparse matrices' indptr is not meant for those that are kept once. */
static bool has_given_rule(const pl_job_entry *entry) {
    return (entry->rule.given && entry->rule.action != PL_INDPTR) || entry->has_given_axis;
}

static bool holds_labels(const pl_job_entry *entry) {
    if (entry->kind != PL_DATASET)
        return entry->kind == PL_GROUP;
    return pl_label_type(&(pl_object){.spec = entry->seen->largest}, NULL) != NULL;
}

void pl_add_shared_part(pl_job *job, pl_shared_parts *parts, const pl_job_entry *entry, pl_sharing sharing) {
    if (entry->kind != PL_GROUP && entry->kind != PL_DATASET)
        return;
    if (sharing < PL_BY_GENE && !holds_labels(entry))
        sharing = PL_BY_GENE;
    (void)PL_PUSH(job->context, parts, (pl_shared_part){entry->path, sharing});
}

void pl_add_shared_children(pl_job *job, pl_shared_parts *parts, const char *group, pl_sharing sharing) {
    PL_EACH(entry, job->entries)
        if (pl_is_child(entry, group))
            pl_add_shared_part(job, parts, entry, sharing);
}

static void keep_first_attributes(pl_job_entry *entry, int64_t input) {
    for (int64_t at = entry->attributes.count - 1; at >= 0; at--) {
        pl_merged_attribute *merged = &entry->attributes.items[at];
        if (merged->input != input && merged->input != PL_NONE)
            pl_entry_drop_attribute(entry, merged);
        else if (merged->rule != PL_SUM)
            merged->rule = PL_KEEP_FIRST;
    }
}

static void keep_dataset_as_in(pl_job_entry *entry, int64_t input) {
    pl_entry *seen = entry->seen;
    const pl_placement *own = pl_entry_placement(entry, input);
    if (own)
        entry->placements.items[0] = *own;
    entry->placements.count = own != NULL;
    seen->variants.count = seen->variants.count && seen->variants.items[0].input == input;
    if (seen->variants.count)
        seen->largest = seen->variants.items[0].spec;
    entry->rule = (pl_rule){.action = PL_ONCE, .reason = REASON};
}

void pl_keep_as_in(pl_job *job, pl_job_entry *entry, int64_t input) {
    PL_EACH(below, job->entries) {
        if (below->kind == PL_ABSENT || !pl_is_within(below->path, entry->path))
            continue;
        if (below->seen->first_input != input) {
            pl_leave_out(job, below, true);
            continue;
        }
        keep_first_attributes(below, input);
        if (below->kind == PL_DATASET)
            keep_dataset_as_in(below, input);
    }
}

typedef struct comparison {
    pl_job *job;
    const pl_genes *genes;
    pl_shared_parts *parts;
    int64_t *part_of; /* for each entry, its place in `parts` plus one; else 0 */
    int64_t *sums;
    bool *differs; /* for each part */
} comparison;

static void find_parts(const comparison *all) {
    const pl_job *job = all->job;
    memset(all->part_of, 0, (size_t)job->entries.count * sizeof *all->part_of);
    PL_EACH(part, *all->parts)
        all->part_of[pl_job_find(job, part->path) - job->entries.items] = part - all->parts->items + 1;
    for (int64_t at = 0; at < job->entries.count; at++) {
        const pl_job_entry *entry = &job->entries.items[at];
        if (entry->kind != PL_ABSENT && !all->part_of[at] && entry->parent != PL_NONE)
            all->part_of[at] = all->part_of[entry->parent];
    }
}

static void forget_parts_with_rules(const comparison *all) {
    const pl_job *job = all->job;
    find_parts(all);
    for (int64_t at = 0; at < job->entries.count; at++)
        if (all->part_of[at] && has_given_rule(&job->entries.items[at]))
            all->parts->items[all->part_of[at] - 1].path = NULL;
    int64_t kept = 0;
    PL_EACH(part, *all->parts)
        if (part->path)
            all->parts->items[kept++] = *part;
    all->parts->count = kept;
    find_parts(all);
}

/* Without names to match them by, columns are compared whole. */
static void compare_columns_whole(const pl_shared_parts *parts) {
    PL_EACH(part, *parts)
        if (part->sharing < PL_BY_GENE)
            part->sharing = part->sharing == PL_GENE_COLUMN ? PL_SHARED : PL_FIRST_INPUTS;
}

/* The part that an entry is in, if that is compared here and may still be kept; else NULL. */
static const pl_shared_part *compared_part(const comparison *all, int64_t entry) {
    int64_t at = all->part_of[entry] - 1;
    if (at < 0 || all->differs[at])
        return NULL;
    const pl_shared_part *part = &all->parts->items[at];
    return part->sharing >= PL_BY_GENE && part->sharing != PL_FIRST_INPUTS ? part : NULL;
}

static bool is_bookkeeping(const char *attribute) {
    return !strcmp(attribute, "encoding-version") || !strcmp(attribute, "last_modified");
}

static int64_t count_voters(const comparison *all) {
    return all->genes->names.list_count ? all->genes->names.list_count : all->job->input_count;
}

static bool differs_at_sight(const comparison *all, const pl_job_entry *entry, pl_sharing sharing) {
    const pl_entry *seen = entry->seen;
    bool differs = pl_differs_in_kind(entry) || (sharing == PL_BY_GENE && !all->genes->are_alike) ||
                   (sharing != PL_SHARED_IF_THERE && seen->input_count < count_voters(all)) ||
                   (entry->kind == PL_DATASET && pl_type_holds(seen->largest->type, PL_UNSUPPORTED));
    PL_EACH(merged, entry->attributes)
        differs |= merged->differs_in != PL_NONE && !is_bookkeeping(merged->value.name);
    return differs;
}

static uint32_t checksum_of(pl_job *job, pl_h5_file *file, const pl_object *dataset, const char *path) {
    const pl_spec *spec = dataset->spec;
    char text[PL_TYPE_TEXT_SIZE];
    const char *type = pl_type_describe(spec->type, text);
    uint32_t checksum = libdeflate_crc32(0, type, strlen(type));
    checksum = libdeflate_crc32(checksum, &dataset->rows, sizeof dataset->rows);
    checksum = libdeflate_crc32(checksum, spec->shape, (size_t)spec->rank * sizeof *spec->shape);
    /* Blocks of no chunks come in the order of the values, however those are stored. */
    pl_spec unchunked = *spec;
    unchunked.layout = PL_CONTIGUOUS;
    memset(unchunked.chunk, 0, sizeof unchunked.chunk);
    pl_box whole;
    pl_blocks blocks;
    if (!dataset->rows || !pl_spec_row_size(spec))
        return checksum;
    pl_spec_box(spec, dataset->rows, &whole);
    pl_blocks_start(job->context, &unchunked, spec->type, &whole, &blocks);
    while (pl_blocks_next(&blocks)) {
        int64_t count = pl_box_volume(&blocks.box);
        void *values = pl_arena_allocate(job->context, &blocks.arena, count, (size_t)spec->type->size);
        if (values && !pl_h5_read(file, path, &blocks.box, &blocks.arena, values))
            checksum = pl_values_checksum(checksum, spec->type, count, values);
    }
    return checksum;
}

static void sum_input(const comparison *all, int64_t input) {
    pl_job *job = all->job;
    for (int64_t at = 0; at < job->entries.count && pl_ok(job->context); at++) {
        const pl_job_entry *entry = &job->entries.items[at];
        int64_t *sums = all->sums + WIDTH * at;
        bool is_open = sums[HIGHEST] + sums[LOWEST_NEGATED] <= 0;
        if (entry->kind != PL_DATASET || entry->seen->input_count < 2 || !is_open || !compared_part(all, at))
            continue;
        pl_h5_file *file = pl_open_input(&job->open_files, input);
        pl_object dataset;
        if (!file || pl_h5_find(file, entry->path, &dataset) || dataset.kind != PL_DATASET)
            continue;
        int64_t checksum = checksum_of(job, file, &dataset, entry->path);
        sums[HIGHEST] = pl_max(sums[HIGHEST], checksum);
        sums[LOWEST_NEGATED] = pl_max(sums[LOWEST_NEGATED], -checksum);
    }
}

/* Collective. */
static plait_status compare(const comparison *all) {
    pl_job *job = all->job;
    for (int64_t at = 0; at < job->entries.count; at++) {
        const pl_shared_part *part = compared_part(all, at);
        if (part && differs_at_sight(all, &job->entries.items[at], part->sharing))
            all->differs[all->part_of[at] - 1] = true;
        all->sums[WIDTH * at + LOWEST_NEGATED] = -(int64_t)UINT32_MAX;
    }
    PL_EACH(share, job->shares)
        if (share->start <= 0)
            sum_input(all, share->input);
    if (pl_agree(job->context) || pl_allreduce(job->context, all->sums, WIDTH * job->entries.count, MPI_MAX))
        return pl_status(job->context);
    for (int64_t at = 0; at < job->entries.count; at++)
        if (all->sums[WIDTH * at + HIGHEST] + all->sums[WIDTH * at + LOWEST_NEGATED] > 0)
            all->differs[all->part_of[at] - 1] = true;
    return PLAIT_OK;
}

/* What only the output has may be its user's own work, and exist nowhere else. */
void pl_leave_out_part(pl_job *job, pl_job_entry *entry, pl_names *left_out) {
    bool is_only_old = pl_is_appended_to(job, entry->seen->first_input) && entry->seen->input_count == 1;
    bool may_drop = job->options.missing == PLAIT_MISSING_DROP || job->options.missing == PLAIT_MISSING_FILL;
    if (is_only_old && !may_drop && !pl_differs_in_kind(entry))
        pl_refuse(job, entry->seen->first_input, entry,
                  "is in no new input, so the append would remove it; --exclude keeps it as it is, and --missing drop "
                  "removes it");
    pl_names_add(left_out, entry->path);
    pl_leave_out(job, entry, true);
}

static void apply(const comparison *all, pl_names *left_out) {
    pl_job *job = all->job;
    for (int64_t at = 0; at < job->entries.count; at++) {
        pl_job_entry *entry = &job->entries.items[at];
        if (!compared_part(all, at) || entry->kind == PL_ABSENT)
            continue;
        keep_first_attributes(entry, entry->seen->first_input);
        if (entry->kind == PL_DATASET)
            entry->rule = (pl_rule){.action = PL_ONCE, .reason = REASON};
    }
    PL_EACH(part, *all->parts) {
        pl_job_entry *entry = pl_job_find(job, part->path);
        if (!entry)
            continue;
        if (part->sharing == PL_FIRST_INPUTS) {
            pl_keep_as_in(job, entry, entry->seen->first_input);
        } else if (all->differs[part - all->parts->items]) {
            pl_leave_out_part(job, entry, left_out);
        }
    }
}

plait_status pl_keep_shared_parts(pl_job *job, const pl_genes *genes, pl_shared_parts *parts) {
    plait_context *context = job->context;
    pl_names left_out = {0};
    comparison all = {job, genes, parts, .differs = pl_allocate_zeroed(context, parts->count, sizeof(bool))};
    if (!genes->names.list_count)
        compare_columns_whole(parts);
    all.part_of = pl_entry_vector(job, 1 + WIDTH);
    if (all.part_of && all.differs) {
        all.sums = all.part_of + job->entries.count;
        forget_parts_with_rules(&all);
        if (!compare(&all)) {
            apply(&all, &left_out);
            pl_keep_gene_columns(job, genes, parts, &left_out);
        }
    }
    if (left_out.length && pl_ok(context))
        pl_job_note(job, "left out, as the inputs do not all have them alike: %s", pl_names_text(&left_out));
    free(all.part_of);
    free(all.differs);
    free(parts->items);
    *parts = (pl_shared_parts){0};
    return pl_agree(context);
}
