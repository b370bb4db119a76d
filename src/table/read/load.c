/* Reading the wanted cells of a round's loads, on all threads. */
#include "core/budget.h"
#include "core/tasks.h"
#include "table/read/stage.h"

/* The load's wanted rows, counted in its file. Without chunks, they take in gaps that cost less to read than to skip.
 */
static void list_wanted_rows(const pl_stage *stage, const pl_load *load, pl_ranges *wanted) {
    const pl_spec *spec = load->source.spec;
    int64_t near_rows = spec->layout == PL_CHUNKED ? 0 : PL_NEAR_BYTES / pl_spec_row_size(spec);
    wanted->count = 0;
    for (int64_t at = load->units.start; at < load->units.end; at++) {
        const pl_unit *unit = &stage->routing->units.items[at];
        pl_range rows = {unit->rows.start - unit->file_start, unit->rows.end - unit->file_start};
        for (uint64_t cells = unit->cells; cells; cells &= cells - 1) {
            int64_t start = rows.start + __builtin_ctzll(cells) * unit->cell_rows;
            pl_range cell = {start, pl_min(start + unit->cell_rows, rows.end)};
            if (wanted->count && cell.start - wanted->items[wanted->count - 1].end <= near_rows)
                wanted->items[wanted->count - 1].end = cell.end;
            else if (!PL_PUSH(stage->table->context, wanted, cell))
                return;
        }
    }
}

static void run_load(void *state, int worker, int64_t task) {
    pl_stage *stage = state;
    const pl_load *load = pl_round_load(stage, task);
    const pl_strip *strip = &stage->strips[load->strip];
    const pl_unit *first = &stage->routing->units.items[load->units.start];
    const pl_type *type = strip->dataset->type; /* holds every file's values */
    int64_t row_size = strip->elements * type->size;
    char *values = pl_loads_in_place(strip, first) ? strip->values + first->position * row_size
                                                   : strip->staged + first->staged * row_size;
    pl_box box = pl_box_with_rows(&strip->box, load->rows);
    box.rank = load->source.spec->rank; /* a strip counts a scalar as one row */
    pl_ranges *wanted = &stage->wanted_rows[worker];
    list_wanted_rows(stage, load, wanted);
    pl_read_rows(stage->reader, worker, &load->source, &box, wanted, type, &stage->texts, values);
}

static bool needs_calling_thread(void *state, int64_t task) {
    const pl_stage *stage = state;
    const pl_load *load = pl_round_load(stage, task);
    return !pl_source_is_native(&load->source) || !pl_type_is_flat(stage->strips[load->strip].dataset->type);
}

/* A thread holds a read, a chunk, and the decoder's copy of it. */
static int64_t affordable_threads(const pl_stage *stage) {
    const plait_context *context = stage->table->context;
    int64_t largest = pl_budget(context, PL_FOR_READ_SPAN);
    for (int64_t at = 0; at < pl_length(stage->round); at++) {
        const pl_spec *spec = pl_round_load(stage, at)->source.spec;
        if (spec->layout == PL_CHUNKED)
            largest = pl_max(largest, pl_spec_chunk_size(spec));
    }
    return pl_budget(context, PL_FOR_READ_THREADS) / (3 * largest);
}

void pl_stage_load(pl_stage *stage) {
    plait_context *context = stage->table->context;
    if (pl_ok(context))
        pl_run_tasks_on(context, affordable_threads(stage),
                        &(pl_tasks){stage, pl_length(stage->round), run_load, needs_calling_thread});
}
