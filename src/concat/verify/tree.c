/* Walking the output: each object and link must be one that the inputs and options give, and none may be missing. */
#include "concat/conventions/conventions.h"
#include "concat/plan/carrying.h"
#include "concat/verify/verify.h"

static void refuse_stray(pl_job *job, const pl_object *found) {
    const char *explanation = pl_conventions_explain_stray(found->path);
    pl_refuse(job, PL_NONE, &(pl_job_entry){.path = found->path}, "is in no input%s%s", explanation ? ", and " : "",
              explanation ? PL_SPELL(job->context, explanation) : "");
}

/* The walk passes over what needs another file, so that what is left out may. Finding it again gives the failure. */
static bool stays_in_file(const pl_verifier *verify, const pl_object *found) {
    plait_context *context = verify->job->context;
    pl_object reached;
    bool is_link = found->kind == PL_SOFT_LINK;
    if (is_link || (found->kind == PL_DATASET && !found->spec))
        pl_h5_find(verify->output, found->path, &reached);
    /* A circle of links leads nowhere, here as in the inputs. */
    if (is_link && pl_status(context) == PLAIT_ERROR_LIMIT)
        pl_forgive(context);
    return pl_ok(context);
}

static void compare_with_entry(pl_verifier *verify, const pl_job_entry *entry, const pl_object *found) {
    pl_job *job = verify->job;
    if (found->kind != entry->kind || (entry->seen->target && strcmp(entry->seen->target, found->target) != 0))
        pl_refuse(job, PL_NONE, entry, "is another kind of object, or leads elsewhere, than in %s",
                  job->inputs[entry->seen->first_input]);
    else if (entry->kind == PL_DATASET)
        pl_verify_spec(verify, entry, found);
    else if (entry->kind == PL_NAMED_TYPE && !pl_type_equal(found->spec->type, entry->seen->largest->type))
        pl_refuse(job, PL_NONE, entry, "is another type than in %s", job->inputs[entry->seen->first_input]);
}

/* What a convention leaves out of an append, and does not remove. */
static bool stays_as_it_was(const pl_job *job, const char *path) {
    int64_t number = pl_map_get(&job->catalog.by_path, path, strlen(path));
    const pl_job_entry *old = number == PL_NONE ? NULL : &job->entries.items[number];
    return old && pl_is_appended_to(job, old->seen->first_input) && !old->is_removed;
}

static void compare_object(void *state, const pl_object *found) {
    pl_verifier *verify = state;
    pl_job *job = verify->job;
    pl_job_entry *entry = pl_job_find(job, found->path);
    if (!entry && (pl_is_left_out(job, pl_path_for_patterns(job, found->path)) || stays_as_it_was(job, found->path)))
        return;
    if (!stays_in_file(verify, found))
        return;
    bool is_dataset = found->kind == PL_DATASET, is_derived = pl_is_derived(verify, found->path);
    bool is_key = is_dataset && (entry ? entry->rule.action == PL_KEY : pl_has_key_suffix(found->path));
    bool is_new = entry ? is_key && !pl_same_row_shape(found->spec, entry->spec) : is_dataset && !is_derived;
    if (is_new)
        pl_map_set(job->context, &verify->derived, found->path, strlen(found->path), 0);
    else if (!entry && !is_derived)
        refuse_stray(job, found);
    else if (!is_derived)
        compare_with_entry(verify, entry, found);
    if (entry)
        entry->visited = true;
    bool has_new_definition =
        !found->target && pl_ok(job->context) && pl_verify_attributes(verify, entry, found, is_key);
    if (is_new || is_key)
        (void)PL_PUSH(job->context, &verify->additions,
                      (pl_addition){pl_keep_object(job, found), is_new, has_new_definition});
}

static pl_admission admit(void *state, const char *path) {
    pl_job *job = ((pl_verifier *)state)->job;
    /* The output may hold more than is included, and then the first name of an object that is. An append leaves links
     * that the new inputs do not share. */
    if ((job->rules.has_includes || job->options.append) && pl_map_get(&job->followed, path, strlen(path)) != PL_NONE)
        return PL_FOLLOW;
    return pl_job_find(job, path) || pl_rules_admit(&job->rules, pl_path_for_patterns(job, path)) ? PL_TAKE : PL_SKIP;
}

void pl_verify_tree(pl_verifier *verify) {
    pl_job *job = verify->job;
    pl_h5_walk(verify->output, "/", &(pl_visitor){verify, true, admit, compare_object, .lenient = true});
    PL_EACH(entry, job->entries)
        if (entry->kind != PL_ABSENT && !entry->visited && !entry->may_be_absent)
            pl_refuse(job, PL_NONE, entry, "is missing, and should come from %s",
                      job->inputs[entry->seen->first_input]);
}
