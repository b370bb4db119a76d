/* MATLAB's version 7.3 files. Its arrays are stored with their axes reversed, and its cells and arrays of structs are
 * references to parts under /#refs#. */
#include "concat/conventions/conventions.h"

static const char PARTS[] = "/#refs#";

static bool is_variable(const pl_job_entry *entry) {
    return entry->kind == PL_DATASET && !pl_glob_covers(PARTS, entry->path) &&
           !pl_glob_covers("/#subsystem#", entry->path);
}

static bool holds_references(const pl_job_entry *entry) {
    return entry->kind == PL_DATASET && pl_type_holds(entry->seen->largest->type, PL_REFERENCE);
}

static void refuse_references(pl_job *job, const pl_job_entry *entry) {
    bool is_cell = pl_entry_attribute(entry, "MATLAB_class") != NULL;
    pl_refuse_structure(job, entry, is_cell ? "a MATLAB cell" : "a field of a MATLAB array of structs",
                        "it refers to parts that each file names alike");
}

/* The parts go with the variables that refer to them: they are kept once, or left out if none does. */
static void choose_for_parts(pl_job *job, pl_job_entry *parts) {
    bool are_used = false;
    PL_EACH(entry, job->entries) {
        if (!holds_references(entry) || pl_glob_covers(PARTS, entry->path))
            continue;
        are_used = true;
        if (is_variable(entry) && entry->rule.action == PL_JOIN && entry->seen->input_count > 1)
            refuse_references(job, entry);
    }
    if (!are_used) {
        pl_job_explain(job, "%s is left out, as no joined variable refers to it", PARTS);
        pl_leave_out(job, parts, false);
        return;
    }
    PL_EACH(entry, job->entries)
        if (entry->kind == PL_DATASET && !is_variable(entry) && entry->rule.action == PL_JOIN)
            entry->rule =
                (pl_rule){.action = PL_ONCE, .reason = "a part of MATLAB's cells", .advice = "--exclude the cells"};
}

/* An empty array is stored as its shape. */
static void choose_for_empty_array(pl_job *job, pl_job_entry *entry, const pl_merged_attribute *mark) {
    if (mark->absent_from != PL_NONE)
        pl_refuse(job, mark->input, entry, "is an empty MATLAB array, unlike in %s; --exclude leaves it out",
                  job->inputs[mark->absent_from]);
    entry->rule = (pl_rule){.action = PL_ONCE, .reason = "an empty MATLAB array"};
}

static void choose_rules(pl_job *job) {
    pl_job_entry *parts = pl_job_find(job, PARTS);
    pl_names arrays = {0};
    bool is_matlab = false;
    PL_EACH(entry, job->entries)
        is_matlab |= entry->kind != PL_ABSENT &&
                     (pl_entry_attribute(entry, "MATLAB_class") || (parts && holds_references(entry)));
    if (!is_matlab)
        return;
    pl_claim(job, pl_job_find(job, "/"), "MATLAB");
    if (job->input_count == 1)
        return;
    job->user_block.differs_in = PL_NONE; /* it tells when the file was saved */
    if (parts)
        choose_for_parts(job, parts);
    PL_EACH(entry, job->entries) {
        if (!is_variable(entry) || entry->rule.action != PL_JOIN || !pl_entry_attribute(entry, "MATLAB_class"))
            continue;
        const pl_merged_attribute *empty = pl_entry_attribute(entry, "MATLAB_empty");
        if (empty)
            choose_for_empty_array(job, entry, empty);
        else if (pl_entry_rank(entry) > 1 && !entry->has_given_axis && !entry->old_spec && entry->seen->input_count > 1)
            pl_names_add(&arrays, entry->path);
    }
    if (arrays.length)
        pl_job_warn(job,
                    "%s: MATLAB stores axes in reverse, so these are joined along its last dimension, as [A, B] joins "
                    "matrices; --axis 0 confirms that, and --axis -1 joins them as [A; B] does: %s",
                    job->inputs[0], pl_names_text(&arrays));
}

const pl_convention PL_MATLAB = {.choose_rules = choose_rules};
