/* Sources that are in memory, in a spool, or nowhere. */
#include "concat/plan/computed.h"

#include "concat/plan/cut.h"

#include <string.h>

/* The inputs' spec, as far as it suits the new values. */
static pl_spec spec_of_values(const pl_spec *like, const pl_type *type, int rank, const int64_t *shape) {
    pl_spec spec = {.space = rank ? PL_SPACE_SIMPLE : PL_SPACE_SCALAR, .rank = rank};
    if (like->rank == rank && like->space == spec.space)
        spec = *like;
    if (!spec.type || !pl_type_equal(spec.type, type))
        spec.fill = spec.unused_fill = spec.type_path = NULL;
    spec.type = type;
    for (int axis = 1; axis < rank; axis++)
        spec.shape[axis] = shape[axis];
    return spec;
}

void pl_set_values(pl_job *job, pl_job_entry *entry, const char *reason, const pl_type *type, int rank,
                   const int64_t *shape, const void *values) {
    pl_entry *seen = entry->seen;
    pl_spec spec = spec_of_values(seen->largest, type, rank, shape);
    const pl_spec *kept = pl_h5_keep_spec(job->open_files.reader, &spec);
    pl_spec *own = kept ? pl_arena_copy(job->context, &job->arena, kept, sizeof *kept) : NULL;
    if (!own)
        return;
    entry->rule = (pl_rule){.action = PL_COMPUTE, .reason = reason, .given = entry->rule.given};
    entry->spec = own;
    entry->axis = 0;
    entry->rows = rank ? shape[0] : 1;
    entry->rewrites = true;
    entry->placements.count = 0;
    seen->largest = kept;
    seen->largest_size = entry->rows * pl_spec_row_size(kept);
    seen->variants.count = 0;
    pl_source source = pl_source_in_memory(kept, entry->path, job->input_count - 1, entry->rows, values);
    if (job->context->rank == 0)
        (void)PL_PUSH(job->context, &entry->placements, (pl_placement){source, .taken = {0, entry->rows}});
}

static int64_t first_slab_after(const pl_placements *slabs, int64_t input) {
    return PL_SEARCH(at, 0, slabs->count, slabs->items[at].source.input > input);
}

void pl_remove_slabs(pl_job_entry *entry, int64_t input) {
    pl_placements *slabs = &entry->placements;
    int64_t start = first_slab_after(slabs, input - 1), end = first_slab_after(slabs, input);
    if (start == end)
        return;
    memmove(slabs->items + start, slabs->items + end, (size_t)(slabs->count - end) * sizeof *slabs->items);
    slabs->count -= end - start;
}

void pl_add_slab(pl_job *job, pl_job_entry *entry, pl_placement slab) {
    pl_placements *slabs = &entry->placements;
    int64_t at = first_slab_after(slabs, slab.source.input);
    if (!PL_PUSH(job->context, slabs, slab))
        return;
    memmove(slabs->items + at + 1, slabs->items + at, (size_t)(slabs->count - 1 - at) * sizeof slab);
    slabs->items[at] = slab;
}

/* These two are for a slab of this length along the joined axis. */
static pl_spec slab_spec(const pl_job_entry *entry, int64_t length) {
    pl_spec spec = {.type = entry->spec->type, .rank = entry->spec->rank};
    memcpy(spec.shape, entry->spec->shape, sizeof spec.shape);
    if (entry->axis > 0)
        spec.shape[entry->axis] = length;
    return spec;
}

static int64_t slab_rows(const pl_job_entry *entry, int64_t length) {
    return entry->axis > 0 ? entry->rows : length;
}

void pl_add_constant_slab(pl_job *job, pl_job_entry *entry, int64_t input, int64_t length, const void *value) {
    pl_spec spec = slab_spec(entry, length);
    spec.fill = value;
    const pl_spec *kept = pl_h5_keep_spec(job->open_files.reader, &spec);
    if (!kept)
        return;
    pl_placement slab = {.source = pl_unwritten_source(kept, entry->path, input)};
    slab.source.rows = slab_rows(entry, length);
    pl_cut_slab(job, &slab, entry->axis);
    pl_add_slab(job, entry, slab);
}

pl_placement pl_spool_slab(pl_job *job, const pl_job_entry *entry, int64_t input, int64_t rows, const void *values) {
    pl_source source = {.spec = entry->spec,
                        .path = entry->path,
                        .input = input,
                        .file = -1,
                        .rows = rows,
                        .spool = job->computed,
                        .access = PL_BY_SPOOL};
#pragma omp critical
    {
        source.address = pl_spool_size(job->computed);
        pl_spool_append(job->computed, values, rows * pl_spec_row_size(entry->spec));
    }
    return (pl_placement){source, .taken = {0, rows}};
}

void pl_add_spooled_slab(pl_job *job, pl_job_entry *entry, int64_t input, int64_t length, const void *values) {
    pl_spec spec = slab_spec(entry, length);
    pl_placement slab = pl_spool_slab(job, &(pl_job_entry){.path = entry->path, .spec = &spec}, input,
                                      slab_rows(entry, length), values);
    slab.source.spec = pl_h5_keep_spec(job->open_files.reader, &spec);
    slab.axis = entry->axis;
    slab.taken.end = length;
    if (slab.source.spec)
        pl_add_slab(job, entry, slab);
}

void pl_add_change(pl_job *job, pl_placement *placement, pl_change change) {
    pl_change **link = &placement->changes;
    while (*link)
        link = &(*link)->next;
    change.next = NULL;
    *link = pl_arena_copy(job->context, &job->arena, &change, sizeof change);
}
