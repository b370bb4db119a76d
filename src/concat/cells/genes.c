/* Choosing the output's genes from the union of the inputs' names. */
#include "concat/cells/genes.h"

#include "core/collective.h"
#include "dataset/matrix.h"

#include <inttypes.h>

const char *pl_find_list(pl_job *job, pl_h5_file *file, const char *path, pl_object *out) {
    if (!file || !path || pl_h5_find(file, path, out))
        return NULL;
    if (out->kind == PL_GROUP) {
        const char *part = pl_is_encoded_as(out, "categorical") ? "codes" : "values";
        path = pl_child_path(job->context, &job->arena, path, part, "");
        if (!path || pl_h5_find(file, path, out))
            return NULL;
    }
    out->path = path;
    return out->kind == PL_DATASET ? path : NULL;
}

static bool is_everywhere(const pl_labels *names, int64_t code) {
    return names->input_counts[code] == names->list_count;
}

/* Names the first of this rank's inputs that has other genes than the first input, if any does. */
static void refuse_other_genes(pl_job *job, const pl_labels *names) {
    pl_range own = pl_own_inputs(job);
    for (int64_t input = own.start; input < own.end && pl_ok(job->context); input++) {
        const pl_label_table *table = pl_labels_in(job, names, input);
        int64_t common = 0;
        for (int64_t gene = 0; table && gene < table->count; gene++)
            common += pl_united_code(table, gene) < names->first_count;
        if (!table || (common == names->first_count && common == table->count))
            continue;
        pl_refuse(job, input, &(pl_job_entry){.path = names->place.path},
                  "has other genes than %s: %" PRId64 " of its %" PRId64 " are among the %" PRId64
                  " there; --missing fill keeps all genes, and --missing drop those that every input has",
                  job->inputs[names->first_input], common, table->count, names->first_count);
    }
}

static void keep_common_genes(pl_job *job, pl_genes *genes) {
    const pl_labels *names = &genes->names;
    int64_t *places = pl_arena_allocate(job->context, &job->arena, names->count, sizeof *places);
    genes->count = 0;
    for (int64_t code = 0; places && code < names->count; code++)
        places[code] = is_everywhere(names, code) ? genes->count++ : PL_NONE;
    genes->places = places;
    if (!genes->count)
        pl_refuse(job, names->differs_in, &(pl_job_entry){.path = names->place.path},
                  "no gene is in every input, so --missing drop would keep none; do they name their genes alike?");
}

static void settle_differences(pl_job *job, pl_genes *genes) {
    const pl_labels *names = &genes->names;
    const char *path = names->place.path;
    int64_t common = 0;
    for (int64_t code = 0; code < names->count; code++)
        common += is_everywhere(names, code);
    if (names->repeats_in != PL_NONE) {
        pl_refuse(job, names->repeats_in, &(pl_job_entry){.path = path},
                  "names a gene twice, and the genes of %s are not those of %s, so they cannot be matched; make the "
                  "names unique",
                  job->inputs[names->differs_in], job->inputs[names->first_input]);
    } else if (common == names->count) {
        pl_job_explain(job, "%s: the genes come in other orders, and are matched by name", path);
    } else if (job->options.missing == PLAIT_MISSING_FILL) {
        pl_job_explain(job, "%s: all %" PRId64 " genes are kept, of which %" PRId64 " are in every input", path,
                       names->count, common);
    } else if (job->options.missing == PLAIT_MISSING_DROP) {
        keep_common_genes(job, genes);
        pl_job_note(job, "%s: of %" PRId64 " genes, the %" PRId64 " that every input has are kept", path, names->count,
                    common);
    } else {
        refuse_other_genes(job, names);
    }
}

const pl_genes *pl_match_genes(pl_job *job, pl_label_place place, const char *path_in_output) {
    pl_labels names = {.place = place};
    if (pl_unite_labels(job, &names, 1))
        return NULL;
    pl_genes genes = {names, names.count, .are_alike = names.differs_in == PL_NONE, .path_in_output = path_in_output};
    if (!genes.are_alike)
        settle_differences(job, &genes);
    genes.are_the_firsts = genes.count == names.first_count;
    const pl_genes *kept = pl_arena_copy(job->context, &job->arena, &genes, sizeof genes);
    return pl_agree(job->context) ? NULL : kept;
}
