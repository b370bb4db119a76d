/* The table of conventions, and asking each in turn. */
#include "concat/conventions/conventions.h"

#include "core/collective.h"

#include <string.h>

/* Where two have an answer, the earlier one's is taken. */
static const pl_convention *const CONVENTIONS[] = {
    &PL_REMEMBERED_RULES, &PL_LEGEND,  &PL_DIMENSION_SCALES, &PL_NETCDF,       &PL_FMS, &PL_NEMO,
    &PL_PYTABLES,         &PL_ANNDATA, &PL_SONATA,           &PL_OTHER_FORMATS};

pl_rule pl_conventions_rule(pl_job *job, const pl_object *dataset) {
    pl_rule rule = {.action = PL_JOIN};
    for (int at = 0; at < PL_COUNT(CONVENTIONS) && rule.action == PL_JOIN; at++)
        if (CONVENTIONS[at]->recognise_dataset)
            CONVENTIONS[at]->recognise_dataset(job, dataset, &rule);
    return rule;
}

pl_attribute_rule pl_conventions_attribute_rule(const pl_attribute *attribute, pl_action_id action) {
    for (int at = 0; at < PL_COUNT(CONVENTIONS); at++)
        for (const pl_known_attribute *known = CONVENTIONS[at]->attributes; known && known->name; known++)
            if (!strcmp(attribute->name, known->name) && (!known->applies || known->applies(attribute, action)))
                return known->rule;
    return PL_WARN_IF_DIFFERENT;
}

void pl_conventions_find_dimensions(pl_job *job) {
    for (int at = 0; at < PL_COUNT(CONVENTIONS) && pl_ok(job->context); at++)
        if (CONVENTIONS[at]->find_dimensions)
            CONVENTIONS[at]->find_dimensions(job);
}

void pl_conventions_find_tiles(pl_job *job) {
    for (int at = 0; at < PL_COUNT(CONVENTIONS); at++)
        if (CONVENTIONS[at]->find_tiles && !pl_agree(job->context) && !job->tiling)
            CONVENTIONS[at]->find_tiles(job);
}

void pl_conventions_choose_rules(pl_job *job) {
    for (int at = 0; at < PL_COUNT(CONVENTIONS) && pl_ok(job->context); at++)
        if (CONVENTIONS[at]->choose_rules)
            CONVENTIONS[at]->choose_rules(job);
}

void pl_conventions_mend_attributes(pl_job *job) {
    for (int at = 0; at < PL_COUNT(CONVENTIONS) && pl_ok(job->context); at++)
        if (CONVENTIONS[at]->mend_attributes)
            CONVENTIONS[at]->mend_attributes(job);
}

bool pl_attribute_is(const pl_attribute *attribute, const char *name, const char *text) {
    const char *own = NULL;
    size_t length = 0;
    if (strcmp(attribute->name, name) != 0)
        return false;
    return !text ||
           (pl_attribute_text(attribute, &own, &length) && length == strlen(text) && !memcmp(own, text, length));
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

plait_status pl_conventions_verify_derived(struct pl_verifier *verify) {
    plait_status status = PLAIT_OK;
    for (int at = 0; at < PL_COUNT(CONVENTIONS) && !status; at++)
        if (CONVENTIONS[at]->verify_derived)
            status = CONVENTIONS[at]->verify_derived(verify);
    return status;
}

bool pl_conventions_mean_the_same(pl_job *job, const pl_attribute *found, const pl_attribute *expected) {
    for (int at = 0; at < PL_COUNT(CONVENTIONS); at++)
        if (CONVENTIONS[at]->means_the_same && CONVENTIONS[at]->means_the_same(job, found, expected))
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
