/* Listing each group's columns, and comparing their lengths input by input. */
#include "concat/plan/siblings.h"

#include "concat/conventions/conventions.h"
#include "concat/plan/shifts.h"
#include "core/collective.h"
#include "table/selection.h"

/* What some input has shown of two columns. */
enum {
    ROWS_DIFFER = 1,
    FITS_SIBLINGS_END = 2,
    MISSES_SIBLINGS_END = 4,
    SIBLING_FITS_END = 8,
    SIBLING_MISSES_END = 16,
    ROWS_AGREE = 32
};

bool pl_is_table_column(const pl_job_entry *entry) {
    return entry->kind == PL_DATASET && entry->seen->largest_size && pl_action_of(entry)->is_column;
}

bool pl_holds_ends(const pl_job_entry *entry) {
    return pl_action_of(entry)->needs == PL_NEEDS_INTEGER_COLUMN;
}

int64_t pl_column_rows(const pl_job_entry *column, int64_t input) {
    const pl_placement *slab = pl_entry_placement(column, input);
    return slab && slab->source.rows ? pl_max(pl_slab_length(slab) - pl_action_of(column)->leading_rows, 0) : 0;
}

int64_t pl_last_end(pl_job *job, const pl_job_entry *column, int64_t input) {
    const pl_placement *slab = pl_entry_placement(column, input);
    return pl_column_rows(column, input) ? pl_stored_integer(job, slab, NULL, pl_slab_length(slab) - 1) : 0;
}

static void add_column(pl_job *job, pl_siblings *group, const pl_job_entry *column) {
    (void)PL_PUSH(job->context, &group->columns, column - job->entries.items);
    PL_EACH(slab, column->placements)
        if (slab->source.rows && pl_slab_length(slab) > pl_action_of(column)->leading_rows)
            pl_ranges_add(job->context, &group->inputs, (pl_range){slab->source.input, slab->source.input + 1});
}

pl_siblings *pl_list_siblings(pl_job *job) {
    pl_siblings *groups = pl_allocate_zeroed(job->context, job->entries.count, sizeof *groups);
    if (!groups)
        return NULL;
    PL_EACH(entry, job->entries)
        if (pl_is_table_column(entry))
            add_column(job, &groups[entry->parent], entry);
    for (int64_t at = 0; at < job->entries.count; at++) {
        pl_ranges_normalise(job->context, &groups[at].inputs);
        groups[at].table = at;
    }
    return groups;
}

void pl_free_siblings(pl_siblings *groups, int64_t count) {
    for (int64_t at = 0; groups && at < count; at++) {
        free(groups[at].columns.items);
        free(groups[at].inputs.items);
    }
    free(groups);
}

const pl_job_entry *pl_sibling_with_rows(const pl_job *job, const pl_siblings *group, int64_t input) {
    PL_EACH(number, group->columns)
        if (pl_column_rows(&job->entries.items[*number], input))
            return &job->entries.items[*number];
    return NULL;
}

/* ROWS_AGREE for an input in which a column of the subgroup is as long as the group's first. */
static int64_t compare_lengths(const pl_job *job, const pl_siblings *group, const pl_siblings *subgroup) {
    int64_t seen = 0;
    PL_EACH(inputs, subgroup->inputs)
        for (int64_t input = inputs->start; input < inputs->end; input++) {
            const pl_job_entry *first = pl_sibling_with_rows(job, group, input);
            bool agrees = false;
            if (!first)
                continue;
            PL_EACH(number, subgroup->columns)
                agrees |= pl_column_rows(&job->entries.items[*number], input) == pl_column_rows(first, input);
            seen |= agrees ? ROWS_AGREE : ROWS_DIFFER;
        }
    return seen;
}

static void adopt(pl_job *job, pl_siblings *table, pl_siblings *subgroup) {
    PL_EACH(number, subgroup->columns)
        add_column(job, table, &job->entries.items[*number]);
    subgroup->columns.count = 0;
    subgroup->table = table->table;
}

void pl_adopt_subgroups(pl_job *job, pl_siblings *groups) {
    const pl_job_entry *entries = job->entries.items;
    int64_t count = job->entries.count, *seen = pl_allocate_zeroed(job->context, count, sizeof *seen);
    for (int64_t at = 0; seen && groups && at < count; at++)
        if (entries[at].parent != PL_NONE && !job->is_netcdf && !pl_claimed_by(job, &entries[at]))
            seen[at] = compare_lengths(job, &groups[entries[at].parent], &groups[at]);
    bool is_known = !pl_agree(job->context) && !pl_allreduce(job->context, seen, count, MPI_BOR) && seen && groups;
    for (int64_t at = 0; is_known && at < count; at++) {
        int64_t table = at;
        while (seen[table] == ROWS_AGREE)
            table = entries[table].parent;
        if (table != at)
            adopt(job, &groups[table], &groups[at]);
    }
    for (int64_t at = 0; is_known && at < count; at++)
        pl_ranges_normalise(job->context, &groups[at].inputs);
    free(seen);
}

static void observe(pl_job *job, const pl_siblings *group, const pl_job_entry *column, int64_t input, int64_t *seen) {
    int64_t rows = pl_column_rows(column, input);
    int64_t end = pl_holds_ends(column) ? pl_last_end(job, column, input) : 0;
    for (int64_t at = 0; rows && at < group->columns.count; at++) {
        const pl_job_entry *sibling = &job->entries.items[group->columns.items[at]];
        int64_t siblings_rows = sibling == column ? 0 : pl_column_rows(sibling, input);
        if (!siblings_rows)
            continue;
        if (siblings_rows != rows)
            seen[at] |= ROWS_DIFFER;
        if (pl_holds_ends(sibling))
            seen[at] |= pl_last_end(job, sibling, input) == rows ? FITS_SIBLINGS_END : MISSES_SIBLINGS_END;
        if (pl_holds_ends(column))
            seen[at] |= siblings_rows == end ? SIBLING_FITS_END : SIBLING_MISSES_END;
    }
}

static pl_relation relation_of(int64_t seen) {
    return (pl_relation){.is_in_step = !(seen & ROWS_DIFFER),
                         .is_content = seen & FITS_SIBLINGS_END && !(seen & MISSES_SIBLINGS_END),
                         .has_content = seen & SIBLING_FITS_END && !(seen & SIBLING_MISSES_END)};
}

pl_relation *pl_relate_column(pl_job *job, const pl_siblings *group, const pl_job_entry *column) {
    plait_context *context = job->context;
    int64_t count = group->columns.count, *seen = pl_allocate_zeroed(context, count, sizeof *seen);
    pl_relation *relations = pl_allocate(context, count, sizeof *relations);
    PL_EACH(slab, column->placements)
        if (seen && pl_ok(context) && pl_has_start_of(job, slab->source.input))
            observe(job, group, column, slab->source.input, seen);
    bool is_known = !pl_agree(context) && !pl_allreduce(context, seen, count, MPI_BOR) && seen && relations;
    for (int64_t at = 0; is_known && at < count; at++)
        relations[at] = relation_of(seen[at]);
    free(seen);
    if (is_known)
        return relations;
    free(relations);
    return NULL;
}
