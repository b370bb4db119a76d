/* Comparing the attributes and comment of one object of the output with those that the inputs and options give it. */
#include "concat/plan/attributes.h"
#include "concat/conventions/conventions.h"
#include "concat/verify/verify.h"

static bool refers_to_the_same(const pl_verifier *verify, const pl_attribute *found, const pl_attribute *expected) {
    plait_context *context = verify->job->context;
    pl_arena arena = {0};
    pl_attribute copy;
    bool is_copied = expected->values && pl_type_holds(expected->type, PL_REFERENCE) &&
                     pl_attribute_copy(context, &arena, expected, &copy);
    if (is_copied)
        pl_name_as_in_output(verify, &arena, copy.type, copy.count, (void *)copy.values);
    bool is_same = is_copied && pl_attributes_equal(context, &copy, found);
    pl_arena_clear(&arena);
    return is_same;
}

/* `expected` may be NULL. */
static bool is_as_expected(const pl_verifier *verify, const pl_attribute *found, const pl_attribute *expected) {
    pl_job *job = verify->job;
    if (!found->values)
        return false;
    return (expected && pl_attributes_equal(job->context, expected, found)) ||
           pl_conventions_mean_the_same(job, found, expected) ||
           (expected && refers_to_the_same(verify, found, expected));
}

static void refuse_attribute(pl_job *job, const char *path, const char *name, const pl_merged_attribute *expected) {
    const pl_job_entry place = {.path = path};
    if (!expected)
        pl_refuse(job, PL_NONE, &place, "attribute '%s' is in no input, and no option gives it", name);
    else if (expected->input == PL_NONE)
        pl_refuse(job, PL_NONE, &place, "attribute '%s' does not say what the options do", name);
    else
        pl_refuse(job, PL_NONE, &place, "attribute '%s' differs from that in %s", name, job->inputs[expected->input]);
}

static void verify_comment(pl_job *job, const pl_job_entry *entry, const pl_object *found) {
    const char *expected = entry ? entry->comment.text : NULL, *comment = found->attributes->comment;
    if (comment && !expected)
        pl_refuse(job, PL_NONE, &(pl_job_entry){.path = found->path}, "has a comment that is in no input");
    else if (expected && (!comment || strcmp(comment, expected) != 0))
        pl_refuse(job, PL_NONE, entry, "lacks the comment that it has in %s", job->inputs[entry->comment.input]);
}

bool pl_verify_attributes(const pl_verifier *verify, const pl_job_entry *entry, const pl_object *found, bool is_key) {
    pl_job *job = verify->job;
    const pl_merged_attribute *attributes = entry ? entry->attributes.items : NULL;
    int64_t count = entry ? entry->attributes.count : 0;
    pl_map unmatched = {0};
    bool has_new_definition = false;
    for (int64_t at = 0; at < count; at++)
        pl_map_set(job->context, &unmatched, attributes[at].value.name, strlen(attributes[at].value.name), at);
    for (int64_t at = 0; at < found->attributes->count && pl_ok(job->context); at++) {
        const pl_attribute *attribute = &found->attributes->items[at];
        int64_t match = pl_map_get(&unmatched, attribute->name, strlen(attribute->name));
        const pl_merged_attribute *expected = attributes && match != PL_NONE ? &attributes[match] : NULL;
        pl_map_set(job->context, &unmatched, attribute->name, strlen(attribute->name), PL_NONE);
        if (is_as_expected(verify, attribute, expected ? &expected->value : NULL))
            continue;
        if (is_key && !strcmp(attribute->name, PL_KEY_ATTRIBUTE))
            has_new_definition = true;
        else
            refuse_attribute(job, found->path, attribute->name, expected);
    }
    /* plait's own attributes hold no input's data, and other programs that join files do not write them. */
    for (int64_t at = 0; at < count; at++) {
        const char *name = attributes[at].value.name;
        if (pl_map_get(&unmatched, name, strlen(name)) == PL_NONE)
            continue;
        if (attributes[at].input != PL_NONE)
            pl_refuse(job, PL_NONE, entry, "attribute '%s' is missing, and is in %s", name,
                      job->inputs[attributes[at].input]);
        else if (attributes[at].is_given)
            pl_refuse(job, PL_NONE, entry, "attribute '%s' is missing, and an option gives it", name);
    }
    pl_map_clear(&unmatched);
    verify_comment(job, entry, found);
    return has_new_definition;
}
