/* Matching rows to a master of any size.
 *
 * The master's rows, and each run of equal rows in the groups, go to the rank that their tuple's hash chooses, and are
 * sorted by that hash. One pass over both finds each run's event. The answers go back, and are sorted by row. */
#include "key/match.h"
#include "sort/sorter.h"

/* The words of a record. The master's rows and the groups' runs have the same words. */
enum {
    HASH,
    GROUP,
    ROW,
    LENGTH,
    TUPLE,
    MOST_WORDS = TUPLE + PL_MOST_KEY_VALUES
};

enum {
    HASH_BITS = 44 /* few tuples share one, and they sort in four passes */
};

typedef struct answer {
    int64_t place; /* the run's first row, counted on through all groups */
    int64_t length, event;
} answer;

enum {
    ANSWER_WORDS = sizeof(answer) / sizeof(int64_t)
};

typedef struct merge {
    pl_matching *job;
    plait_context *context;
    const pl_key_file *file;
    int width, words;
    pl_sorter *events, *runs, *answers;
    int64_t *first_places;      /* for each group */
    const int64_t *next_event;  /* the first one not yet in `same_hash` */
    PL_LIST(int64_t) same_hash; /* the master's records that have the hash last reached */
} merge;

static void put_record(const merge *state, pl_sorter *sorter, int64_t *record) {
    uint64_t hash = pl_tuple_hash(record + TUPLE, state->width);
    record[HASH] = (int64_t)(hash >> (64U - HASH_BITS));
    pl_sorter_put(sorter, (int)(hash % (uint64_t)state->context->size), record);
}

/* `number` is the group's place in the job, or -1 for the master's own rows, of which equal ones stay apart. */
static void put_window(const merge *state, const pl_key_group *group, int64_t number, const pl_tuples *rows,
                       pl_range window) {
    int64_t record[MOST_WORDS] = {[GROUP] = number}, next[PL_MOST_KEY_VALUES] = {0};
    for (int64_t at = 0, end = 0; at < pl_length(window) && pl_ok(state->context); at = end) {
        pl_tuples_get(rows, at, record + TUPLE);
        for (end = at + 1; number >= 0 && end < pl_length(window); end++) {
            pl_tuples_get(rows, end, next);
            if (pl_tuple_compare(record + TUPLE, next, state->width))
                break;
        }
        record[ROW] = window.start + at;
        record[LENGTH] = end - at;
        if (pl_tuple_differs_in_sign(&group->tuple, &state->job->master->tuple, record + TUPLE))
            pl_key_refuse_absent(state->file, state->job->master, group, record + TUPLE, record[ROW]);
        put_record(state, number < 0 ? state->events : state->runs, record);
    }
}

/* Collective. */
static plait_status send_group(merge *state, const pl_key_group *group, int64_t number) {
    pl_matching *job = state->job;
    int64_t most = pl_min(pl_sorter_batch(state->context, state->words), pl_key_group_rows(group));
    pl_tuples rows;
    pl_tuples_create(state->context, group, most, &rows);
    pl_sweep sweep = pl_sweep_blocks(job->keys->table, pl_matching_column(job, group), most);
    while (pl_sweep_next(&sweep, rows.request_count, rows.requests)) {
        put_window(state, group, number, &rows, sweep.window);
        pl_matching_progress(job, number < 0 ? 0 : pl_length(sweep.window));
        if (pl_sorter_send(number < 0 ? state->events : state->runs))
            break;
    }
    free(rows.values);
    return pl_status(state->context);
}

static const int64_t *find_tuple(const merge *state, const int64_t *record) {
    for (int64_t at = 0; at < state->same_hash.count; at += state->words)
        if (!pl_tuple_compare(state->same_hash.items + at + TUPLE, record + TUPLE, state->width))
            return state->same_hash.items + at;
    return NULL;
}

/* Takes the master's records up to this hash. Equal tuples have equal hashes, so a repeat shows here. */
static void advance_events(merge *state, int64_t hash) {
    for (; state->next_event && state->next_event[HASH] <= hash; state->next_event = pl_sorter_next(state->events)) {
        const int64_t *event = state->next_event;
        if (state->same_hash.count && state->same_hash.items[HASH] != event[HASH])
            state->same_hash.count = 0;
        const int64_t *twin = find_tuple(state, event);
        if (twin)
            pl_key_refuse_repeat(state->file, state->job->master, event + TUPLE, twin[ROW], event[ROW]);
        else if (PL_RESERVE(state->context, &state->same_hash, state->same_hash.count + state->words))
            for (int at = 0; at < state->words; at++)
                state->same_hash.items[state->same_hash.count++] = event[at];
    }
}

/* False once there are no more runs. */
static bool answer_batch(merge *state) {
    for (int64_t left = pl_sorter_batch(state->context, ANSWER_WORDS); left > 0; left--) {
        const int64_t *run = pl_sorter_next(state->runs);
        advance_events(state, run ? run[HASH] : INT64_MAX);
        if (!run)
            return false;
        const pl_key_group *group = state->job->groups.items[run[GROUP]];
        const int64_t *event = find_tuple(state, run);
        if (!event) {
            pl_key_refuse_absent(state->file, state->job->master, group, run + TUPLE, run[ROW]);
            return false;
        }
        answer found = {state->first_places[run[GROUP]] + run[ROW], run[LENGTH], event[ROW]};
        pl_sorter_put(state->answers, pl_block_owner(pl_key_group_rows(group), state->context->size, run[ROW]),
                      &found.place);
    }
    return true;
}

/* Collective. */
static plait_status answer_runs(merge *state) {
    state->next_event = pl_sorter_next(state->events);
    for (int64_t more = true; more;) {
        more = answer_batch(state);
        pl_matching_progress(state->job, 0);
        if (pl_sorter_send(state->answers) || pl_agree_max(state->context, &more))
            return pl_status(state->context);
    }
    for (const answer *found = NULL; (found = (const answer *)pl_sorter_next(state->answers));)
        for (int64_t at = 0; at < found->length; at++)
            pl_spool_append(state->job->spool, &found->event, sizeof found->event);
    return pl_agree(state->context);
}

plait_status pl_match_by_sorting(pl_matching *job) {
    plait_context *context = job->context;
    merge state = {job, context, &job->keys->file, .width = job->master->tuple.width};
    state.words = TUPLE + state.width;
    state.events = pl_sorter_create(context, state.words);
    state.runs = pl_sorter_create(context, state.words);
    state.answers = pl_sorter_create(context, ANSWER_WORDS);
    state.first_places = pl_allocate_zeroed(context, job->groups.count + 1, sizeof *state.first_places);
    plait_status status = send_group(&state, job->master, -1);
    for (int64_t at = 0; at < job->groups.count && !status; at++) {
        state.first_places[at + 1] = state.first_places[at] + pl_key_group_rows(job->groups.items[at]);
        status = send_group(&state, job->groups.items[at], at);
    }
    if (!status)
        status = answer_runs(&state);
    pl_sorter_destroy(state.events);
    pl_sorter_destroy(state.runs);
    pl_sorter_destroy(state.answers);
    free(state.first_places);
    free(state.same_hash.items);
    return status;
}
