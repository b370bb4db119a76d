/* Loom files: dense matrices with a row for each gene and a column for each cell, and graphs as lists of edges. */
#include "concat/cells/cells.h"
#include "concat/conventions/conventions.h"
#include "concat/plan/label_keys.h"
#include "core/collective.h"

#include <inttypes.h>
#include <string.h>

static const char FORMAT[] = "loom";

static bool has_group(const pl_job *job, const char *path) {
    const pl_job_entry *entry = pl_job_find(job, path);
    return entry && entry->kind == PL_GROUP;
}

/* The options may have left a part out, so a marked file needs none of the groups. */
static bool is_loom(pl_job *job) {
    const pl_job_entry *matrix = pl_job_dataset(job, "/matrix");
    bool is_marked =
        pl_job_find(job, "/attrs/LOOM_SPEC_VERSION") || pl_entry_attribute(pl_job_find(job, "/"), "LOOM_SPEC_VERSION");
    bool has_parts = has_group(job, "/row_attrs") && has_group(job, "/col_attrs");
    bool has_matrix = matrix && pl_entry_rank(matrix) == 2;
    return (has_parts ? has_matrix || is_marked : has_matrix && is_marked) && pl_joins_cells(job, "/col_attrs");
}

static int64_t count_cells(pl_job *job, int64_t input, const char *path) {
    pl_matrix matrix = {&job->open_files, input, path, .is_transposed = true};
    if (!pl_find_matrix(&matrix, &job->arena, NULL) || matrix.format != PL_DENSE ||
        matrix.parts[PL_DATA].spec->rank != 2)
        pl_refuse(job, input, &(pl_job_entry){.path = path}, "is no matrix of genes by cells, as a loom file has");
    return matrix.rows;
}

/* Collective. The format names no list of genes, so this takes the first usual one that all inputs have. NULL if there
 * is none. */
static const char *choose_gene_names(pl_job *job) {
    static const char *const USUAL[] = {"/row_attrs/Accession", "/row_attrs/ensembl_id", "/row_attrs/gene_ids",
                                        "/row_attrs/var_names", "/row_attrs/Gene",       "/row_attrs/gene_names",
                                        "/row_attrs/rownames"};
    int64_t is_lacking[PL_COUNT(USUAL)] = {0};
    PL_EACH(share, job->shares)
        for (int at = 0; at < PL_COUNT(USUAL) && pl_ok(job->context); at++) {
            pl_object list;
            pl_h5_file *file = pl_open_input(&job->open_files, share->input);
            is_lacking[at] |= !pl_find_list(job, file, USUAL[at], &list) || !pl_label_type(&list, NULL);
        }
    if (pl_agree(job->context) || pl_allreduce(job->context, is_lacking, PL_COUNT(USUAL), MPI_MAX))
        return NULL;
    for (int at = 0; at < PL_COUNT(USUAL); at++)
        if (!is_lacking[at])
            return USUAL[at];
    return NULL;
}

/* Without names, only equal attributes show that the rows are the same genes. */
static void require_equal_rows(pl_job *job) {
    PL_EACH(entry, job->entries)
        if (entry->kind == PL_DATASET && pl_is_child(entry, "/row_attrs") && !entry->rule.given)
            entry->rule = (pl_rule){.action = PL_ONCE, .reason = "all that tells a loom file's unnamed genes apart"};
}

static void add_shared_parts(pl_job *job, pl_shared_parts *parts, const char *names) {
    PL_EACH(entry, job->entries) {
        if (names && pl_is_child(entry, "/row_attrs"))
            pl_add_shared_part(job, parts, entry, strcmp(entry->path, names) ? PL_GENE_COLUMN : PL_GENE_NAMES);
        if (!pl_is_child(entry, "/attrs"))
            continue;
        const char *name = pl_last_name(entry->path);
        bool is_stamp =
            !strcmp(name, "LOOM_SPEC_VERSION") || !strcmp(name, "CreationDate") || !strcmp(name, "last_modified");
        pl_add_shared_part(job, parts, entry, is_stamp ? PL_FIRST_INPUTS : PL_SHARED);
    }
    pl_add_shared_children(job, parts, "/row_graphs", PL_BY_GENE);
    pl_add_shared_children(job, parts, "/row_edges", PL_BY_GENE);
}

/* The second name is from before version 2. */
static bool numbers_cells(const pl_job_entry *entry) {
    const char *name = pl_last_name(entry->path);
    bool is_in_graph = pl_is_within(entry->path, "/col_graphs") || pl_is_within(entry->path, "/col_edges");
    return entry->kind == PL_DATASET && is_in_graph && (!strcmp(name, "a") || !strcmp(name, "b")) &&
           entry->rule.action == PL_JOIN && !entry->rule.given;
}

static void widen_cell_numbers(pl_job *job, const pl_cells *cells) {
    PL_EACH(entry, job->entries) {
        if (!numbers_cells(entry))
            continue;
        bool are_reals = entry->seen->largest->type->kind == PL_FLOAT;
        pl_give_type(job, entry, pl_type_native(are_reals ? PLAIT_TYPE_FLOAT64 : PLAIT_TYPE_INT64));
        entry->rewrites = entry->old_spec && !pl_type_equal(entry->old_spec->type, entry->type);
        pl_job_explain(job, "%s: is shifted to number all %" PRId64 " cells", entry->path, cells->count);
    }
}

static void refuse_skipping(pl_job *job) {
    const pl_job_entry *matrix = pl_job_find(job, "/matrix");
    PL_EACH(entry, job->entries)
        if (matrix && pl_is_child(entry, "/col_attrs") && entry->seen->input_count < matrix->seen->input_count)
            pl_refuse(job, PL_NONE, entry,
                      "some inputs lack it, and a loom file needs a value for each cell; give --missing fill or drop");
}

static void choose_rules(pl_job *job) {
    if (!is_loom(job))
        return;
    pl_claim(job, pl_job_find(job, "/"), FORMAT);
    if (job->options.missing == PLAIT_MISSING_SKIP)
        refuse_skipping(job);
    pl_cells *cells = pl_add_cells(job, FORMAT, "/matrix", count_cells);
    const char *names = cells ? choose_gene_names(job) : NULL;
    pl_label_place place = {.path = names ? names : "/row_attrs"}; /* a group is no list */
    const pl_genes *genes = cells ? pl_match_genes(job, place, names) : NULL;
    if (!genes)
        return;
    pl_cell_matrix like = {.genes = genes, .is_transposed = true, .fills_with_zeros = true};
    pl_add_matrix(job, cells, pl_job_find(job, "/matrix"), like);
    PL_EACH(entry, job->entries)
        if (pl_is_child(entry, "/layers"))
            pl_add_matrix(job, cells, entry, like);
    pl_shared_parts parts = {0};
    add_shared_parts(job, &parts, names);
    if (!names)
        require_equal_rows(job);
    widen_cell_numbers(job, cells);
    if (!pl_keep_shared_parts(job, genes, &parts))
        pl_plan_matrices(job, cells);
}

static void settle_values(pl_job *job) {
    const pl_cells *cells = pl_cells_in(job, FORMAT);
    PL_EACH(entry, job->entries)
        if (cells && numbers_cells(entry))
            pl_renumber_cells(job, cells, entry);
    pl_settle_matrices(job, FORMAT);
}

static void mend_attributes(pl_job *job) {
    static const char *const STAMPS[] = {"CreationDate", "LOOM_SPEC_VERSION", "version", "chunks"};
    if (!pl_cells_in(job, FORMAT))
        return;
    pl_finish_matrices(job, FORMAT);
    for (int at = 0; at < PL_COUNT(STAMPS); at++) {
        pl_merged_attribute *merged = pl_entry_attribute(pl_job_find(job, "/"), STAMPS[at]);
        if (merged && merged->rule == PL_WARN_IF_DIFFERENT)
            merged->rule = PL_NOTE_IF_DIFFERENT;
    }
}

static void verify_meaning(struct pl_verifier *verify) {
    pl_verify_matrices(verify, FORMAT);
}

const pl_convention PL_LOOM = {.choose_rules = choose_rules,
                               .settle_values = settle_values,
                               .mend_attributes = mend_attributes,
                               .verify_meaning = verify_meaning};
