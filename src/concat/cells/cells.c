/* Counting the cells, and finding the way among their matrices. */
#include "concat/cells/cells.h"

#include "concat/plan/computed.h"
#include "core/collective.h"
#include "dataset/blocks.h"

#include <string.h>

bool pl_joins_cells(const pl_job *job, const char *path) {
    bool keeps_any = false, joins_any = false;
    PL_EACH(entry, job->entries) {
        if (entry->kind != PL_DATASET || !pl_is_within(entry->path, path))
            continue;
        bool is_kept_once = entry->rule.given && entry->rule.action == PL_ONCE;
        keeps_any |= is_kept_once;
        joins_any |= !is_kept_once;
    }
    return (joins_any || !keeps_any) && !job->options.new_dimension && !job->tiling;
}

pl_cells *pl_add_cells(pl_job *job, const char *format, const char *path,
                       int64_t (*count_cells)(pl_job *job, int64_t input, const char *path)) {
    plait_context *context = job->context;
    pl_cells *cells = pl_arena_allocate(context, &job->arena, 1, sizeof *cells);
    pl_range *places = pl_arena_allocate(context, &job->arena, job->shares.count, sizeof *places);
    int64_t before = 0, total = 0;
    for (int64_t at = 0; places && at < job->shares.count && pl_ok(context); at++) {
        int64_t input = job->shares.items[at].input, count = count_cells(job, input, path);
        if (count > INT64_MAX / 2 / job->input_count)
            pl_fail(context, PLAIT_ERROR_LIMIT, "%s: %s: has too many cells to count", job->inputs[input], path);
        places[at] = (pl_range){before, before + count};
        before += pl_has_end_of(job, input) ? count : 0;
    }
    if (pl_agree(context) || pl_prefix_sum_total(context, &before, &total, 1) || !cells || !places)
        return NULL;
    for (int64_t at = 0; at < job->shares.count; at++)
        places[at] = (pl_range){before + places[at].start, before + places[at].end};
    *cells = (pl_cells){job->cells, format, total, .places = places};
    job->cells = cells;
    return cells;
}

const pl_cells *pl_cells_in(const pl_job *job, const char *format) {
    const pl_cells *cells = job->cells;
    while (cells && strcmp(cells->format, format) != 0)
        cells = cells->next;
    return cells;
}

void pl_add_matrix(pl_job *job, pl_cells *cells, const pl_job_entry *entry, pl_cell_matrix matrix) {
    if (!entry || (entry->kind != PL_GROUP && entry->kind != PL_DATASET))
        return;
    pl_cell_matrix **link = &cells->matrices;
    while (*link)
        link = &(*link)->next;
    matrix.path = entry->path;
    matrix.inputs = pl_arena_allocate(job->context, &job->arena, job->shares.count, sizeof *matrix.inputs);
    *link = matrix.inputs ? pl_arena_copy(job->context, &job->arena, &matrix, sizeof matrix) : NULL;
}

pl_job_entry *pl_matrix_entry(pl_job *job, const pl_cell_matrix *matrix, pl_matrix_part part) {
    const char *path = part == PL_DATA ? matrix->path : NULL;
    if (matrix->is_sparse)
        path = pl_child_path(job->context, &job->arena, matrix->path, PL_MATRIX_PART_NAMES[part], "");
    pl_job_entry *entry = path ? pl_job_find(job, path) : NULL;
    return entry && entry->kind == PL_DATASET ? entry : NULL;
}

pl_column_map pl_map_columns(const pl_job *job, const pl_cells *cells, const pl_cell_matrix *matrix, int64_t input) {
    pl_column_map map = {.matrix = matrix};
    if (matrix->columns == PL_COLUMNS_ARE_GENES)
        map.genes = pl_labels_in(job, &matrix->genes->names, input);
    else if (matrix->columns == PL_COLUMNS_ARE_CELLS)
        map.shift = pl_cells_of(job, cells, input).start;
    return map;
}

void pl_give_type(pl_job *job, pl_job_entry *entry, const pl_type *type) {
    entry->type = type;
    if (type && !pl_type_covers(job->context, type, entry->seen->largest->type))
        entry->fill_like = pl_h5_keep_spec(job->open_files.reader, &(pl_spec){.type = type});
}

void pl_check_exact_as_float(pl_job *job, int64_t input, const char *path) {
    const pl_type *exact = pl_type_native(PLAIT_TYPE_LONG_DOUBLE);
    pl_object found;
    if (!pl_has_start_of(job, input) || pl_find_in_input(job, input, path, &found) || found.kind != PL_DATASET ||
        found.spec->type->kind != PL_INTEGER || found.spec->type->size < 8)
        return;
    pl_source source = pl_source_of(&found, found.path, input);
    pl_blocks blocks;
    pl_blocks_start_whole(job->context, &source, exact, &blocks);
    while (pl_blocks_next(&blocks)) {
        int64_t count = pl_box_volume(&blocks.box);
        long double *values = pl_arena_allocate(job->context, &blocks.arena, count, sizeof *values);
        if (values)
            pl_read_box(job->box_reader, 0, &source, &blocks.box, exact, NULL, values);
        for (int64_t at = 0; values && at < count && pl_ok(job->context); at++)
            if ((double)values[at] != values[at])
                pl_refuse(job, input, &(pl_job_entry){.path = found.path},
                          "must become float64 to take the other inputs' floats or gaps, which would round its %.0Lf",
                          values[at]);
    }
}

void pl_renumber_cells(pl_job *job, const pl_cells *cells, pl_job_entry *entry) {
    entry->rule.target = pl_parent_path(job->context, &job->arena, entry->path);
    PL_EACH(slab, entry->placements) {
        pl_range place = pl_cells_of(job, cells, slab->source.input);
        pl_transform shift = {PL_SHIFT_ROW_NUMBERS, place.start, pl_length(place) - 1};
        if (place.start && pl_source_is_in_file(&slab->source))
            pl_add_change(job, slab, (pl_change){.kind = PL_TRANSFORM, .transform = shift});
    }
}
