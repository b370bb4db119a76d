/* Cell Ranger's matrices: a group with a compressed column for each barcode. Since version 3 that is /matrix, with its
 * genes under `features`; before, each genome had one, with its genes beside the matrix. */
#include "concat/cells/cells.h"
#include "concat/conventions/conventions.h"
#include "concat/plan/attributes.h"
#include "concat/plan/computed.h"

#include <string.h>

static const char FORMAT[] = "10x";

static const char *child(pl_job *job, const char *group, const char *name) {
    return pl_job_text(job, "%s/%s", group, name);
}

static bool has_dataset(pl_job *job, const char *group, const char *name) {
    return pl_job_dataset(job, child(job, group, name)) != NULL;
}

/* The options may have left any part out, so a marked file needs only one. */
static bool is_matrix(pl_job *job, const pl_job_entry *entry) {
    if (entry->kind != PL_GROUP || entry->parent == PL_NONE || job->entries.items[entry->parent].path[1])
        return false;
    bool has_pointers = has_dataset(job, entry->path, "indptr");
    if (pl_has_text(&job->entries.items[entry->parent], "filetype", "matrix"))
        return has_pointers || !strcmp(entry->path, "/matrix");
    return has_pointers && has_dataset(job, entry->path, "barcodes") && has_dataset(job, entry->path, "shape") &&
           (has_dataset(job, entry->path, "features/id") || has_dataset(job, entry->path, "genes"));
}

static int64_t count_cells(pl_job *job, int64_t input, const char *barcodes) {
    pl_object list;
    if (pl_find_list(job, pl_open_input(&job->open_files, input), barcodes, &list))
        return list.rows;
    pl_refuse(job, input, &(pl_job_entry){.path = barcodes},
              "is missing, so this is not the kind of 10x matrix that the other inputs are");
    return 0;
}

/* A set of targets lists genes by their numbers. */
static void add_features(pl_job *job, pl_shared_parts *parts, const char *features, const char *ids) {
    PL_EACH(entry, job->entries) {
        if (!pl_is_child(entry, features))
            continue;
        pl_sharing sharing = PL_BY_GENE;
        if (!strcmp(pl_last_name(entry->path), "_all_tag_keys"))
            sharing = PL_FIRST_INPUTS;
        else if (!strcmp(entry->path, ids))
            sharing = PL_GENE_NAMES;
        else if (entry->kind == PL_DATASET)
            sharing = pl_type_is_text(entry->seen->largest->type) ? PL_GENE_LABELS : PL_GENE_COLUMN;
        pl_add_shared_part(job, parts, entry, sharing);
    }
}

static void add_part(pl_job *job, pl_shared_parts *parts, const char *path, pl_sharing sharing) {
    const pl_job_entry *entry = pl_job_find(job, path);
    if (entry)
        pl_add_shared_part(job, parts, entry, sharing);
}

static void set_shape(pl_job *job, const pl_cells *cells, const pl_cell_matrix *matrix) {
    pl_job_entry *entry = pl_job_dataset(job, child(job, matrix->path, "shape"));
    if (!entry || entry->rule.given)
        return;
    const int64_t wide[] = {matrix->width, cells->count};
    const int32_t narrow[] = {(int32_t)wide[0], (int32_t)wide[1]};
    bool is_narrow = narrow[0] == wide[0] && narrow[1] == wide[1];
    const void *values = is_narrow ? pl_arena_copy(job->context, &job->arena, narrow, sizeof narrow)
                                   : pl_arena_copy(job->context, &job->arena, wide, sizeof wide);
    pl_set_values(job, entry, "genes by barcodes", pl_type_native(is_narrow ? PLAIT_TYPE_INT32 : PLAIT_TYPE_INT64), 1,
                  (int64_t[]){2}, values);
}

/* Collective. */
static plait_status plan_matrix(pl_job *job, const char *group) {
    const char *barcodes = child(job, group, "barcodes"), *features = child(job, group, "features");
    bool has_features = !strcmp(group, "/matrix") || pl_job_find(job, features);
    const char *ids = has_features ? child(job, features, "id") : child(job, group, "genes");
    pl_claim(job, pl_job_find(job, group), FORMAT);
    pl_cells *cells = pl_add_cells(job, FORMAT, barcodes, count_cells);
    const pl_genes *genes = cells ? pl_match_genes(job, (pl_label_place){.path = ids}, ids) : NULL;
    if (!genes)
        return pl_status(job->context);
    pl_shared_parts parts = {0};
    if (has_features) {
        add_features(job, &parts, features, ids);
    } else {
        add_part(job, &parts, ids, PL_GENE_NAMES);
        add_part(job, &parts, child(job, group, "gene_names"), PL_GENE_LABELS);
    }
    if (has_dataset(job, group, "data") || has_dataset(job, group, "indices") || has_dataset(job, group, "indptr"))
        pl_add_matrix(job, cells, pl_job_find(job, group), (pl_cell_matrix){.genes = genes, .is_transposed = true});
    if (pl_keep_shared_parts(job, genes, &parts) || pl_plan_matrices(job, cells))
        return pl_status(job->context);
    if (cells->matrices && cells->matrices->is_joined)
        set_shape(job, cells, cells->matrices);
    return job->input_count > 1 && !job->verifying ? pl_note_repeated_names(job, cells, barcodes) : PLAIT_OK;
}

static void choose_rules(pl_job *job) {
    if (!pl_joins_cells(job, "/matrix/barcodes"))
        return;
    const pl_job_entry *latents = pl_job_find(job, "/droplet_latents");
    if (latents && pl_job_find(job, "/matrix") && job->input_count > 1) {
        pl_refuse(job, latents->seen->first_input, latents,
                  "is CellBender's fit to one sample, which cannot be joined; --include /matrix joins the counts");
        return;
    }
    for (int64_t at = 0; at < job->entries.count; at++)
        if (is_matrix(job, &job->entries.items[at]) && plan_matrix(job, job->entries.items[at].path))
            return;
}

static void settle_values(pl_job *job) {
    pl_settle_matrices(job, FORMAT);
}

static bool differs(const pl_merged_attribute *merged) {
    return merged && !merged->is_given && merged->differs_in != PL_NONE;
}

/* The number that ends a barcode is a place in these lists. Barcodes are kept as they are, so with several libraries
 * no list would be true. */
static void empty_libraries(pl_job *job, pl_job_entry *root) {
    static const char *const LISTS[] = {"library_ids", "original_gem_groups"};
    static const int64_t NONE = 0;
    if (!differs(pl_entry_attribute(root, LISTS[0])) && !differs(pl_entry_attribute(root, LISTS[1])))
        return;
    for (int at = 0; at < PL_COUNT(LISTS); at++) {
        const pl_merged_attribute *merged = pl_entry_attribute(root, LISTS[at]);
        if (merged)
            pl_entry_set_attribute(job->context, root,
                                   &(pl_attribute){LISTS[at], merged->value.type, PL_SPACE_SIMPLE, 1, &NONE, 0, &NONE});
    }
    pl_job_note(job, "the inputs are of different libraries, so library_ids is left empty");
}

static void mend_attributes(pl_job *job) {
    if (!pl_cells_in(job, FORMAT))
        return;
    pl_job_entry *root = pl_job_find(job, "/");
    pl_finish_matrices(job, FORMAT);
    empty_libraries(job, root);
    PL_EACH(merged, root->attributes)
        if (merged->rule == PL_WARN_IF_DIFFERENT)
            merged->rule = PL_NOTE_IF_DIFFERENT;
}

static void verify_meaning(struct pl_verifier *verify) {
    pl_verify_matrices(verify, FORMAT);
}

const pl_convention PL_TENX = {.choose_rules = choose_rules,
                               .settle_values = settle_values,
                               .mend_attributes = mend_attributes,
                               .verify_meaning = verify_meaning};
