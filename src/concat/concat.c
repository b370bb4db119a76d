/* plait_concat, plait_extract and plait_verify: the steps of a job, in order. steps.h says what each does. */
#include "concat/conventions/conventions.h"
#include "concat/inputs/inputs.h"
#include "concat/steps.h"
#include "core/collective.h"
#include "table/selection.h"

/* What a job can be. A step may be only for jobs that are all of some of these. */
enum {
    VERIFYING = 1,
    JOINING = 2, /* also in a dry run */
    WRITING = 4,
    EXTRACTING = 8,
    APPENDING = 16
};

/* The summary's clocks. */
typedef enum phase {
    SCAN,
    PLAN,
    CREATE,
    MOVE,
    COMMIT
} phase;

static const struct {
    phase phase;
    plait_status (*run)(pl_job *job);
    unsigned only;
} STEPS[] = {
    {SCAN, .run = pl_start_verifying, .only = VERIFYING},
    {SCAN, .run = pl_sort_inputs},
    {SCAN, .run = pl_share_inputs},
    {SCAN, .run = pl_open_output, .only = JOINING},
    {SCAN, .run = pl_scan},

    {PLAN, .run = pl_find_dimensions},
    {PLAN, .run = pl_find_tiles},
    {PLAN, .run = pl_decide_schema},
    {PLAN, .run = pl_conventions_settle_values},
    {PLAN, .run = pl_fill_missing},
    {PLAN, .run = pl_add_up_datasets},
    {PLAN, .run = pl_add_source_columns},
    {PLAN, .run = pl_check_once},
    {PLAN, .run = pl_build_keys},
    {PLAN, .run = pl_shift_ids},
    {PLAN, .run = pl_place_slabs},
    {PLAN, .run = pl_place_tiles},
    {PLAN, .run = pl_review_lengths},
    {PLAN, .run = pl_drop_repeated_times},
    {PLAN, .run = pl_review},
    {PLAN, .run = pl_choose_methods, .only = JOINING},
    {PLAN, .run = pl_prepare_growth, .only = APPENDING},
    {PLAN, .run = pl_choose_encoders, .only = JOINING},
    {PLAN, .run = pl_select_rows, .only = EXTRACTING},
    {PLAN, .run = pl_describe, .only = JOINING},

    {CREATE, .run = pl_create_objects, .only = WRITING},
    {MOVE, .run = pl_write_by_hdf5, .only = WRITING},
    {MOVE, .run = pl_store_entries, .only = WRITING},
    {MOVE, .run = pl_move_selected_rows, .only = WRITING | EXTRACTING},
    {MOVE, .run = pl_write_derived, .only = WRITING},
    {COMMIT, .run = pl_demand_proof, .only = WRITING},
    {COMMIT, .run = pl_commit_output, .only = WRITING},

    {MOVE, .run = pl_compare_output, .only = VERIFYING},
};

static unsigned kind_of(const pl_job *job) {
    if (job->verifying)
        return VERIFYING;
    return JOINING | (job->options.dry_run ? 0 : WRITING) | (job->selection ? EXTRACTING : 0) |
           (job->options.append ? APPENDING : 0);
}

plait_status pl_run_job(pl_job *job, int64_t input_count, const char *const *inputs,
                        const plait_concat_options *options, plait_concat_summary *summary) {
    plait_concat_summary *own = &job->summary;
    double *seconds[] = {[SCAN] = &own->scan_seconds,
                         [PLAN] = &own->plan_seconds,
                         [CREATE] = &own->create_seconds,
                         [MOVE] = &own->move_seconds,
                         [COMMIT] = &own->commit_seconds};
    double since = pl_now();
    plait_status status = pl_job_start(job, input_count, inputs, options);
    for (int at = 0; at < PL_COUNT(STEPS) && !status; at++) {
        if (STEPS[at].only & ~kind_of(job))
            continue;
        status = STEPS[at].run(job);
        double now = pl_now();
        *seconds[STEPS[at].phase] += now - since;
        since = now;
    }
    pl_result_write(summary, own, sizeof *own);
    return pl_job_finish(job);
}

plait_status plait_concat(plait_context *context, const char *output, int64_t input_count, const char *const *inputs,
                          const plait_concat_options *options, plait_concat_summary *summary) {
    if (!pl_enter(context, __func__))
        return pl_status(context);
    pl_job job = {.context = context, .output_path = output};
    return pl_run_job(&job, input_count, inputs, options, summary);
}

plait_status plait_extract(plait_context *context, const char *output, int64_t input_count, const char *const *inputs,
                           const plait_selection *selection, const plait_concat_options *options,
                           plait_concat_summary *summary) {
    if (!pl_enter(context, __func__))
        return pl_status(context);
    if (selection)
        pl_match(context, selection->ranges, (size_t)selection->count * sizeof *selection->ranges);
    else
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "plait_extract: there is no selection");
    pl_job job = {.context = context, .output_path = output, .selection = selection};
    return pl_run_job(&job, input_count, inputs, options, summary);
}

plait_status plait_verify(plait_context *context, const char *output, int64_t input_count, const char *const *inputs,
                          const plait_concat_options *options, plait_concat_summary *summary) {
    if (!pl_enter(context, __func__))
        return pl_status(context);
    pl_job job = {.context = context, .output_path = output, .verifying = true};
    return pl_run_job(&job, input_count, inputs, options, summary);
}

plait_status plait_concat_order(plait_context *context, int64_t input_count, const char *const *inputs,
                                const char *const *sort_by, int64_t *order) {
    if (!pl_enter(context, __func__))
        return pl_status(context);
    if (!sort_by || !*sort_by || !order)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "plait_concat_order: `sort_by` and `order` are needed");
    pl_job job = {.context = context, .output_path = "-"};
    plait_concat_options options = {.size = sizeof options, .sort_by = sort_by};
    if (!pl_job_start(&job, input_count, inputs, &options))
        pl_order_inputs(&job, 0, order);
    return pl_job_finish(&job);
}
