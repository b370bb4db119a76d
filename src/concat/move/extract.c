/* Extracting rows. Each rank reads a block of the selection into memory and stores it, a budget's worth at a time. */
#include "concat/conventions/conventions.h"
#include "concat/move/selected.h"
#include "concat/steps.h"
#include "core/budget.h"
#include "core/collective.h"
#include "table/reader.h"
#include "type/heap.h"

/* Values whose size shows only when they are read come at most so many rows at a time, and at first only a few. */
static const int64_t MOST_UNKNOWN_ROWS = 4096, FIRST_UNKNOWN_ROWS = 16;
/* But each read decodes its chunks of descriptors anew, so a tall one is cut into no more parts than this. */
static const int64_t MOST_READS_OF_CHUNK = 16;

static void refuse_change(pl_job *job, const pl_job_entry *entry) {
    pl_refuse(job, entry->seen->first_input, entry,
              "changes when files are joined; join them with `plait concat` first, or --exclude it");
}

static void check_axis_and_type(pl_job *job, const pl_job_entry *entry) {
    if (pl_holds_regions(entry->spec->type))
        pl_refuse(job, entry->seen->first_input, entry, "its regions would lose their rows; --exclude leaves it out");
    if (entry->axis > 0)
        pl_refuse(job, entry->seen->first_input, entry,
                  "has the joined dimension as axis %d, and rows are taken from first axes; --exclude leaves it out",
                  entry->axis);
}

static void check_shifts(pl_job *job, const pl_job_entry *entry) {
    if (!pl_action_of(entry)->changes_values)
        return;
    if (job->input_count > 1)
        refuse_change(job, entry);
    else if (!pl_action_of(entry)->is_label)
        pl_job_warn(job, "%s still numbers the rows of %s, not those extracted", entry->path, job->inputs[0]);
}

/* Whether the table reader, which gives the inputs' values as they are stored, would get this rank's rows wrong. */
static bool needs_placements(const pl_job_entry *entry) {
    if (entry->type && pl_type_is_flat(entry->type))
        return true;
    PL_EACH(placement, entry->placements)
        if (placement->changes || !pl_source_is_in_file(&placement->source))
            return true;
    return false;
}

/* Collective. */
static plait_status gather_changed_datasets(pl_job *job) {
    plait_context *context = job->context;
    int64_t count = job->entries.count, *is_changed = pl_entry_vector(job, 1);
    if (!is_changed)
        return pl_status(context);
    for (int64_t at = 0; at < count; at++)
        is_changed[at] = pl_is_selected(job, &job->entries.items[at]) && needs_placements(&job->entries.items[at]);
    plait_status status = pl_allreduce(context, is_changed, count, MPI_MAX);
    for (int64_t at = 0; at < count && !status; at++) {
        if (!is_changed[at])
            continue;
        if (!pl_type_is_flat(job->entries.items[at].spec->type))
            refuse_change(job, &job->entries.items[at]);
        status = pl_gather_dataset(job, &job->entries.items[at]);
    }
    free(is_changed);
    return status;
}

static void leave_to_table(pl_job *job, pl_job_entry *entry, const pl_dataset *dataset) {
    if (dataset->rows != entry->rows && pl_spec_row_size(entry->spec) && !pl_action_of(entry)->changes_values)
        pl_refuse(job, entry->seen->first_input, entry,
                  "stops short of its dimension; pad it with `plait concat` first, or --exclude it");
    pl_shrink_to_selection(job, entry);
    entry->extracted = true;
}

/* Collective. */
static plait_status find_stored_datasets(pl_job *job) {
    plait_context *context = job->context;
    int64_t count = 0;
    const char **paths = pl_arena_allocate(context, &job->arena, job->entries.count, sizeof *paths);
    const pl_dataset **datasets =
        pl_arena_allocate(context, &job->arena, job->entries.count, sizeof(const pl_dataset *));
    PL_EACH(entry, job->entries)
        if (pl_ok(context) && pl_is_selected(job, entry))
            paths[count++] = entry->path;
    if (pl_table_over_catalog(&job->catalog, job->input_count, &job->table) ||
        pl_table_find(job->table, count, paths, datasets))
        return pl_status(context);
    PL_EACH(entry, job->entries)
        if (pl_is_selected(job, entry))
            leave_to_table(job, entry, *datasets++);
    return pl_agree(context);
}

plait_status pl_select_rows(pl_job *job) {
    PL_EACH(entry, job->entries)
        if (entry->kind == PL_DATASET)
            check_axis_and_type(job, entry);
    if (pl_conventions_select_rows(job))
        return pl_status(job->context);
    PL_EACH(entry, job->entries) {
        if (pl_is_selected(job, entry))
            pl_check_selected_rows(job, entry);
        if (pl_is_selected(job, entry) && pl_ok(job->context))
            check_shifts(job, entry);
    }
    return gather_changed_datasets(job) ? pl_status(job->context) : find_stored_datasets(job);
}

/* The same rows of some datasets, of which each rank has a block in memory. */
typedef struct window {
    pl_store_column *columns;
    pl_request *requests;
} window;

static void fill(void *state, int worker, int64_t number, const pl_box *box, pl_value_room *room, void *values) {
    (void)worker, (void)room;
    const window *loaded = state;
    const pl_store_column *column = &loaded->columns[number];
    pl_box block;
    pl_spec_rows_box(column->spec, column->mine, &block);
    pl_box_copy(&block, loaded->requests[number].values, box, values, (size_t)column->spec->type->size);
}

/* Whether its rows go into the heap as they are read, so that a window holds only their descriptors. The store must see
 * the values themselves to pad them with a fill value. */
static bool keeps_descriptors(const pl_store_column *column) {
    return column->method != PL_THROUGH_HDF5 && !pl_type_is_flat(column->spec->type) && !column->spec->fill;
}

static const void *supply(void *state, int worker, const pl_heap_task *task, int64_t *count, pl_value_room *room) {
    (void)worker, (void)count, (void)room;
    return (const char *)state + task->done * task->type->size;
}

/* Collective; agrees first. The last rows' size tells how many to read next. */
static void read_descriptors(pl_job *job, const pl_job_entry *entry, pl_range mine, unsigned char *stored) {
    plait_context *context = job->context;
    const pl_type *type = entry->spec->type;
    int64_t across = pl_spec_row_elements(entry->spec), budget = pl_budget(context, PL_FOR_EXTRACT_BATCH) / 4;
    int64_t most = pl_max(MOST_UNKNOWN_ROWS, entry->seen->largest->chunk[0] / MOST_READS_OF_CHUNK);
    pl_heap_writer heap = {context, job->output, .h5 = job->writer};
    for (int64_t height = FIRST_UNKNOWN_ROWS, left = pl_length(mine); !pl_agree_max(context, &left) && left;) {
        pl_range rows = {mine.start, pl_min(mine.start + height, mine.end)};
        pl_heap_task task = {type, pl_length(rows) * across, .stored = stored};
        pl_arena arena = {0};
        pl_request request = {.path = entry->path, .type = type};
        request.values = pl_arena_allocate(context, &arena, task.count, (size_t)type->size);
        plait_selection *selection = pl_selected_rows(job, entry, rows);
        heap.tasks.count = 0;
        (void)PL_PUSH(context, &heap.tasks, task);
        if (!pl_agree(context) && !pl_table_read(job->table, selection, 1, &request, &arena))
            pl_heap_write(&heap, supply, request.values);
        height = pl_clamp(budget * height / (arena.total + 1), 1, pl_min(8 * height, most));
        stored += task.count * pl_type_stored_size(type);
        mine.start = rows.end;
        left = pl_length(mine);
        plait_selection_destroy(selection);
        pl_arena_clear(&arena);
    }
    pl_heap_writer_clear(&heap);
}

/* Collective. */
static void move_descriptors(pl_job *job, const pl_job_entry *entry, pl_range rows) {
    plait_context *context = job->context;
    pl_range block = pl_own_block(context, pl_length(rows));
    pl_store_column column = pl_entry_column(entry);
    column.rows = rows;
    column.mine = (pl_range){rows.start + block.start, rows.start + block.end};
    pl_arena arena = {0};
    pl_request request = {0};
    column.spec = pl_stored_spec(context, &arena, entry->spec);
    if (column.spec)
        request.values = pl_arena_allocate(context, &arena, pl_length(block), (size_t)pl_spec_row_size(column.spec));
    read_descriptors(job, entry, column.mine, request.values);
    if (pl_ok(context))
        pl_store(context, job->output, job->writer, &column, 1,
                 &(pl_supplier){&(window){&column, &request}, .fill = fill});
    pl_arena_clear(&arena);
}

/* Collective. The columns get the same rows as `like`. One through HDF5 comes alone, and rank 0 takes all of them. */
static void move_window(pl_job *job, const pl_job_entry *like, pl_store_column *columns, int64_t count, pl_range rows) {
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
    plait_selection *selection = pl_selected_rows(job, like, mine);
    if (!pl_agree(context) && !pl_table_read(job->table, selection, count, loaded.requests, &arena))
        pl_store(context, job->output, job->writer, columns, count, &(pl_supplier){&loaded, .fill = fill});
    plait_selection_destroy(selection);
    pl_arena_clear(&arena);
}

/* Collective. Windows start at the start of a chunk. */
static void move_in_windows(pl_job *job, const pl_job_entry *entry, int64_t budget) {
    pl_store_column column = pl_entry_column(entry);
    int64_t rows = entry->rows, height = pl_max(budget / pl_spec_row_size(column.spec), 1);
    if (keeps_descriptors(&column))
        height = pl_divide_up(height, 4);
    else if (column.method == PL_THROUGH_HDF5 || !pl_type_is_flat(column.spec->type))
        height = pl_clamp(height / job->context->size, 1, 4 * MOST_UNKNOWN_ROWS);
    height = pl_round_up(height, pl_max(column.spec->chunk[0], 1));
    for (int64_t row = 0; row < rows && pl_ok(job->context); row += height) {
        pl_range next = {row, pl_min(row + height, rows)};
        if (keeps_descriptors(&column))
            move_descriptors(job, entry, next);
        else
            move_window(job, entry, &column, 1, next);
    }
}

plait_status pl_move_selected_rows(pl_job *job) {
    plait_context *context = job->context;
    pl_store_column *batch = pl_arena_allocate(context, &job->arena, job->entries.count, sizeof *batch);
    int64_t budget = pl_budget(context, PL_FOR_EXTRACT_BATCH) * context->size, count = 0, load = 0;
    const pl_job_entry *like = NULL;
    pl_agree(context);
    PL_EACH(entry, job->entries) {
        int64_t size = entry->extracted ? entry->rows * pl_spec_row_size(entry->spec) : 0;
        if (!size || !pl_ok(context))
            continue;
        if (entry->method == PL_THROUGH_HDF5 || !pl_type_is_flat(entry->spec->type) || size > budget) {
            move_in_windows(job, entry, budget);
            continue;
        }
        if (count && (load + size > budget || entry->selected != like->selected)) {
            move_window(job, like, batch, count, (pl_range){0, like->rows});
            count = load = 0;
        }
        batch[count++] = pl_entry_column(entry);
        like = entry;
        load += size;
    }
    if (count && pl_ok(context))
        move_window(job, like, batch, count, (pl_range){0, like->rows});
    return pl_status(context);
}
