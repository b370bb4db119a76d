/* The table of conventions, and asking each in turn. */
#include "concat/conventions/conventions.h"

#include "concat/plan/carrying.h"
#include "concat/verify/verify.h"
#include "core/collective.h"

#include <stdio.h>
#include <string.h>

/* Where two have an answer, the earlier one's is taken. */
static const pl_convention *const CONVENTIONS[] = {&PL_MATLAB,
                                                   &PL_UNJOINABLE,
                                                   &PL_REMEMBERED_RULES,
                                                   &PL_LEGEND,
                                                   &PL_DIMENSION_SCALES,
                                                   &PL_CF_TIME,
                                                   &PL_CF,
                                                   &PL_NETCDF,
                                                   &PL_FMS,
                                                   &PL_NEMO,
                                                   &PL_PANDAS,
                                                   &PL_CTAPIPE,
                                                   &PL_PYTABLES,
                                                   &PL_ANNDATA_FRAMES,
                                                   &PL_ANNDATA,
                                                   &PL_TENX,
                                                   &PL_LOOM,
                                                   &PL_SONATA,
                                                   &PL_GADGET,
                                                   &PL_EPISODES,
                                                   &PL_EIGER,
                                                   &PL_NEXUS,
                                                   &PL_VAEX,
                                                   &PL_STAMPS,
                                                   &PL_OTHER_FORMATS};

/* One that does not hold for the job is empty. */
static const pl_convention *convention_at(const pl_job *job, int at) {
    static const pl_convention NONE = {0};
    const pl_convention *convention = CONVENTIONS[at];
    bool has_objects = convention->sees_carried || !job->options.nest;
    return has_objects && (convention->is_plain || pl_recognises_formats(job)) ? convention : &NONE;
}

/* Collective. Readies the entries for a hook of the convention; false after a failure. */
static bool enter_hook(pl_job *job, int at) {
    pl_hide_carried(job, !CONVENTIONS[at]->sees_carried);
    return !pl_agree(job->context);
}

/* Collective. */
static plait_status leave_hooks(pl_job *job) {
    pl_hide_carried(job, false);
    return pl_agree(job->context);
}

void pl_name_format(pl_job *job, const char *format) {
    char *names = job->summary.format;
    size_t used = strlen(names);
    if (!strstr(names, format))
        (void)snprintf(names + used, sizeof job->summary.format - used, "%s%s", used ? ", " : "", format);
}

void pl_claim(pl_job *job, pl_job_entry *entry, const char *format) {
    entry->format = format;
    pl_name_format(job, format);
}

const char *pl_claimed_by(const pl_job *job, const pl_job_entry *entry) {
    while (!entry->format && entry->parent != PL_NONE)
        entry = &job->entries.items[entry->parent];
    return entry->format;
}

void pl_conventions_list_attributes(pl_job *job) {
    for (int at = 0; at < PL_COUNT(CONVENTIONS); at++)
        for (const pl_known_attribute *known = convention_at(job, at)->attributes; known && known->name; known++) {
            int64_t listers = pl_max(pl_map_get(&job->known_attributes, known->name, strlen(known->name)), 0);
            pl_map_set(job->context, &job->known_attributes, known->name, strlen(known->name),
                       listers | INT64_C(1) << at);
        }
}

bool pl_conventions_number_on(pl_job *job, const char *path, pl_object_kind kind) {
    for (int at = 0; at < PL_COUNT(CONVENTIONS); at++)
        if (convention_at(job, at)->numbers_on && CONVENTIONS[at]->numbers_on(job, path, kind))
            return true;
    return false;
}

const char *pl_conventions_rename(pl_job *job, int64_t input, const pl_object *object) {
    const char *path = NULL;
    for (int at = 0; at < PL_COUNT(CONVENTIONS) && !path; at++)
        if (convention_at(job, at)->rename)
            path = CONVENTIONS[at]->rename(job, input, object);
    return path;
}

pl_rule pl_conventions_rule(pl_job *job, const pl_object *dataset) {
    pl_rule rule = {.action = PL_JOIN};
    for (int at = 0; at < PL_COUNT(CONVENTIONS) && rule.action == PL_JOIN; at++)
        if (convention_at(job, at)->recognise_dataset)
            CONVENTIONS[at]->recognise_dataset(job, dataset, &rule);
    return rule;
}

pl_known_attribute pl_conventions_know_attribute(const pl_job *job, const pl_attribute *attribute,
                                                 pl_action_id action) {
    pl_known_attribute found = {attribute->name, .rule = PL_WARN_IF_DIFFERENT};
    int64_t listers = pl_map_get(&job->known_attributes, attribute->name, strlen(attribute->name));
    for (int at = 0; listers > 0 && at < PL_COUNT(CONVENTIONS); at++)
        for (const pl_known_attribute *known = CONVENTIONS[at]->attributes; listers >> at & 1 && known->name; known++) {
            if (strcmp(attribute->name, known->name) != 0 || (known->applies && !known->applies(attribute, action)))
                continue;
            found.rule = found.rule == PL_WARN_IF_DIFFERENT ? known->rule : found.rule;
            found.is_noted |= known->is_noted;
        }
    return found;
}

bool pl_conventions_revise_scan(pl_job *job) {
    bool again = false;
    for (int at = 0; at < PL_COUNT(CONVENTIONS); at++)
        if (convention_at(job, at)->revise_scan && enter_hook(job, at))
            again |= CONVENTIONS[at]->revise_scan(job);
    return leave_hooks(job) || again;
}

/* Calls the member at `offset` of each convention that has it. */
static plait_status run_hooks(pl_job *job, size_t offset) {
    for (int at = 0; at < PL_COUNT(CONVENTIONS); at++) {
        void (*hook)(pl_job * job) = NULL;
        memcpy((void *)&hook, (const char *)convention_at(job, at) + offset, sizeof hook);
        if (hook && enter_hook(job, at))
            hook(job);
    }
    return leave_hooks(job);
}

plait_status pl_conventions_find_dimensions(pl_job *job) {
    return run_hooks(job, offsetof(pl_convention, find_dimensions));
}

plait_status pl_conventions_find_tiles(pl_job *job) {
    return run_hooks(job, offsetof(pl_convention, find_tiles));
}

plait_status pl_conventions_choose_rules(pl_job *job) {
    return run_hooks(job, offsetof(pl_convention, choose_rules));
}

plait_status pl_conventions_settle_values(pl_job *job) {
    return run_hooks(job, offsetof(pl_convention, settle_values));
}

plait_status pl_conventions_mend_attributes(pl_job *job) {
    return run_hooks(job, offsetof(pl_convention, mend_attributes));
}

plait_status pl_conventions_select_rows(pl_job *job) {
    return run_hooks(job, offsetof(pl_convention, select_rows));
}

static bool concerns(const pl_caution *caution, const char *name, const pl_attribute *attribute) {
    if (caution->attribute && !(attribute && pl_attribute_is(attribute, caution->attribute, caution->text)))
        return false;
    return !caution->name || !strcmp(name, caution->name);
}

const char *pl_conventions_caution(const char *path, const pl_attribute *attribute) {
    const char *name = pl_last_name(path);
    for (int at = 0; at < PL_COUNT(CONVENTIONS); at++)
        for (const pl_caution *caution = CONVENTIONS[at]->cautions; caution && caution->warning; caution++)
            if (concerns(caution, name, attribute))
                return caution->warning;
    return NULL;
}

plait_status pl_conventions_verify_derived(pl_verifier *verify) {
    for (int at = 0; at < PL_COUNT(CONVENTIONS); at++)
        if (convention_at(verify->job, at)->verify_derived && enter_hook(verify->job, at))
            CONVENTIONS[at]->verify_derived(verify);
    return leave_hooks(verify->job);
}

plait_status pl_conventions_verify_meaning(pl_verifier *verify) {
    for (int at = 0; at < PL_COUNT(CONVENTIONS); at++)
        if (convention_at(verify->job, at)->verify_meaning && enter_hook(verify->job, at))
            CONVENTIONS[at]->verify_meaning(verify);
    return leave_hooks(verify->job);
}

bool pl_conventions_mean_the_same(pl_job *job, const pl_attribute *found, const pl_attribute *expected) {
    for (int at = 0; at < PL_COUNT(CONVENTIONS); at++)
        if (convention_at(job, at)->means_the_same && CONVENTIONS[at]->means_the_same(job, found, expected))
            return true;
    return false;
}

const char *pl_conventions_explain_stray(const char *path) {
    const char *explanation = NULL;
    for (int at = 0; at < PL_COUNT(CONVENTIONS) && !explanation; at++)
        if (CONVENTIONS[at]->explain_stray)
            explanation = CONVENTIONS[at]->explain_stray(path);
    return explanation;
}
