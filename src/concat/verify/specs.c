/* Comparing the shapes, types and fill values of the output's datasets with those of the inputs. */
#include "concat/verify/verify.h"
#include "core/collective.h"
#include "dataset/fill.h"
#include "type/values.h"

typedef enum likeness {
    UNLIKE,
    LACKS_SCALAR_FILL, /* which nothing reads as, and release 1.0.0 did not keep */
    ALIKE
} likeness;

/* Whether the dataset has the fill value of `input`, which may be NULL for none. */
static bool has_fill_of(pl_job *job, const pl_spec *found, const pl_spec *input) {
    pl_spec expected = {.type = found->type};
    pl_take_fill(job->context, &job->arena, &expected, input);
    const void *a = pl_spec_declared_fill(found), *b = pl_spec_declared_fill(&expected);
    if (!a && !b)
        return true;
    const void *zeros = a && b ? a : pl_arena_allocate(job->context, &job->arena, 1, (size_t)found->type->size);
    return zeros && pl_values_compare(found->type, 1, a ? a : zeros, b ? b : zeros) == 1;
}

/* Rows bind a dataset's type and shape. Without any, it has those of one input, as it has one input's fill value; but
 * the lengths of later axes that are joined still add up. */
static likeness compare_with_input(pl_job *job, const pl_object *found, const pl_spec *input) {
    const pl_job_entry *entry = pl_job_find(job, found->path);
    const pl_spec *shaped = entry && !pl_is_joined_by_rows(entry) ? entry->spec : input;
    if (!pl_type_covers(job->context, found->spec->type, input->type) ||
        (!found->rows && !pl_same_row_shape(found->spec, shaped)))
        return UNLIKE;
    if (has_fill_of(job, found->spec, input))
        return ALIKE;
    return !input->rank && has_fill_of(job, found->spec, NULL) ? LACKS_SCALAR_FILL : UNLIKE;
}

/* The output may hold the values in a wider type than it needs, as one that was appended to can. */
void pl_verify_spec(pl_verifier *verify, const pl_job_entry *entry, const pl_object *found) {
    pl_job *job = verify->job;
    char here[PL_TYPE_TEXT_SIZE], there[PL_TYPE_TEXT_SIZE];
    pl_spec key = {.type = entry->spec->type, .rank = entry->spec->rank, .shape = {0, entry->spec->shape[1]}};
    if (found->rows != entry->rows || (entry->rows && !pl_same_row_shape(found->spec, entry->spec)))
        pl_refuse(job, PL_NONE, entry, "has shape %s, but the inputs give %s",
                  pl_shape_text(found->spec, found->rows, here), pl_shape_text(entry->spec, entry->rows, there));
    else if (entry->rows && !pl_type_covers(job->context, found->spec->type, entry->spec->type))
        pl_refuse(job, PL_NONE, entry, "is %s, but the inputs need %s", pl_type_describe(found->spec->type, here),
                  pl_type_describe(entry->spec->type, there));
    else if (compare_with_input(job, found, pl_action_of(entry)->is_derived ? &key : pl_fill_giver(entry)) != ALIKE)
        (void)PL_PUSH(job->context, &verify->unlike_largest, pl_keep_object(job, found));
}

static void search_input(pl_verifier *verify, int64_t input, int64_t *best) {
    pl_job *job = verify->job;
    for (int64_t at = 0; at < verify->unlike_largest.count && pl_ok(job->context); at++) {
        const pl_object *found = &verify->unlike_largest.items[at];
        pl_object own;
        if (best[at] != ALIKE && !pl_find_in_input(job, input, found->path, &own) && own.kind == PL_DATASET)
            best[at] = pl_max(best[at], compare_with_input(job, found, own.spec));
    }
}

static void refuse_spec(pl_job *job, const pl_object *found) {
    char type[PL_TYPE_TEXT_SIZE], text[PL_TYPE_TEXT_SIZE];
    const pl_job_entry place = {.path = found->path};
    const void *fill = pl_spec_declared_fill(found->spec);
    if (found->rows)
        pl_refuse(job, PL_NONE, &place, "has the fill value %s, which no input has",
                  fill ? pl_values_describe(found->spec->type, 1, fill, text) : "of zeros");
    else
        pl_refuse(job, PL_NONE, &place, "is %s of shape %s, and no input has that with its fill value",
                  pl_type_describe(found->spec->type, type), pl_shape_text(found->spec, 0, text));
}

plait_status pl_verify_against_all_inputs(pl_verifier *verify) {
    pl_job *job = verify->job;
    plait_context *context = job->context;
    int64_t count = verify->unlike_largest.count, *best = pl_allocate_zeroed(context, count, sizeof *best);
    pl_names lacking = {0};
    pl_match_int(context, count);
    PL_EACH(share, job->shares)
        if (best && share->start <= 0)
            search_input(verify, share->input, best);
    if (!pl_agree(context) && !pl_allreduce(context, best, count, MPI_MAX))
        for (int64_t at = 0; at < count && best; at++) {
            if (best[at] == UNLIKE)
                refuse_spec(job, &verify->unlike_largest.items[at]);
            else if (best[at] == LACKS_SCALAR_FILL)
                pl_names_add(&lacking, verify->unlike_largest.items[at].path);
        }
    if (lacking.length)
        pl_job_warn(job, "%s lacks the inputs' fill values, which no value reads as, of %s", job->output_path,
                    pl_names_text(&lacking));
    free(best);
    return pl_status(context);
}
