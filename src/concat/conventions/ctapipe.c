/* ctapipe's files, which PyTables writes. Events are known by their ids and not by their rows, so each table is joined
 * by itself, and a telescope that saw nothing has none. */
#include "concat/conventions/conventions.h"
#include "concat/plan/attributes.h"
#include "concat/plan/labels.h"
#include "concat/plan/tallies.h"

#include <fnmatch.h>

static const char VERSION[] = "CTA PRODUCT DATA MODEL VERSION";

static bool is_ctapipe(const pl_job *job) {
    return pl_entry_attribute(pl_job_find(job, "/"), VERSION) && pl_job_find(job, "/configuration/instrument");
}

static bool is_plain_table(const pl_job_entry *entry) {
    return entry->kind == PL_DATASET && entry->rule.action == PL_JOIN && !entry->rule.given && entry->axis == 0;
}

static bool is_statistics(const pl_job_entry *entry) {
    bool is_named = pl_glob_covers("/dl1/service/image_statistics", entry->path) ||
                    pl_glob_covers("/dl2/service/tel_event_statistics", entry->path);
    return is_named && is_plain_table(entry) && entry->seen->largest->type->kind == PL_COMPOUND;
}

/* Columns' units and scales, which are in attributes, under either of the names that ctapipe has used. */
static bool bears_on_values(const char *name) {
    return !fnmatch("*_UNIT", name, 0) || !fnmatch("*_TRANSFORM*", name, 0) || !fnmatch("*_TIME_[FS]*", name, 0) ||
           !fnmatch("CTAFIELD_*_NAME", name, 0);
}

static bool is_stamp(const char *name) {
    return !fnmatch("CTA *", name, 0) || !fnmatch("CTAPIPE_VERSION", name, 0);
}

static void judge_attributes(const pl_job_entry *entry) {
    PL_EACH(merged, entry->attributes) {
        const char *name = merged->value.name;
        if (merged->is_given || merged->rule != PL_WARN_IF_DIFFERENT)
            continue;
        if (pl_attribute_is(&merged->value, VERSION, NULL) || bears_on_values(name))
            merged->rule = PL_REFUSE_IF_DIFFERENT;
        else if (is_stamp(name))
            merged->rule = PL_NOTE_IF_DIFFERENT;
    }
}

static void choose_rules(pl_job *job) {
    if (!is_ctapipe(job))
        return;
    pl_claim(job, pl_job_find(job, "/"), "ctapipe");
    PL_EACH(entry, job->entries) {
        judge_attributes(entry);
        if (!is_plain_table(entry))
            continue;
        entry->settles_missing = !fnmatch("tel_*", pl_last_name(entry->path), 0);
        if (pl_glob_covers("/configuration/instrument", entry->path))
            entry->rule = (pl_rule){.action = PL_ONCE,
                                    .reason = "ctapipe's description of the array",
                                    .advice = "join each array's files by themselves"};
        else if (pl_glob_covers("*.__table_column_meta__", entry->path))
            entry->rule = (pl_rule){
                .action = PL_ONCE, .reason = "astropy's description of a table", .advice = "--exclude leaves it out"};
        if (entry->rule.action == PL_ONCE || is_statistics(entry))
            pl_keep_first_attribute(entry, "NROWS");
    }
    pl_job_explain(job, "ctapipe's tables are joined each by itself, the array's description is kept once, and the "
                        "statistics of its cuts are added up");
}

/* Collective. ctapipe's own merger refuses this too. */
static void refuse_repeated_observations(pl_job *job) {
    const pl_job_entry *blocks = pl_job_find(job, "/configuration/observation/observation_block");
    if (!blocks || !is_plain_table(blocks))
        return;
    pl_labels ids = {.place = {blocks->path, .member = "obs_id"}, .merges_repeats = true};
    char text[PL_TYPE_TEXT_SIZE];
    if (pl_unite_labels(job, &ids, 1))
        return;
    for (int64_t code = 0; code < ids.count; code++)
        if (ids.input_counts[code] > 1)
            pl_refuse(
                job, PL_NONE, blocks,
                "several inputs have the obs_id %s; if they are parts of one observation, give --once /configuration",
                pl_label_text(&ids, code, text));
}

static void settle_values(pl_job *job) {
    static const char *const COUNTS[] = {"counts", "cumulative_counts", NULL};
    if (!is_ctapipe(job))
        return;
    refuse_repeated_observations(job);
    PL_EACH(entry, job->entries)
        if (is_statistics(entry))
            pl_add_up_tallies(job, entry, "criteria", COUNTS);
}

const pl_convention PL_CTAPIPE = {.choose_rules = choose_rules, .settle_values = settle_values};
