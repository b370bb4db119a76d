/* Reading the wanted cells of a round's loads, on all threads. */
#include "core/budget.h"
#include "core/radix.h"
#include "core/tasks.h"
#include "table/read/round.h"

static const int64_t MOST_BELIEVED = 1024 * PL_GIB; /* damaged descriptors may claim anything */

/* The load's wanted rows, counted in its file. Without chunks, they take in gaps that cost less to read than to skip.
 */
static void list_wanted_cells(const pl_read_round *round, const pl_load *load, pl_ranges *wanted) {
    const pl_spec *spec = load->source.spec;
    int64_t near_rows = spec->layout == PL_CHUNKED ? 0 : PL_NEAR_BYTES / pl_spec_row_size(spec);
    wanted->count = 0;
    for (int64_t at = load->sections.start; at < load->sections.end; at++) {
        const pl_section *section = &round->routing->sections.items[at];
        pl_range rows = {section->rows.start - section->file_start, section->rows.end - section->file_start};
        for (uint64_t cells = section->cells; cells; cells &= cells - 1) {
            int64_t start = rows.start + __builtin_ctzll(cells) * section->cell_rows;
            pl_range cell = {start, pl_min(start + section->cell_rows, rows.end)};
            if (wanted->count && cell.start - wanted->items[wanted->count - 1].end <= near_rows)
                wanted->items[wanted->count - 1].end = cell.end;
            else if (!PL_PUSH(round->table->context, wanted, cell))
                return;
        }
    }
}

void pl_join_wanted_rows(plait_context *context, pl_ranges *wanted, int64_t near) {
    pl_sort_records(context, wanted->items, wanted->count, sizeof *wanted->items);
    int64_t count = 0;
    PL_EACH(range, *wanted) {
        if (count && range->start - wanted->items[count - 1].end <= near)
            wanted->items[count - 1].end = pl_max(wanted->items[count - 1].end, range->end);
        else
            wanted->items[count++] = *range;
    }
    wanted->count = count;
}

/* Just the rows that are claimed: each one that points elsewhere costs time and memory of its own, and a batch wants
 * few of a chunk's. */
static void list_claimed_rows(const pl_read_round *round, const pl_load *load, pl_ranges *wanted) {
    plait_context *context = round->table->context;
    const pl_section *first = &round->routing->sections.items[load->sections.start];
    const pl_section *last = first + pl_length(load->sections) - 1;
    wanted->count = 0;
    for (int64_t at = first->claims.start; at < last->claims.end; at++) {
        const pl_claim *claim = &round->routing->served.items[at];
        for (pl_walk w = pl_start_walk(claim, round->is_oversized ? claim->slice_rows : claim->rows); w.left;) {
            pl_claimed_run run = pl_step(&w);
            int64_t start = run.row - first->file_start;
            pl_ranges_add(context, wanted, (pl_range){start, start + run.count});
        }
    }
    pl_join_wanted_rows(context, wanted, 0);
}

static void read_wanted(pl_read_round *round, int worker, const pl_load *load, pl_arena *arena) {
    const pl_strip *strip = &round->strips[load->strip];
    const pl_section *first = &round->routing->sections.items[load->sections.start];
    const pl_type *type = strip->dataset->type; /* holds every file's values */
    int64_t row_size = strip->elements * type->size;
    char *values = pl_loads_in_place(strip, first) ? strip->values + first->position * row_size
                                                   : strip->buffered + first->buffered * row_size;
    pl_box box = pl_box_with_rows(&strip->box, load->rows);
    box.rank = load->source.spec->rank; /* a strip counts a scalar as one row */
    pl_ranges *wanted = &round->workers[worker].wanted_rows;
    bool is_sparse = round->is_batch && load->source.access == PL_BY_CHUNKS;
    (is_sparse || pl_source_reads_heap(&load->source) ? list_claimed_rows : list_wanted_cells)(round, load, wanted);
    if (wanted->count)
        pl_read_rows(round->reader, worker, &load->source, &box, wanted, type, arena, values);
}

static bool loads_results(const pl_read_round *round, const pl_load *load) {
    return pl_loads_results(&round->strips[load->strip], &round->routing->sections.items[load->sections.start]);
}

static bool can_be_sliced(const pl_read_round *round, const pl_load *load) {
    return pl_source_reads_heap(&load->source) && !loads_results(round, load);
}

static int64_t most_fetched(const plait_context *context) {
    return pl_budget(context, PL_FOR_READ_ROUND) / pl_worker_count(context);
}

static void run_load(void *state, int worker, int64_t task) {
    pl_read_round *round = state;
    const pl_load *load = pl_load_at(round, task);
    pl_read_worker *own = &round->workers[worker];
    if (!can_be_sliced(round, load)) {
        read_wanted(round, worker, load, loads_results(round, load) ? &own->results : &own->buffered);
        return;
    }
    pl_limit_heap_bytes(round->reader, worker, pl_max(most_fetched(round->table->context) - own->asked, 1));
    read_wanted(round, worker, load, &own->fetched);
    own->asked = pl_min(own->asked + pl_heap_bytes_asked(round->reader, worker), MOST_BELIEVED);
    pl_limit_heap_bytes(round->reader, worker, 0);
}

static void run_slice_load(void *state, int worker, int64_t task) {
    pl_read_round *round = state;
    if (can_be_sliced(round, pl_load_at(round, task)))
        read_wanted(round, worker, pl_load_at(round, task), &round->workers[worker].fetched);
}

static bool needs_calling_thread(void *state, int64_t task) {
    return !pl_source_is_native(&pl_load_at(state, task)->source);
}

/* A thread holds a read, a chunk, and the decoder's copy of it. */
static int64_t affordable_threads(const pl_read_round *round) {
    const plait_context *context = round->table->context;
    int64_t largest = pl_budget(context, PL_FOR_READ_SPAN);
    for (int64_t at = 0; at < pl_length(round->loads); at++) {
        const pl_spec *spec = pl_load_at(round, at)->source.spec;
        if (spec->layout == PL_CHUNKED)
            largest = pl_max(largest, pl_spec_chunk_size(spec));
    }
    return pl_budget(context, PL_FOR_READ_THREADS) / (3 * largest);
}

void pl_run_loads(pl_read_round *round, void (*run)(void *state, int worker, int64_t task)) {
    plait_context *context = round->table->context;
    for (int i = 0; i < pl_worker_count(context); i++)
        pl_arena_clear(&round->workers[i].fetched);
    if (!pl_ok(context))
        return;
    pl_box_reader_use_kept(round->reader, round->table->kept_chunks, round->is_batch);
    pl_run_tasks_on(context, affordable_threads(round),
                    &(pl_tasks){round, pl_length(round->loads), run, needs_calling_thread});
}

int64_t pl_load_round(pl_read_round *round) {
    const plait_context *context = round->table->context;
    pl_read_worker *workers = round->workers, *end = workers + pl_worker_count(context);
    for (pl_read_worker *own = workers; own < end; own++) {
        pl_arena_clear(&own->buffered);
        own->asked = 0;
    }
    pl_run_loads(round, run_load);
    int64_t bytes = 0;
    for (const pl_read_worker *own = workers; own < end; own++) {
        bytes += own->buffered.total + own->asked;
        round->is_oversized |= own->asked > most_fetched(context);
    }
    return bytes;
}

void pl_load_slice(pl_read_round *round) {
    pl_run_loads(round, run_slice_load);
}
