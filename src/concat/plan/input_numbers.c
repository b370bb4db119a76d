/* The rank that has an input's start reads its numbers. */
#include "concat/plan/input_numbers.h"

#include "core/collective.h"

enum {
    KEYS = 2
};

/* An input's numbers, for pl_stays_ascending. */
enum {
    HAS_ROWS,
    IS_CHANGED,
    FIRST_KEYS,
    LAST_KEYS = FIRST_KEYS + KEYS,
    WIDTH = LAST_KEYS + KEYS
};

double *pl_collect_input_numbers(pl_job *job, int width, pl_number_reader *read, const void *state) {
    _Static_assert(sizeof(double) == sizeof(int64_t), "the numbers are united by their bits");
    plait_context *context = job->context;
    void *numbers = pl_allocate_zeroed(context, job->input_count * width, sizeof(double));
    PL_EACH(share, job->shares)
        if (pl_ok(context) && pl_has_start_of(job, share->input))
            read(job, state, share->input, (double *)numbers + share->input * width);
    if (!pl_agree(context) && !pl_allreduce(context, numbers, job->input_count * width, MPI_BOR))
        return numbers;
    free(numbers);
    return NULL;
}

double pl_stored_number(pl_job *job, const pl_placement *slab, int64_t row) {
    pl_source source = pl_whole_source(job, slab);
    double value = 0;
    if (!source.spec->rank || pl_spec_row_elements(source.spec) != 1 || !pl_type_is_numeric(source.spec->type)) {
        pl_refuse(job, source.input, &(pl_job_entry){.path = source.path}, "should hold one number in each row");
        return value;
    }
    pl_box box;
    pl_spec_rows_box(source.spec, (pl_range){row, row + 1}, &box);
    pl_read_box(job->box_reader, 0, &source, &box, pl_type_native(PLAIT_TYPE_FLOAT64), NULL, &value);
    return value;
}

static void read_ends(pl_job *job, const void *state, int64_t input, double *numbers) {
    const pl_job_entry *const *columns = state;
    for (int key = 0; key < KEYS && columns[key]; key++) {
        const pl_placement *slab = pl_entry_placement(columns[key], input);
        if (!slab || !slab->source.rows)
            continue;
        numbers[HAS_ROWS] = 1;
        if (slab->changes || columns[key]->rule.action != PL_JOIN || !pl_source_is_in_file(&slab->source)) {
            numbers[IS_CHANGED] = 1;
            return;
        }
        numbers[FIRST_KEYS + key] = pl_stored_number(job, slab, 0);
        numbers[LAST_KEYS + key] = pl_stored_number(job, slab, slab->source.rows - 1);
    }
}

static bool is_in_order(const double *before, const double *after) {
    return before[0] < after[0] || (before[0] == after[0] && before[1] <= after[1]);
}

bool pl_stays_ascending(pl_job *job, const pl_job_entry *first, const pl_job_entry *second) {
    const pl_job_entry *columns[KEYS] = {first, second};
    double *all = pl_collect_input_numbers(job, WIDTH, read_ends, (const void *)columns);
    const double *last = NULL;
    bool ascends = all != NULL;
    for (int64_t input = 0; input < job->input_count && ascends; input++) {
        const double *own = all + input * WIDTH;
        if (own[HAS_ROWS] == 0)
            continue;
        ascends = own[IS_CHANGED] == 0 && (!last || is_in_order(last, own + FIRST_KEYS));
        last = own + LAST_KEYS;
    }
    free(all);
    return ascends;
}
