/* Computing a key's values, input by input, on the first rank that has a share of each. */
#include "concat/move/gather.h"
#include "concat/plan/keys.h"
#include "core/sizes.h"
#include "core/tasks.h"

#include <inttypes.h>
#include <string.h>

static const int64_t ROWS_AT_ONCE = 1 << 16;

/* One group's key columns in one input. */
typedef struct tuples {
    const pl_job_entry *entries[PL_MOST_KEY_VALUES];
    pl_placement placements[PL_MOST_KEY_VALUES];
    int placement_count;
    pl_tuple_spec spec;
    int64_t rows;
} tuples;

typedef struct task {
    tuples source;
    bool matches;                   /* else `source` is the input's own NAME.seq */
    pl_job_entry *numbers, *counts; /* those to be computed */
} task;

typedef struct matcher {
    pl_job *job;
    const pl_key *key;
    int64_t input;
    tuples master;
    int64_t *values; /* the master's rows */
    int64_t *order;  /* its rows by rising value; NULL if they are in that order */
    PL_LIST(task) tasks;
} matcher;

static void add_source(matcher *match, const pl_job_entry *entry, tuples *source) {
    pl_job *job = match->job;
    const pl_placement *found = pl_entry_placement(entry, match->input);
    pl_placement placement = found ? *found : (pl_placement){0};
    if (source->placement_count && placement.source.rows != source->rows)
        pl_refuse(job, match->input, entry, "has %" PRId64 " rows, but the key's other columns have %" PRId64,
                  placement.source.rows, source->rows);
    source->rows = placement.source.rows;
    source->entries[source->placement_count] = entry;
    source->placements[source->placement_count++] = placement;
    if (!placement.source.rows)
        return;
    if (!pl_tuple_add_column(&source->spec, placement.source.spec))
        pl_refuse(job, match->input, entry, "a key needs columns of integers, at most %d in all", PL_MOST_KEY_VALUES);

    /* A rank lists only its own part of an input that it shares. */
    pl_h5_file *file =
        pl_length(placement.taken) < placement.source.rows ? pl_open_input(&job->open_files, match->input) : NULL;
    pl_object object;
    if (file && !job->verifying && !pl_h5_find(file, entry->path, &object))
        pl_source_locate(&source->placements[source->placement_count - 1].source, file, &object,
                         (pl_range){0, placement.source.rows}, job->chunk_lists);
}

static void find_columns(matcher *match, const pl_keyed_group *keyed, tuples *out) {
    *out = (tuples){0};
    for (int at = 0; keyed->has_columns && at < match->key->name_count && pl_ok(match->job->context); at++)
        add_source(match, &match->job->entries.items[keyed->columns[at]], out);
}

/* `spare` has as much room as `values`. */
static void read_tuples(pl_job *job, int worker, const tuples *source, pl_range rows, int64_t *values, int64_t *spare) {
    for (int at = 0, first = 0; at < source->placement_count && pl_ok(job->context); at++) {
        const pl_placement *placement = &source->placements[at];
        pl_box box;
        pl_spec_box(placement->source.spec, pl_length(rows), &box);
        box.start[0] = rows.start;
        int width = box.rank == 2 ? (int)box.count[1] : 1;
        const pl_type *type = pl_type_native(source->spec.is_unsigned[first] ? PLAIT_TYPE_UINT64 : PLAIT_TYPE_INT64);
        pl_read_placement(job, worker, placement, &box, type, NULL, width == source->spec.width ? values : spare);
        for (int64_t row = 0; width < source->spec.width && row < pl_length(rows) && pl_ok(job->context); row++)
            memcpy(values + row * source->spec.width + first, spare + row * width, (size_t)width * sizeof *values);
        first += width;
    }
}

static int64_t row_at(const matcher *match, int64_t position) {
    return match->order ? match->order[position] : position;
}

static const int64_t *tuple_at(const matcher *match, int64_t position) {
    return match->values + row_at(match, position) * match->master.spec.width;
}

static int by_tuple(const void *left, const void *right, void *state) {
    const matcher *match = state;
    int width = match->master.spec.width;
    return pl_tuple_compare(match->values + *(const int64_t *)left * width,
                            match->values + *(const int64_t *)right * width, width);
}

/* The first position whose tuple is not above the one before, or the row count. */
static int64_t first_disorder(const matcher *match) {
    int64_t at = pl_min(1, match->master.rows);
    while (at < match->master.rows &&
           pl_tuple_compare(tuple_at(match, at - 1), tuple_at(match, at), match->master.spec.width) < 0)
        at++;
    return at;
}

static void index_master(matcher *match) {
    pl_job *job = match->job;
    const tuples *master = &match->master;
    size_t tuple_size = (size_t)master->spec.width * sizeof(int64_t);
    match->values = pl_allocate(job->context, master->rows, tuple_size);
    int64_t *spare = pl_allocate(job->context, pl_min(master->rows, ROWS_AT_ONCE), tuple_size);
    for (int64_t row = 0; row < master->rows && pl_ok(job->context); row += ROWS_AT_ONCE)
        read_tuples(job, 0, master, (pl_range){row, pl_min(row + ROWS_AT_ONCE, master->rows)},
                    match->values + row * master->spec.width, spare);
    free(spare);
    if (!pl_ok(job->context) || first_disorder(match) == master->rows)
        return;
    match->order = pl_allocate(job->context, master->rows, sizeof *match->order);
    if (!match->order)
        return;
    for (int64_t row = 0; row < master->rows; row++)
        match->order[row] = row;
    qsort_r(match->order, (size_t)master->rows, sizeof *match->order, by_tuple, match);
    int64_t repeat = first_disorder(match);
    char text[PL_TUPLE_TEXT_SIZE];
    if (repeat < master->rows)
        pl_refuse(job, match->input, master->entries[master->placement_count - 1],
                  "the key %s is repeated, in rows %" PRId64 " and %" PRId64
                  "; --key must name columns that tell the rows apart",
                  pl_tuple_text(&master->spec, tuple_at(match, repeat), text), row_at(match, repeat - 1),
                  row_at(match, repeat));
}

/* Rows mostly come in the master's order, so the search starts at the last hit. PL_NONE if the tuple is absent. */
static int64_t find_tuple(const matcher *match, const int64_t *tuple, int64_t last) {
    int width = match->master.spec.width;
    for (int64_t near = last; near < pl_min(last + 4, match->master.rows); near++)
        if (!pl_tuple_compare(tuple_at(match, near), tuple, width))
            return near;
    for (int64_t low = 0, high = match->master.rows; low < high;) {
        int64_t middle = (low + high) / 2;
        int order = pl_tuple_compare(tuple_at(match, middle), tuple, width);
        if (!order)
            return middle;
        low = order < 0 ? middle + 1 : low;
        high = order > 0 ? middle : high;
    }
    return PL_NONE;
}

static void number_rows(const matcher *match, const task *work, pl_range rows, const int64_t *values,
                        int64_t *numbers) {
    const tuples *source = &work->source;
    char text[PL_TUPLE_TEXT_SIZE];
    for (int64_t at = 0, position = 0; at < pl_length(rows); at++) {
        const int64_t *tuple = values + at * source->spec.width;
        position = !work->matches ? *tuple
                   : pl_tuple_differs_in_sign(&source->spec, &match->master.spec, tuple)
                       ? PL_NONE
                       : find_tuple(match, tuple, position);
        if (position < 0 || position >= match->master.rows) {
            pl_refuse(match->job, match->input, source->entries[source->placement_count - 1],
                      "the key %s in row %" PRId64 " is not in the master group %s",
                      pl_tuple_text(&source->spec, tuple, text), rows.start + at,
                      match->job->entries.items[match->key->master].path);
            return;
        }
        numbers[at] = work->matches ? row_at(match, position) : position;
    }
}

static void set_aside(const matcher *match, pl_job_entry *entry, const void *values, int64_t rows) {
    pl_job *job = match->job;
    pl_placement placement = {.taken = {0, rows}};
    placement.source = (pl_source){.spec = entry->spec,
                                   .path = entry->path,
                                   .input = match->input,
                                   .rows = rows,
                                   .spool = job->computed,
                                   .access = PL_BY_SPOOL};
#pragma omp critical
    {
        placement.source.address = pl_spool_size(job->computed);
        pl_spool_append(job->computed, values, rows * pl_spec_row_size(placement.source.spec));
    }
    (void)PL_PUSH(job->context, &entry->computed, placement);
}

static void set_counts_aside(const matcher *match, pl_job_entry *entry, const int64_t *counts, int64_t *pairs,
                             int64_t room) {
    int64_t used = 0;
    for (int64_t row = 0; row < match->master.rows && pl_ok(match->job->context); row++) {
        pairs[2 * used] = row;
        pairs[2 * used + 1] = counts[row];
        used += counts[row] > 0;
        if (used == room || (used && row + 1 == match->master.rows)) {
            set_aside(match, entry, pairs, used);
            used = 0;
        }
    }
}

static void run_task(void *state, int worker, int64_t index) {
    const matcher *match = state;
    plait_context *context = match->job->context;
    const task *work = &match->tasks.items[index];
    int64_t block = pl_min(work->source.rows, ROWS_AT_ONCE), room = block * work->source.spec.width;
    int64_t *values = pl_allocate(context, 2 * room, sizeof *values);
    int64_t *counts = work->counts ? pl_allocate_zeroed(context, match->master.rows, sizeof *counts) : NULL;
    for (int64_t row = 0; row < work->source.rows && pl_ok(context); row += block) {
        pl_range rows = {row, pl_min(row + block, work->source.rows)};
        int64_t *numbers = values + room;
        read_tuples(match->job, worker, &work->source, rows, values, numbers);
        if (pl_ok(context))
            number_rows(match, work, rows, values, numbers);
        for (int64_t at = 0; counts && at < pl_length(rows) && pl_ok(context); at++)
            counts[numbers[at]]++;
        if (work->numbers && pl_ok(context))
            set_aside(match, work->numbers, numbers, pl_length(rows));
    }
    if (counts && pl_ok(context))
        set_counts_aside(match, work->counts, counts, values, room);
    free(values);
    free(counts);
}

static bool task_is_pinned(void *state, int64_t index) {
    const matcher *match = state;
    const tuples *source = &match->tasks.items[index].source;
    for (int at = 0; at < source->placement_count; at++)
        if (pl_source_is_pinned(match->job->context, &source->placements[at].source))
            return true;
    return false;
}

/* Keeps the input's own placement, and returns NULL; or returns the entry, whose placement is to be computed. */
static pl_job_entry *keep_or_compute(matcher *match, int64_t at) {
    pl_job_entry *entry = at == PL_NONE ? NULL : &match->job->entries.items[at];
    const pl_placement *own = entry ? pl_entry_placement(entry, match->input) : NULL;
    if (!pl_is_appended_to(match->job, match->input) && (match->key->given || !own))
        return entry;
    if (own)
        (void)PL_PUSH(match->job->context, &entry->computed, *own);
    return NULL;
}

static int64_t rows_in_input(const matcher *match, int64_t at) {
    const pl_placement *placement =
        at == PL_NONE ? NULL : pl_entry_placement(&match->job->entries.items[at], match->input);
    return placement ? placement->source.rows : 0;
}

/* The rows that an input's own NAME.seq_cnt accounts for. */
static int64_t counted_rows(matcher *match, const pl_job_entry *counts) {
    plait_context *context = match->job->context;
    tuples source = {0};
    add_source(match, counts, &source);
    int64_t sum = 0, *pairs = pl_allocate(context, 2 * pl_min(source.rows, ROWS_AT_ONCE), sizeof *pairs);
    for (int64_t row = 0; row < source.rows && pl_ok(context); row += ROWS_AT_ONCE) {
        pl_range rows = {row, pl_min(row + ROWS_AT_ONCE, source.rows)};
        read_tuples(match->job, 0, &source, rows, pairs, pairs);
        for (int64_t at = 0; at < pl_length(rows) && pl_ok(context); at++)
            if (pairs[2 * at + 1] < 0 || !pl_add(sum, pairs[2 * at + 1], &sum))
                pl_refuse(match->job, match->input, counts, "row %" PRId64 " has the impossible count %" PRId64,
                          row + at, pairs[2 * at + 1]);
    }
    free(pairs);
    return sum;
}

/* A key that is missing or of the wrong length in one input would put every later row in the wrong event. The counts
 * of the output being appended to are not added up, as that would cost more the longer it is. */
static void check_length(matcher *match, const pl_keyed_group *keyed, int64_t at) {
    pl_job *job = match->job;
    if (at == PL_NONE || keyed->measure == PL_NONE)
        return;
    const pl_job_entry *entry = &job->entries.items[at];
    bool held = pl_is_appended_to(job, match->input), by_counts = at == keyed->counts;
    int64_t expected = rows_in_input(match, keyed->measure), rows = rows_in_input(match, at);
    bool by_column = keyed->measure == keyed->columns[match->key->name_count - 1];
    if (by_column ? by_counts && held && rows : rows || !expected)
        return;
    if (by_counts && rows)
        rows = counted_rows(match, entry);
    if (rows != expected)
        pl_refuse(job, match->input, entry, "accounts for %" PRId64 " rows, but %s has %" PRId64 "; %s", rows,
                  job->entries.items[keyed->measure].path, expected,
                  !keyed->has_columns ? "--exclude leaves it out"
                  : !held             ? "--key rebuilds it"
                  : by_counts         ? "`plait key add --force --counts` rebuilds it"
                                      : "`plait key add --force` rebuilds it");
}

static void add_task(matcher *match, const pl_keyed_group *keyed, bool leads) {
    task work = {.numbers = keep_or_compute(match, keyed->numbers), .counts = keep_or_compute(match, keyed->counts)};
    if (leads && !(work.numbers && keyed->has_columns))
        check_length(match, keyed, keyed->numbers);
    if (leads && !(work.counts && (keyed->has_columns || keyed->numbers != PL_NONE)))
        check_length(match, keyed, keyed->counts);
    if (!leads || (!work.numbers && !work.counts))
        return;
    work.matches = work.numbers || keyed->numbers == PL_NONE;
    if (work.matches)
        find_columns(match, keyed, &work.source);
    else
        add_source(match, &match->job->entries.items[keyed->numbers], &work.source);
    if (work.source.rows)
        (void)PL_PUSH(match->job->context, &match->tasks, work);
}

static void compute_input(matcher *match, bool leads) {
    pl_job *job = match->job;
    const pl_keyed_group *master = NULL;
    bool matches = false;
    match->tasks.count = 0;
    PL_EACH(keyed, match->key->groups) {
        master = keyed->group == match->key->master ? keyed : master;
        if (pl_ok(job->context))
            add_task(match, keyed, leads);
    }
    if (!match->tasks.count || !master || !pl_ok(job->context))
        return;
    find_columns(match, master, &match->master);
    PL_EACH(work, match->tasks) {
        matches |= work->matches;
        if (work->matches && match->master.rows && work->source.spec.width != match->master.spec.width)
            pl_refuse(job, match->input, work->source.entries[0], "has %d values in a key, but the master group has %d",
                      work->source.spec.width, match->master.spec.width);
    }
    if (matches && pl_ok(job->context))
        index_master(match);
    pl_run_tasks(job->context, &(pl_tasks){match, match->tasks.count, run_task, task_is_pinned});
    free(match->values);
    free(match->order);
    match->values = match->order = NULL;
}

static void replace_placements(pl_job *job, int64_t at) {
    pl_job_entry *entry = at == PL_NONE ? NULL : &job->entries.items[at];
    if (!entry)
        return;
    free(entry->placements.items);
    entry->placements = entry->computed;
    entry->computed = (pl_placements){0};
}

void pl_compute_key(pl_job *job, const pl_key *key) {
    matcher match = {.job = job, .key = key};
    PL_EACH(share, job->shares) {
        match.input = share->input;
        compute_input(&match, share->start <= 0);
    }
    PL_EACH(keyed, key->groups) {
        replace_placements(job, keyed->numbers);
        replace_placements(job, keyed->counts);
    }
    free(match.tasks.items);
}
