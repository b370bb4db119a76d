/* SONATA: the nodes and edges of neural circuits, and the spikes and reports of their simulations. */
#include "concat/conventions/sonata.h"

#include "concat/verify/verify.h"
#include "core/collective.h"
#include "table/index_names.h"

/* Collective. */
static void for_each_population(pl_job *job, void (*step)(pl_job *job, pl_joined_population *population)) {
    for (int64_t at = 0; job->sonata && at < job->sonata->count && !pl_agree(job->context); at++)
        step(job, &job->sonata->items[at]);
}

/* Many programs that write the format leave these out, and none that reads it depends on their values. */
static void quieten_stamps(pl_job *job) {
    static const char *const NAMES[] = {"magic", "version"};
    for (int at = 0; at < PL_COUNT(NAMES) && strstr(job->summary.format, PL_SONATA_NAME); at++) {
        pl_merged_attribute *stamp = pl_entry_attribute(pl_job_find(job, "/"), NAMES[at]);
        if (stamp && stamp->rule == PL_WARN_IF_DIFFERENT)
            stamp->rule = PL_NOTE_IF_DIFFERENT;
    }
}

static void choose_rules(pl_job *job) {
    if (!pl_recognises_formats(job) || job->tiling || job->options.new_dimension)
        return;
    pl_find_populations(job);
    if (pl_agree(job->context))
        return;
    for_each_population(job, pl_choose_id_types);
    for_each_population(job, pl_expect_group_pointers);
    for_each_population(job, pl_share_rule_of_ids);
    for_each_population(job, pl_drop_edge_indices);
    pl_expect_libraries(job);
    pl_plan_reports(job);
}

static void settle_values(pl_job *job) {
    for_each_population(job, pl_mend_group_columns);
    for_each_population(job, pl_check_group_columns);
    pl_unite_libraries(job);
    for_each_population(job, pl_settle_node_ids);
    for_each_population(job, pl_settle_edge_ends);
    for_each_population(job, pl_settle_group_pointers);
}

static void mend_attributes(pl_job *job) {
    if (!pl_recognises_formats(job) || job->tiling || job->options.new_dimension)
        return;
    pl_mend_spike_sorting(job);
    pl_mend_reports(job);
    quieten_stamps(job);
    for_each_population(job, pl_check_node_populations);
    if (!job->selection)
        for_each_population(job, pl_compute_edge_indices);
}

static void select_rows(pl_job *job) {
    for_each_population(job, pl_select_group_rows);
    for_each_population(job, pl_compute_edge_indices);
}

static void verify_meaning(pl_verifier *verify) {
    if (!verify->job->sonata)
        return;
    PL_EACH(population, *verify->job->sonata)
        pl_verify_group_pointers(verify, population);
    pl_verify_libraries(verify);
}

static const char *explain_stray(const char *path) {
    if (strstr(path, "/edges/") != path || !strstr(path, "/" PL_INDICES))
        return NULL;
    return "is no index of the edges as they are now; `plait sonata index --force` makes one";
}

static const char STALE[] = "a SONATA edge index does not cover the joined edges until `plait sonata index --force`";
static const pl_caution CAUTIONS[] = {{STALE, .name = PL_INDEX_BY_SOURCE}, {STALE, .name = PL_INDEX_BY_TARGET}, {0}};

const pl_convention PL_SONATA = {.is_plain = true,
                                 .revise_scan = pl_include_sonata_companions,
                                 .choose_rules = choose_rules,
                                 .settle_values = settle_values,
                                 .mend_attributes = mend_attributes,
                                 .select_rows = select_rows,
                                 .cautions = CAUTIONS,
                                 .verify_derived = pl_verify_edge_indices,
                                 .verify_meaning = verify_meaning,
                                 .explain_stray = explain_stray};
