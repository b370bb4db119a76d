/* Extracting rows. Each rank reads a block of the selection into memory and stores it, a budget's worth at a time. */
#include "concat/move/values.h"
#include "concat/steps.h"
#include "core/budget.h"
#include "core/collective.h"
#include "table/reader.h"

#include <inttypes.h>

/* Values whose size shows only when they are read come in windows of this many rows. */
static const int64_t VARIABLE_ROWS_AT_ONCE = 1 << 14;

static void check_entry(pl_job *job, const pl_job_entry *entry, const pl_dataset *dataset) {
    bool shifts = pl_action_of(entry)->changes_values;
    if (job->selection->end > entry->rows)
        pl_refuse(job, entry->seen->first_input, entry,
                  "has %" PRId64 " rows, so there is no row %" PRId64 "; --include picks the datasets that have it",
                  entry->rows, job->selection->end - 1);
    else if (dataset->rows != entry->rows && pl_spec_row_size(entry->spec) && !shifts)
        pl_refuse(job, entry->seen->first_input, entry,
                  "stops short of its dimension; pad it with `plait concat` first, or --exclude it");
    else if (job->input_count > 1 && shifts)
        pl_refuse(job, entry->seen->first_input, entry,
                  "changes when files are joined; join them with `plait concat` first, or --exclude it");
    else if (shifts)
        pl_job_warn(job, "%s still numbers the rows of %s, not those extracted", entry->path, job->inputs[0]);
}

static void shrink(pl_job *job, pl_job_entry *entry) {
    job->summary.value_bytes += (job->selection->rows - entry->rows) * pl_spec_row_size(entry->spec);
    entry->rows = job->selection->rows;
    entry->placements.count = 0;
    entry->extracted = true;
    if (entry->spec->layout == PL_CHUNKED)
        pl_choose_chunks(entry->spec, entry->rows, job->options.chunk_size, NULL);
}

plait_status pl_select_rows(pl_job *job) {
    plait_context *context = job->context;
    int64_t count = 0, size = 0;
    const char **paths = pl_arena_allocate(context, &job->arena, job->entries.count, sizeof *paths);
    const pl_dataset **datasets =
        pl_arena_allocate(context, &job->arena, job->entries.count, sizeof(const pl_dataset *));
    PL_EACH(entry, job->entries) {
        if (entry->kind == PL_DATASET && pl_holds_regions(entry->spec->type))
            pl_refuse(job, entry->seen->first_input, entry,
                      "its regions would lose their rows; --exclude leaves it out");
        if (entry->kind == PL_DATASET && entry->axis > 0)
            pl_refuse(
                job, entry->seen->first_input, entry,
                "has the joined dimension as axis %d, and rows are taken from first axes; --exclude leaves it out",
                entry->axis);
        if (pl_is_selected(job, entry) && !pl_multiply(2 * job->selection->rows, pl_spec_row_size(entry->spec), &size))
            pl_fail(context, PLAIT_ERROR_LIMIT, "%s: %s: the extracted size overflows 62 bits", job->output_path,
                    entry->path);
        if (pl_ok(context) && pl_is_selected(job, entry))
            paths[count++] = entry->path;
    }
    if (pl_table_over_catalog(&job->catalog, job->input_count, &job->table) ||
        pl_table_find(job->table, count, paths, datasets))
        return pl_status(context);
    PL_EACH(entry, job->entries)
        if (pl_is_selected(job, entry)) {
            check_entry(job, entry, *datasets++);
            shrink(job, entry);
        }
    return pl_agree(context);
}

/* The part of the selection that gives these rows of the output. */
static plait_selection *slice(pl_job *job, pl_range wanted) {
    pl_ranges ranges = {0};
    for (int64_t at = 0, row = 0; at < job->selection->count && row < wanted.end; at++) {
        pl_range range = job->selection->ranges[at], part = pl_overlap(wanted, (pl_range){row, row + pl_length(range)});
        pl_ranges_add(job->context, &ranges, (pl_range){range.start + part.start - row, range.start + part.end - row});
        row += pl_length(range);
    }
    return pl_selection_adopt(job->context, &ranges);
}

/* The same rows of some datasets, of which each rank has a block in memory. */
typedef struct window {
    pl_store_column *columns;
    pl_request *requests;
} window;

static void fill(void *state, int worker, int64_t number, const pl_box *box, void *values) {
    (void)worker;
    const window *loaded = state;
    const pl_store_column *column = &loaded->columns[number];
    pl_box block;
    pl_spec_rows_box(column->spec, column->mine, &block);
    pl_box_copy(&block, loaded->requests[number].values, box, values, (size_t)column->spec->type->size);
}

/* Collective. A column through HDF5 comes alone, and rank 0 takes all its rows. */
static void move_window(pl_job *job, pl_store_column *columns, int64_t count, pl_range rows) {
    plait_context *context = job->context;
    pl_range block = pl_own_block(context, pl_length(rows));
    if (columns[0].method == PL_THROUGH_HDF5)
        block = (pl_range){0, context->rank == 0 ? pl_length(rows) : 0};
    pl_range mine = {rows.start + block.start, rows.start + block.end};

    pl_arena arena = {0};
    window loaded = {columns, pl_arena_allocate(context, &arena, count, sizeof(pl_request))};
    for (int64_t at = 0; at < count && pl_ok(context); at++) {
        const pl_spec *spec = columns[at].spec;
        void *values = pl_arena_allocate(context, &arena, pl_length(mine), (size_t)pl_spec_row_size(spec));
        loaded.requests[at] = (pl_request){.path = columns[at].path, .type = spec->type, .values = values};
        columns[at].rows = rows;
        columns[at].mine = mine;
    }
    plait_selection *selection = slice(job, mine);
    if (!pl_agree(context) && !pl_table_read(job->table, selection, count, loaded.requests, &arena))
        pl_store(context, job->output, job->writer, columns, count, &(pl_supplier){&loaded, .fill = fill});
    plait_selection_destroy(selection);
    pl_arena_clear(&arena);
}

/* Collective. Windows start at the start of a chunk. */
static void move_in_windows(pl_job *job, pl_store_column column, int64_t budget) {
    int64_t rows = job->selection->rows, height = pl_max(budget / pl_spec_row_size(column.spec), 1);
    if (column.method == PL_THROUGH_HDF5)
        height = pl_clamp(height / job->context->size, 1, VARIABLE_ROWS_AT_ONCE);
    height = pl_round_up(height, pl_max(column.spec->chunk[0], 1));
    for (int64_t row = 0; row < rows && pl_ok(job->context); row += height)
        move_window(job, &column, 1, (pl_range){row, pl_min(row + height, rows)});
}

plait_status pl_move_selected_rows(pl_job *job) {
    plait_context *context = job->context;
    pl_store_column *batch = pl_arena_allocate(context, &job->arena, job->entries.count, sizeof *batch);
    int64_t budget = pl_budget(context, PL_FOR_EXTRACT_BATCH) * context->size, count = 0, load = 0;
    pl_range all = {0, job->selection->rows};
    pl_agree(context);
    PL_EACH(entry, job->entries) {
        int64_t size = entry->extracted ? entry->rows * pl_spec_row_size(entry->spec) : 0;
        if (!size || !pl_ok(context))
            continue;
        if (entry->method == PL_THROUGH_HDF5 || size > budget) {
            move_in_windows(job, pl_entry_column(entry), budget);
            continue;
        }
        if (load + size > budget) {
            move_window(job, batch, count, all);
            count = load = 0;
        }
        batch[count++] = pl_entry_column(entry);
        load += size;
    }
    if (count && pl_ok(context))
        move_window(job, batch, count, all);
    return pl_status(context);
}
