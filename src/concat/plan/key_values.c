/* Computing a key's values, input by input, on the first rank that has a share of each.
 *
 * It is fast because it sends no message: an input's master is indexed once, and then each group is a task for a
 * thread. The values wait in the job's spool until they are written with the other datasets. */
#include "concat/plan/computed.h"
#include "concat/plan/keys.h"
#include "core/tasks.h"
#include "key/index.h"

static const int64_t ROWS_AT_ONCE = 1 << 16;

/* A group as one input has it. */
typedef struct input_group {
    pl_key_group group;
    pl_source sources[PL_MOST_KEY_VALUES]; /* of its columns */
} input_group;

typedef struct task {
    input_group from;
    bool matches;                   /* else its one column is the input's own NAME.seq */
    pl_job_entry *numbers, *counts; /* those to be computed */
    bool descends;                  /* somewhere among the events that it has counted */
} task;

typedef struct matcher {
    pl_job *job;
    const pl_key *key;
    bool rebuilds;
    int64_t disordered;   /* the entry of the last NAME.seq_cnt whose rows were out of order, or PL_NONE */
    int64_t *last_joined; /* for each group's entry, its last joined dataset with values, or PL_NONE */

    int64_t input;
    pl_key_file file;
    PL_LIST(task) tasks;
    input_group master; /* located with the first task */
    int64_t events;
    pl_key_index index;
} matcher;

/* A rank lists only its own part of an input that it shares, so that is located again. */
static pl_source whole_source(const matcher *match, const pl_job_entry *entry) {
    pl_job *job = match->job;
    const pl_placement *own = pl_entry_placement(entry, match->input);
    if (!own)
        return (pl_source){0};
    pl_source whole = own->source;
    bool is_listed_in_part = pl_length(own->taken) < whole.rows && !job->verifying;
    pl_h5_file *file = is_listed_in_part ? pl_open_input(&job->open_files, match->input) : NULL;
    pl_object object;
    if (file && !pl_h5_find(file, entry->path, &object))
        pl_source_locate(&whole, file, &object, (pl_range){0, whole.rows}, job->chunk_lists);
    return whole;
}

/* A group that lacks a column has no rows to match. `master` is as for pl_key_require_tuples. */
static void locate_group(const matcher *match, const pl_key_group *group, const pl_key_group *master,
                         input_group *out) {
    out->group = *group;
    if (group->missing_column)
        return;
    for (int at = 0; at < group->column_count; at++) {
        out->sources[at] = whole_source(match, pl_key_entry(match->job, &group->columns[at]));
        out->group.columns[at].spec = out->sources[at].spec;
        out->group.columns[at].rows = out->sources[at].rows;
    }
    pl_key_require_tuples(&match->file, &out->group, master);
}

/* A key's own dataset is read as if it were a group's only column. */
static void locate_dataset(const matcher *match, const pl_key_dataset *dataset, input_group *out) {
    locate_group(match, &(pl_key_group){.columns = {*dataset}, .column_count = 1}, NULL, out);
}

/* Reads the rows that follow `rows`, and moves that on to them. False at the end, or on failure. */
static bool read_next(pl_job *job, int worker, const input_group *from, const pl_tuples *tuples, pl_range *rows) {
    *rows = (pl_range){rows->end, pl_min(rows->end + ROWS_AT_ONCE, pl_key_group_rows(&from->group))};
    for (int at = 0; at < tuples->request_count && pl_length(*rows) && pl_ok(job->context); at++) {
        pl_box box;
        pl_spec_rows_box(from->sources[at].spec, *rows, &box);
        pl_read_box(job->box_reader, worker, &from->sources[at], &box, tuples->requests[at].type, NULL,
                    tuples->requests[at].values);
    }
    return pl_length(*rows) && pl_ok(job->context);
}

static int64_t rows_at_once(const pl_key_group *group) {
    return pl_min(pl_key_group_rows(group), ROWS_AT_ONCE);
}

static void index_master(matcher *match) {
    const pl_key_group *master = &match->master.group;
    pl_tuples tuples;
    pl_tuples_create(match->job->context, master, rows_at_once(master), &tuples);
    pl_key_index_create(&match->file, master, &match->index);
    for (pl_range rows = {0}; read_next(match->job, 0, &match->master, &tuples, &rows);)
        pl_key_index_add(&match->index, &tuples, rows);
    free(tuples.values);
}

static void add_placement(const matcher *match, pl_job_entry *entry, const int64_t *values, int64_t rows) {
    pl_job *job = match->job;
    (void)PL_PUSH(job->context, &entry->computed, pl_spool_slab(job, entry, match->input, rows, values));
}

/* Makes a pair of each event that has rows, and its total. */
static void add_counts(const matcher *match, pl_job_entry *entry, const int64_t *totals) {
    int64_t most = pl_min(match->events, ROWS_AT_ONCE);
    int64_t(*pairs)[2] = pl_allocate(match->job->context, most, sizeof *pairs);
    for (int64_t event = 0; pairs && event < match->events;) {
        int64_t count = 0;
        for (; event < match->events && count < most; event++) {
            pairs[count][0] = event;
            pairs[count][1] = totals[event];
            count += totals[event] > 0;
        }
        if (count)
            add_placement(match, entry, *pairs, count);
    }
    free(pairs);
}

static plait_status find_events(matcher *match, const task *work, const pl_tuples *tuples, pl_range rows,
                                int64_t *events) {
    const pl_key_group *group = &work->from.group;
    if (work->matches)
        return pl_key_index_match(&match->index, group, tuples, rows, events);
    for (int64_t at = 0; at < pl_length(rows); at++) {
        events[at] = tuples->values[at];
        if (events[at] < 0 || events[at] >= match->events)
            return pl_key_refuse_absent(&match->file, match->key->master, group, &events[at], rows.start + at);
    }
    return PLAIT_OK;
}

static void run_task(void *state, int worker, int64_t index) {
    matcher *match = state;
    plait_context *context = match->job->context;
    task *work = &match->tasks.items[index];
    int64_t last = 0, most = rows_at_once(&work->from.group);
    int64_t *events = pl_allocate(context, most, sizeof *events);
    int64_t *totals = pl_allocate_zeroed(context, work->counts ? match->events : 0, sizeof *totals);
    pl_tuples tuples;
    pl_tuples_create(context, &work->from.group, most, &tuples);
    for (pl_range rows = {0}; read_next(match->job, worker, &work->from, &tuples, &rows);) {
        if (find_events(match, work, &tuples, rows, events))
            break;
        if (work->numbers)
            add_placement(match, work->numbers, events, pl_length(rows));
        for (int64_t at = 0; work->counts && at < pl_length(rows); at++) {
            totals[events[at]]++;
            work->descends |= events[at] < last;
            last = events[at];
        }
    }
    if (work->counts && pl_ok(context))
        add_counts(match, work->counts, totals);
    free(totals);
    free(tuples.values);
    free(events);
}

static bool task_is_pinned(void *state, int64_t index) {
    const matcher *match = state;
    const input_group *from = &match->tasks.items[index].from;
    for (int at = 0; at < from->group.column_count; at++)
        if (pl_source_is_pinned(match->job->context, &from->sources[at]))
            return true;
    return false;
}

/* The rows that an input's own NAME.seq_cnt accounts for. */
static int64_t counted_rows(const matcher *match, const pl_key_dataset *counts) {
    input_group from;
    locate_dataset(match, counts, &from);
    pl_tuples pairs;
    pl_tuples_create(match->job->context, &from.group, rows_at_once(&from.group), &pairs);
    int64_t sum = 0;
    for (pl_range rows = {0}; read_next(match->job, 0, &from, &pairs, &rows);) {
        for (int64_t at = 0; at < pl_length(rows); at++) {
            int64_t count = pairs.values[2 * at + 1];
            if (pl_key_require_count(&match->file, counts->path, rows.start + at, count, INT64_MAX - sum))
                sum += count;
        }
    }
    free(pairs.values);
    return sum;
}

static const char *advice_on_length(const pl_key_group *group, bool is_old, bool is_counts) {
    if (group->missing_column)
        return "; --exclude leaves it out";
    if (!is_old)
        return "; --key rebuilds it";
    return is_counts ? "; `plait key add --force --counts` rebuilds it" : "; `plait key add --force` rebuilds it";
}

/* A key that is missing or of the wrong length in one input would put every later row in the wrong event. */
static void check_length(const matcher *match, const pl_key_group *group, const pl_key_dataset *dataset) {
    const pl_job *job = match->job;
    const pl_job_entry *entry = pl_key_entry(job, dataset);
    const pl_job_entry *column = pl_key_entry(job, pl_key_last_column(group));
    if (!entry || (!column && match->last_joined[entry->parent] == PL_NONE))
        return;
    const pl_job_entry *sibling = column ? column : &job->entries.items[match->last_joined[entry->parent]];
    bool is_old = pl_is_appended_to(job, match->input), is_counts = dataset == &group->counts;
    int64_t rows = pl_rows_in_input(entry, match->input), expected = pl_rows_in_input(sibling, match->input);
    /* Any other dataset than the column may have a length of its own, so it shows only that a key is missing. */
    if (rows && !column)
        return;
    /* To add up the counts of the output being appended to would cost more the longer it is. */
    if (rows && is_counts && is_old)
        return;
    if (rows && is_counts)
        rows = counted_rows(match, dataset);
    if (rows != expected)
        pl_key_refuse_length(&match->file, entry->path, rows, &(pl_key_dataset){sibling->path, .rows = expected},
                             advice_on_length(group, is_old, is_counts));
}

/* Keeps the input's own placement, and returns NULL; or returns the entry, whose placement is to be computed. */
static pl_job_entry *keep_or_compute(const matcher *match, const pl_key_dataset *dataset) {
    pl_job_entry *entry = pl_key_entry(match->job, dataset);
    const pl_placement *own = entry ? pl_entry_placement(entry, match->input) : NULL;
    if (!pl_is_appended_to(match->job, match->input) && (match->rebuilds || !own))
        return entry;
    if (own)
        (void)PL_PUSH(match->job->context, &entry->computed, *own);
    return NULL;
}

static void add_task(matcher *match, const pl_key_group *group, pl_job_entry *numbers, pl_job_entry *counts) {
    task work = {.matches = numbers || !group->numbers.path, .numbers = numbers, .counts = counts};
    if (!match->master.group.path) {
        locate_group(match, match->key->master, NULL, &match->master);
        match->events =
            pl_rows_in_input(&match->job->entries.items[(numbers ? numbers : counts)->numbered], match->input);
    }
    if (work.matches)
        locate_group(match, group, &match->master.group, &work.from);
    else
        locate_dataset(match, &group->numbers, &work.from);
    if (pl_key_group_rows(&work.from.group))
        (void)PL_PUSH(match->job->context, &match->tasks, work);
}

/* Numbers are computed from the columns, and counts from the columns or the numbers. What is not computed is checked.
 */
static void plan_group(matcher *match, const pl_key_group *group, bool is_first_rank) {
    pl_job_entry *numbers = keep_or_compute(match, &group->numbers);
    pl_job_entry *counts = keep_or_compute(match, &group->counts);
    if (!is_first_rank)
        return;
    if (!numbers || group->missing_column)
        check_length(match, group, &group->numbers);
    if (!counts || (group->missing_column && !group->numbers.path))
        check_length(match, group, &group->counts);
    if (numbers || counts)
        add_task(match, group, numbers, counts);
}

static void compute_input(matcher *match, const pl_input_share *share) {
    plait_context *context = match->job->context;
    match->input = share->input;
    match->file = (pl_key_file){context, .name = match->job->inputs[share->input]};
    match->tasks.count = 0;
    match->master.group.path = NULL;
    match->index = (pl_key_index){0};
    PL_EACH(group, match->key->groups)
        if (pl_ok(context))
            plan_group(match, group, share->start <= 0);
    bool any_matches = false;
    PL_EACH(work, match->tasks)
        any_matches |= work->matches;
    if (any_matches && pl_ok(context))
        index_master(match);
    if (match->tasks.count && pl_ok(context))
        pl_run_tasks(context, &(pl_tasks){match, match->tasks.count, run_task, task_is_pinned});
    PL_EACH(work, match->tasks)
        if (work->descends)
            match->disordered = pl_max(match->disordered, work->counts - match->job->entries.items);
    pl_key_index_destroy(&match->index);
}

static int64_t *list_last_joined(const pl_job *job) {
    int64_t *last = pl_allocate(job->context, job->entries.count, sizeof *last);
    if (!last)
        return NULL;
    for (int64_t at = 0; at < job->entries.count; at++)
        last[at] = PL_NONE;
    PL_EACH(entry, job->entries)
        if (pl_can_be_key_column(entry) && entry->seen->largest_size)
            last[entry->parent] = entry - job->entries.items;
    return last;
}

static void replace_placements(pl_job_entry *entry) {
    if (entry)
        pl_take_computed_placements(entry);
}

int64_t pl_compute_key(pl_job *job, const pl_key *key, bool rebuilds) {
    matcher match = {job, key, rebuilds, PL_NONE, .last_joined = list_last_joined(job)};
    PL_EACH(share, job->shares)
        compute_input(&match, share);
    PL_EACH(group, key->groups) {
        replace_placements(pl_key_entry(job, &group->numbers));
        replace_placements(pl_key_entry(job, &group->counts));
    }
    free(match.tasks.items);
    free(match.last_joined);
    return match.disordered;
}
