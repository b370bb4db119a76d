/* One round of the collective writer. */
#include "dataset/store/round.h"

#include "core/budget.h"
#include "core/collective.h"
#include "core/tasks.h"
#include "exchange/plan.h"

#include <string.h>

static const int64_t LARGEST_GATHERED_WRITE = PL_MIB, LARGEST_COPY = 8 * PL_MIB, LARGE_SOURCE_CHUNK = 64 * PL_KIB;

bool pl_column_box(const pl_store_column *column, int64_t chunk, pl_range rows, pl_box *out) {
    pl_box wanted;
    pl_spec_rows_box(column->spec, rows, &wanted);
    pl_spec_chunk_box(column->spec, chunk, out);
    return pl_box_overlap(&wanted, out, out);
}

int64_t pl_cell_address(const pl_round *round, int64_t column, int64_t cell) {
    const pl_store_column *asked = &round->columns[column];
    pl_box whole, box;
    pl_spec_box(asked->spec, asked->rows.end, &whole);
    pl_column_box(asked, cell, pl_cell_rows(asked), &box);
    return round->addresses[column] + pl_box_offset(&whole, box.start) * asked->spec->type->size;
}

void *pl_share_values(const pl_round *round, const pl_chunk_share *share, pl_box *box) {
    pl_box_unpack(round->columns[share->column].spec->rank, share->box, box);
    return (void *)(share->box + 2 * (ptrdiff_t)box->rank);
}

static bool has_huge_chunks(const pl_round *round, int64_t column) {
    return pl_is_too_large_for_workers(round->context, pl_spec_chunk_size(round->columns[column].spec));
}

bool pl_round_pins(const pl_round *round, int64_t column, const pl_box *box) {
    const pl_supplier *supplier = round->supplier;
    return has_huge_chunks(round, column) ||
           (supplier->needs_calling_thread && supplier->needs_calling_thread(supplier->state, column, box));
}

void pl_round_add_to_encode(pl_round *round, int64_t column, int64_t chunk, bool starts_task) {
    const pl_spec *spec = round->columns[column].spec;
    int64_t at = round->writes.count;
    if (!pl_pipeline_is_native(&spec->pipeline))
        pl_fail(round->context, PLAIT_ERROR_UNSUPPORTED, "%s: %s: only HDF5 can apply its filters",
                pl_output_path(round->output), round->columns[column].path);
    pl_chunk_write write = {
        .column = column, .chunk.index = chunk, .origin = PL_ENCODED, .offset = round->encoded_bound};
    if (spec->layout == PL_CONTIGUOUS)
        write.chunk.address = pl_cell_address(round, column, chunk);
    (void)PL_PUSH(round->context, &round->writes, write);
    if (starts_task)
        (void)PL_PUSH(round->context, &round->tasks, (pl_encode_task){.writes = {at, at}});
    if (!pl_ok(round->context))
        return;
    round->tasks.items[round->tasks.count - 1].writes.end++;
    round->encoded_bound += pl_encode_bound(&spec->pipeline, pl_spec_chunk_size(spec));
    round->encoded_bound += pl_is_variable(round, column) ? pl_spec_chunk_size(spec) : 0;
}

/* The box of chunks that lie one below another. */
static void box_of_writes(const pl_round *round, pl_range writes, pl_box *out) {
    const pl_chunk_write *first = &round->writes.items[writes.start], *last = &round->writes.items[writes.end - 1];
    const pl_store_column *column = &round->columns[first->column];
    pl_box bottom;
    pl_column_box(column, first->chunk.index, column->mine, out);
    pl_column_box(column, last->chunk.index, column->mine, &bottom);
    out->count[0] = bottom.start[0] + bottom.count[0] - out->start[0];
}

static bool pins_writes(const pl_round *round, pl_range writes) {
    pl_box box;
    box_of_writes(round, writes, &box);
    return pl_round_pins(round, round->writes.items[writes.start].column, &box);
}

/* Returns the whole chunk out of values that hold `box`. What lies past the dataset's edges is the fill value, which
 * is what a reader must see there if the dataset grows. A cell of a contiguous dataset is just the values. */
static const void *cut_chunk(plait_context *context, const pl_spec *spec, int64_t index, const pl_box *box,
                             const char *values, pl_buffer *spare) {
    if (spec->layout == PL_CONTIGUOUS)
        return values;
    pl_box chunk, shared;
    pl_spec_chunk_box(spec, index, &chunk);
    pl_box_overlap(&chunk, box, &shared);
    if (pl_box_volume(&shared) == pl_box_volume(&chunk))
        return values + pl_box_offset(box, chunk.start) * spec->type->size;
    void *padded = pl_buffer_reuse(context, spare, pl_spec_chunk_size(spec));
    if (padded) {
        pl_fill(padded, pl_box_volume(&chunk), spec->fill, (size_t)spec->type->size);
        pl_box_copy(box, values, &chunk, padded, (size_t)spec->type->size);
    }
    return padded;
}

static const void *fetch(pl_round *round, int worker, pl_range writes, pl_box *box) {
    int64_t column = round->writes.items[writes.start].column;
    box_of_writes(round, writes, box);
    int64_t size = pl_box_volume(box) * round->columns[column].spec->type->size;
    void *values = pl_buffer_reuse(round->context, &round->workers[worker].values, size);
    if (values)
        round->supplier->fill(round->supplier->state, worker, column, box, NULL, values);
    return pl_ok(round->context) ? values : NULL;
}

/* What no rank sent is a hole. */
static const void *assemble(pl_round *round, int worker, pl_range shares, pl_box *box) {
    const pl_chunk_share *first = round->shares.items[shares.start];
    const pl_store_column *column = &round->columns[first->column];
    size_t element_size = (size_t)column->spec->type->size;
    pl_spec_chunk_box(column->spec, first->chunk, box);
    if (column->spec->layout == PL_CONTIGUOUS)
        pl_column_box(column, first->chunk, column->rows, box);
    void *values = pl_buffer_reuse(round->context, &round->workers[worker].values, pl_spec_chunk_size(column->spec));
    if (!values)
        return NULL;
    pl_fill(values, pl_box_volume(box), column->spec->fill, element_size);
    for (int64_t at = shares.start; at < shares.end; at++) {
        pl_box part;
        const void *sent = pl_share_values(round, round->shares.items[at], &part);
        pl_box_copy(&part, sent, box, values, element_size);
    }
    return values;
}

/* Where a task's one chunk of variable-length values waits in its stored form, after the room for encoding it. NULL
 * for other tasks, and if the shares are all that the chunk needs. */
static void *staged_values(const pl_round *round, const pl_encode_task *task, pl_box *box) {
    const pl_chunk_write *write = &round->writes.items[task->writes.start];
    const pl_spec *spec = round->columns[write->column].spec;
    if (!pl_is_variable(round, write->column) || (pl_length(task->shares) && !spec->fill))
        return NULL;
    if (spec->layout == PL_CONTIGUOUS)
        box_of_writes(round, task->writes, box);
    else
        pl_spec_chunk_box(spec, write->chunk.index, box);
    return round->encoded.items + write->offset + pl_encode_bound(&spec->pipeline, pl_spec_chunk_size(spec));
}

static void list_variable_chunks(pl_round *round) {
    PL_EACH(task, round->tasks) {
        pl_box box;
        void *staged = pl_ok(round->context) ? staged_values(round, task, &box) : NULL;
        int64_t column = round->writes.items[task->writes.start].column;
        const void *sent = staged && pl_length(task->shares) ? assemble(round, 0, task->shares, &box) : NULL;
        if (sent)
            memcpy(staged, sent, (size_t)pl_spec_chunk_size(round->columns[column].spec));
        if (staged)
            pl_round_add_variable(round, column, &box, sent ? PL_GAPS : PL_SUPPLIED, staged);
    }
}

static void encode_chunks(void *state, int worker, int64_t number) {
    pl_round *round = state;
    pl_store_worker *own = &round->workers[worker];
    const pl_encode_task *task = &round->tasks.items[number];
    if (!own->coder && pl_coder_create(round->context, &own->coder))
        return;
    pl_box box;
    const char *values = staged_values(round, task, &box);
    if (!values)
        values = pl_length(task->shares) ? assemble(round, worker, task->shares, &box)
                                         : fetch(round, worker, task->writes, &box);
    for (int64_t at = task->writes.start; values && at < task->writes.end; at++) {
        pl_chunk_write *write = &round->writes.items[at];
        const pl_store_column *column = &round->columns[write->column];
        const pl_spec *spec = column->spec;
        const void *raw = cut_chunk(round->context, spec, write->chunk.index, &box, values, &own->chunk);
        if (!raw)
            return;
        int64_t size = spec->layout == PL_CHUNKED ? pl_spec_chunk_size(spec) : pl_box_volume(&box) * spec->type->size;
        size = pl_encode(own->coder, &spec->pipeline, column->effort, raw, size, round->encoded.items + write->offset,
                         &write->chunk.mask);
        if (size > UINT32_MAX)
            pl_fail(round->context, PLAIT_ERROR_LIMIT, "%s: a stored chunk would pass 4 GiB", column->path);
        write->chunk.size = (uint32_t)size;
        if (column->skips_filter)
            write->chunk.mask = write->chunk.mask << 1U | 1U;
        pl_sum_values(round, write, &box, values);
    }
}

static bool task_is_pinned(void *state, int64_t number) {
    const pl_round *round = state;
    const pl_encode_task *task = &round->tasks.items[number];
    int64_t column = round->writes.items[task->writes.start].column;
    if (pl_length(task->shares) || pl_is_variable(round, column))
        return has_huge_chunks(round, column);
    return pins_writes(round, task->writes);
}

/* Rank 0 takes the requests rank by rank, so each rank's chunks of a round lie together in the file. */
static void reserve(pl_round *round) {
    plait_context *context = round->context;
    int root = 0;
    plait_plan *plan = NULL;
    pl_buffer requests = {0};
    if (!pl_route(context, 1, &root, &round->writes.count, sizeof(pl_chunk_write), round->writes.items, &requests,
                  &plan)) {
        pl_chunk_write *writes = (pl_chunk_write *)requests.items;
        for (int64_t at = 0; at < plait_plan_received_count(plan) && pl_ok(context); at++) {
            const pl_store_column *column = &round->columns[writes[at].column];
            if (column->spec->layout == PL_CHUNKED)
                pl_h5_reserve_chunk(round->writer, column->path, &writes[at].chunk);
        }
        pl_exchange_reverse(plan, sizeof(pl_chunk_write), writes, round->writes.items);
        pl_agree(context);
    }
    plait_plan_destroy(plan);
    free(requests.items);
}

static bool continues(const pl_chunk_write *first, const pl_chunk_write *last, const pl_chunk_write *next) {
    int64_t size = next->chunk.address + next->chunk.size - first->chunk.address;
    if (next->origin != last->origin || next->chunk.address != last->chunk.address + last->chunk.size)
        return false;
    if (next->origin == PL_COPIED)
        return next->file == last->file && next->offset == last->offset + last->chunk.size && size <= LARGEST_COPY;
    return next->origin == PL_ENCODED && size <= LARGEST_GATHERED_WRITE;
}

static void find_runs(pl_round *round) {
    const pl_chunk_write *writes = round->writes.items;
    for (int64_t start = 0, end = 0; start < round->writes.count && pl_ok(round->context); start = end) {
        end = start + 1;
        while (end < round->writes.count && continues(&writes[start], &writes[end - 1], &writes[end]))
            end++;
        (void)PL_PUSH(round->context, &round->runs, (pl_range){start, end});
    }
}

static const void *gather_encoded(pl_round *round, int worker, pl_range run) {
    const pl_chunk_write *writes = round->writes.items;
    if (pl_length(run) == 1)
        return round->encoded.items + writes[run.start].offset;
    pl_buffer *gathered = &round->workers[worker].run;
    gathered->count = 0;
    for (int64_t at = run.start; at < run.end; at++)
        pl_put(round->context, gathered, round->encoded.items + writes[at].offset, writes[at].chunk.size);
    return gathered->items;
}

static const void *fetch_unfiltered(pl_round *round, int worker, pl_range run) {
    pl_chunk_write *write = &round->writes.items[run.start];
    const pl_spec *spec = round->columns[write->column].spec;
    pl_box box;
    const void *values = fetch(round, worker, run, &box);
    if (!values)
        return NULL;
    pl_sum_values(round, write, &box, values);
    return cut_chunk(round->context, spec, write->chunk.index, &box, values, &round->workers[worker].chunk);
}

/* `bytes` are those of the whole run, or NULL if it is copied. */
static void sum_run(pl_round *round, pl_range run, const char *bytes) {
    pl_chunk_write *writes = round->writes.items;
    for (int64_t at = run.start; at < run.end && pl_ok(round->context); at++)
        pl_sum_stored(round, &writes[at],
                      bytes ? bytes + (writes[at].chunk.address - writes[run.start].chunk.address) : NULL);
}

static void write_run(void *state, int worker, int64_t task) {
    pl_round *round = state;
    pl_range run = round->runs.items[task];
    const pl_chunk_write *first = &round->writes.items[run.start], *last = &round->writes.items[run.end - 1];
    int64_t address = first->chunk.address, size = last->chunk.address + last->chunk.size - address;
    if (first->origin == PL_COPIED) {
        pl_output_copy(round->output, address, size, round->supplier->inputs, first->file, first->offset);
        sum_run(round, run, NULL);
        return;
    }
    const void *bytes =
        first->origin == PL_ENCODED ? gather_encoded(round, worker, run) : fetch_unfiltered(round, worker, run);
    if (pl_ok(round->context))
        pl_output_write(round->output, address, size, bytes);
    sum_run(round, run, bytes);
}

static bool run_is_pinned(void *state, int64_t task) {
    const pl_round *round = state;
    pl_range run = round->runs.items[task];
    return !pl_output_threaded(round->output) ||
           (round->writes.items[run.start].origin == PL_UNFILTERED && pins_writes(round, run));
}

static void write_all(pl_round *round) {
    pl_run_tasks(round->context, &(pl_tasks){round, round->runs.count, write_run, run_is_pinned});
    pl_round_note_writes(round);
    round->writes.count = round->runs.count = 0;
}

/* A file takes one write at a time, so each task does its part of the writes that wait while others encode. */
static void write_and_encode(void *state, int worker, int64_t task) {
    pl_round *round = state, *earlier = round->earlier;
    int64_t runs = earlier->runs.count, tasks = round->tasks.count;
    for (int64_t run = runs * task / tasks; run < runs * (task + 1) / tasks; run++)
        write_run(earlier, worker, run);
    encode_chunks(round, worker, task);
}

/* Where two tasks meet in one, a worker that has both decodes it once. Small ones are better read in order. */
static bool has_large_source_chunks(const pl_round *round) {
    PL_EACH(write, round->writes) {
        const pl_store_column *column = &round->columns[write->column];
        if (column->source_height * pl_spec_row_size(column->spec) < LARGE_SOURCE_CHUNK)
            return false;
    }
    return true;
}

static void encode_all(pl_round *round) {
    pl_tasks tasks = {round, round->tasks.count, write_and_encode, task_is_pinned};
    if (tasks.count < pl_worker_count(round->context))
        write_all(round->earlier);
    if (has_large_source_chunks(round))
        pl_run_tasks_in_lanes(round->context, &tasks);
    else
        pl_run_tasks(round->context, &tasks);
    round->earlier->writes.count = round->earlier->runs.count = 0;
}

static bool can_wait(const pl_round *round) {
    PL_EACH(write, round->writes)
        if (write->origin != PL_ENCODED)
            return false;
    return !round->notes && pl_output_threaded(round->output) && pl_worker_count(round->context) > 1 &&
           2 * round->encoded_bound <= pl_budget(round->context, PL_FOR_STORE_ROUND);
}

/* Hands the writes to the earlier round, for its empty lists. */
static void postpone_writes(pl_round *round) {
    pl_round emptied = *round->earlier;
    *round->earlier = *round;
    round->writes = emptied.writes;
    round->runs = emptied.runs;
    round->encoded = emptied.encoded;
}

void pl_round_run(pl_round *round) {
    plait_context *context = round->context;
    if (pl_ok(context) && pl_buffer_reuse(context, &round->encoded, round->encoded_bound))
        list_variable_chunks(round);
    pl_round_store_variable(round);
    encode_all(round);
    reserve(round);
    find_runs(round);
    if (can_wait(round))
        postpone_writes(round);
    else
        write_all(round);
    round->tasks.count = round->shares.count = round->encoded_bound = 0;
}

void pl_round_finish(pl_round *round) {
    write_all(round->earlier);
}
