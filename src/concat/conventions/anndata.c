/* AnnData: where its cells, genes and matrices are. anndata_frames.c has the dataframes along the cells. */
#include "concat/cells/cells.h"
#include "concat/conventions/conventions.h"
#include "concat/plan/attributes.h"
#include "type/scalars.h"

#include <string.h>

static const char FORMAT[] = "AnnData";

static bool is_encoded_as(const pl_job_entry *entry, const char *encoding) {
    return pl_has_text(entry, "encoding-type", encoding);
}

/* Release 0.7 does not mark the root. */
static bool is_anndata(const pl_job *job) {
    bool has_frames =
        is_encoded_as(pl_job_find(job, "/obs"), "dataframe") && is_encoded_as(pl_job_find(job, "/var"), "dataframe");
    return pl_joins_cells(job, "/obs") && (has_frames || is_encoded_as(pl_job_find(job, "/"), "anndata"));
}

static bool is_table(const pl_job_entry *entry) {
    return entry && entry->kind == PL_DATASET && entry->seen->largest->type->kind == PL_COMPOUND;
}

/* Whether rows end to end are right for a dataset of the AnnData at `root`, which ends with no slash. */
static bool needs_no_convention(const pl_job_entry *dataset, const char *root) {
    static const char *const ALONG_CELLS[] = {"/X", "/layers", "/obs", "/obsm"};
    if (dataset->rule.given || !pl_entry_rank(dataset))
        return dataset->rule.action != PL_INDPTR;
    const char *path = dataset->path + strlen(root), *name = pl_last_name(path);
    bool is_along_cells = false;
    for (int at = 0; at < PL_COUNT(ALONG_CELLS); at++)
        is_along_cells |= pl_is_within(path, ALONG_CELLS[at]);
    return is_along_cells && strcmp(name, "indptr") != 0 && strcmp(name, "categories") != 0 &&
           !strstr(path, "/__categories/");
}

/* It is not refused if the options give a rule to all that needs one. */
static void refuse_unless_ruled(pl_job *job, const char *root, const pl_job_entry *named, const char *cause) {
    PL_EACH(entry, job->entries)
        if (entry->kind == PL_DATASET && pl_is_within(entry->path, root) && !needs_no_convention(entry, root))
            pl_refuse(job, named->seen->first_input, named, "%s; --format plain joins it as plain data", cause);
}

static void refuse_kin(pl_job *job) {
    const pl_job_entry *cells = pl_job_find(job, "/obs");
    if (is_table(cells) && is_table(pl_job_find(job, "/var")) && pl_job_find(job, "/X"))
        refuse_unless_ruled(job, "", cells,
                            "is from AnnData before 0.7, and must be read and written by a later one first");
    PL_EACH(entry, job->entries)
        if (entry->kind == PL_GROUP && entry->path[1] && is_encoded_as(entry, "anndata") &&
            !pl_is_within(entry->path, "/uns"))
            refuse_unless_ruled(
                job, entry->path, entry,
                "is AnnData inside a group, as in MuData, and plait joins it only as a file of its own");
}

/* The scan. */

static bool is_frame_of_cells(const pl_job_entry *entry) {
    return pl_is_within(entry->path, "/obsm") && is_encoded_as(entry, "dataframe");
}

static void allow_mixed_encodings(pl_job *job) {
    static const char *const TREES[] = {"/X", "/layers", "/obsp", "/raw", "/var", "/varm", "/varp", "/uns"};
    PL_EACH(entry, job->entries) {
        bool is_settled_here = pl_is_child(entry, "/obsm") && !is_frame_of_cells(entry);
        for (int at = 0; at < PL_COUNT(TREES); at++)
            is_settled_here |= pl_is_within(entry->path, TREES[at]);
        if (is_settled_here)
            pl_allow_both_kinds(job, entry);
    }
}

static bool include(pl_job *job, const char *frame, const char *prefix, const char *name) {
    const char *path = name ? pl_child_path(job->context, &job->arena, frame, prefix, name) : NULL;
    return path && pl_rules_add(job->context, &job->arena, &job->rules, PL_INCLUDES, path);
}

/* A column of genes is nothing without their names, nor one of release 0.7 without its categories. Returns whether more
 * is included. */
static bool include_what_columns_need(pl_job *job, const char *path) {
    const pl_job_entry *frame = pl_job_find(job, path);
    bool is_news = false;
    PL_EACH(column, job->entries) {
        if (!frame || frame->included || !pl_is_child(column, path) || !column->included)
            continue;
        is_news |= include(job, path, "", pl_entry_text(job->context, &job->arena, frame, "_index"));
        if (pl_entry_attribute(column, "categories"))
            is_news |= include(job, path, "__categories/", pl_last_name(column->path));
    }
    return is_news;
}

static bool revise_scan(pl_job *job) {
    if (!is_anndata(job))
        return false;
    allow_mixed_encodings(job);
    bool again = include_what_columns_need(job, "/var");
    return include_what_columns_need(job, "/raw/var") || again;
}

/* Cells and genes. */

/* The dataset with a dataframe's index in an input, or NULL. */
static const char *find_index(pl_job *job, int64_t input, const char *frame, pl_object *out) {
    pl_h5_file *file = pl_open_input(&job->open_files, input);
    if (!file || pl_h5_find(file, frame, out) || out->kind != PL_GROUP)
        return NULL;
    const char *name = pl_find_text(job->context, &job->arena, out->attributes, "_index");
    return name ? pl_find_list(job, file, pl_child_path(job->context, &job->arena, frame, name, ""), out) : NULL;
}

/* An output that was made with --include may have nothing but matrices. PL_NONE if it has none. */
static int64_t count_rows_of_matrix(pl_job *job, int64_t input) {
    PL_EACH(entry, job->entries) {
        bool is_matrix = !strcmp(entry->path, "/X") || pl_is_child(entry, "/layers") || pl_is_child(entry, "/obsp") ||
                         (pl_is_child(entry, "/obsm") && !is_frame_of_cells(entry));
        pl_matrix matrix = {&job->open_files, input, .path = entry->path};
        if (is_matrix && pl_find_matrix(&matrix, &job->arena, NULL))
            return matrix.rows;
    }
    return PL_NONE;
}

static int64_t count_cells(pl_job *job, int64_t input, const char *frame) {
    pl_object index;
    if (find_index(job, input, frame, &index))
        return index.rows;
    int64_t rows = pl_is_appended_to(job, input) ? count_rows_of_matrix(job, input) : PL_NONE;
    if (rows != PL_NONE)
        return rows;
    pl_refuse(job, input, &(pl_job_entry){.path = frame},
              "is no dataframe with an index, as in AnnData since 0.7; --format plain joins it as plain data");
    return 0;
}

static const char *find_gene_names(pl_job *job, int64_t input, const char *frame) {
    pl_object index;
    const char *path = find_index(job, input, frame, &index);
    return path && index.rows ? path : NULL;
}

/* The entry of a dataframe's index in the output, or NULL. */
static const pl_job_entry *index_of(pl_job *job, const char *path) {
    const pl_job_entry *frame = pl_job_find(job, path);
    const char *name = frame ? pl_entry_text(job->context, &job->arena, frame, "_index") : NULL;
    const char *index = name ? pl_child_path(job->context, &job->arena, path, name, "") : NULL;
    return index ? pl_job_find(job, index) : NULL;
}

/* Collective. */
static const pl_genes *match_genes(pl_job *job, const char *frame) {
    const pl_job_entry *index = index_of(job, frame);
    return pl_match_genes(job, (pl_label_place){frame, .find_path = find_gene_names}, index ? index->path : NULL);
}

/* What is kept once. */

static void add_gene_columns(pl_job *job, pl_shared_parts *parts, const char *frame) {
    const pl_job_entry *index = index_of(job, frame);
    PL_EACH(entry, job->entries)
        if (pl_is_child(entry, frame) && strcmp(pl_last_name(entry->path), "__categories") != 0)
            pl_add_shared_part(job, parts, entry, entry == index ? PL_GENE_NAMES : PL_GENE_COLUMN);
}

static bool is_dictionary(const pl_job_entry *entry) {
    bool is_plain = is_encoded_as(entry, "dict") || !pl_entry_attribute(entry, "encoding-type");
    return entry->kind == PL_GROUP && is_plain && !pl_differs_in_kind(entry);
}

static bool lies_in_dictionaries(const pl_job *job, const pl_job_entry *entry) {
    if (entry->kind == PL_ABSENT || !pl_is_within(entry->path, "/uns"))
        return false;
    for (int64_t at = entry->parent; job->entries.items[at].path[1]; at = job->entries.items[at].parent)
        if (!is_dictionary(&job->entries.items[at]))
            return false;
    return true;
}

/* Spatial data lie under their sample's name, and so claim nothing of other samples. */
static void add_unstructured(pl_job *job, pl_shared_parts *parts) {
    PL_EACH(entry, job->entries)
        if (lies_in_dictionaries(job, entry) && !is_dictionary(entry))
            pl_add_shared_part(job, parts, entry,
                               pl_is_within(entry->path, "/uns/spatial") ? PL_SHARED_IF_THERE : PL_SHARED);
}

/* Readers take a key as a sign that its contents are there. One that every input has empty stays. */
static void drop_emptied_dictionaries(pl_job *job, const pl_genes *genes) {
    struct {
        bool had_any, has_any;
    } *contents = pl_allocate_zeroed(job->context, job->entries.count, sizeof *contents);
    /* Children come after their groups. */
    for (int64_t at = job->entries.count - 1; contents && at > 0; at--) {
        pl_job_entry *entry = &job->entries.items[at];
        bool is_inner = lies_in_dictionaries(job, entry) && strcmp(entry->path, "/uns") != 0;
        bool is_alike = !contents[at].had_any && entry->seen->input_count >= genes->names.list_count;
        if (is_inner && is_dictionary(entry) && !contents[at].has_any && !is_alike)
            pl_leave_out(job, entry, true);
        if (entry->parent == PL_NONE)
            continue;
        contents[entry->parent].had_any = true;
        contents[entry->parent].has_any |= entry->kind != PL_ABSENT;
    }
    free(contents);
}

/* The steps. */

static void add_matrices(pl_job *job, pl_cells *cells, const char *group, pl_cell_matrix like) {
    PL_EACH(entry, job->entries)
        if (pl_is_child(entry, group) && !is_frame_of_cells(entry))
            pl_add_matrix(job, cells, entry, like);
}

/* It is the data as they were before, so nothing can stand in for it. */
static bool keeps_raw(pl_job *job, const pl_genes *genes) {
    pl_job_entry *raw = pl_job_find(job, "/raw");
    if (!raw || (raw->kind != PL_GROUP && !pl_differs_in_kind(raw)))
        return false;
    bool is_everywhere = !pl_differs_in_kind(raw) && raw->seen->input_count >= genes->names.list_count;
    if (is_everywhere || (job->options.missing != PLAIT_MISSING_FILL && job->options.missing != PLAIT_MISSING_DROP))
        return true;
    pl_job_note(job, "/raw is left out, as some inputs lack it");
    pl_leave_out(job, raw, true);
    return false;
}

/* Collective. */
static plait_status plan_raw(pl_job *job, pl_cells *cells) {
    const pl_genes *genes = match_genes(job, "/raw/var");
    if (!genes)
        return pl_status(job->context);
    pl_shared_parts parts = {0};
    pl_add_matrix(job, cells, pl_job_find(job, "/raw/X"), (pl_cell_matrix){.genes = genes, .is_never_filled = true});
    add_gene_columns(job, &parts, "/raw/var");
    pl_add_shared_children(job, &parts, "/raw/varm", PL_BY_GENE);
    return pl_keep_shared_parts(job, genes, &parts);
}

static bool needs_genes(const pl_job *job) {
    static const char *const BY_GENE[] = {"/X", "/layers", "/var", "/varm", "/varp", "/raw", "/uns"};
    for (int at = 0; at < PL_COUNT(BY_GENE); at++)
        if (pl_job_find(job, BY_GENE[at]))
            return true;
    return false;
}

/* Collective. */
static plait_status plan_genes(pl_job *job, pl_cells *cells) {
    const pl_genes *genes = match_genes(job, "/var");
    if (!genes)
        return pl_status(job->context);
    pl_shared_parts parts = {0};
    pl_add_matrix(job, cells, pl_job_find(job, "/X"), (pl_cell_matrix){.genes = genes});
    add_matrices(job, cells, "/layers", (pl_cell_matrix){.genes = genes});
    add_gene_columns(job, &parts, "/var");
    pl_add_shared_children(job, &parts, "/varm", PL_BY_GENE);
    pl_add_shared_children(job, &parts, "/varp", PL_BY_GENE);
    add_unstructured(job, &parts);
    if (pl_keep_shared_parts(job, genes, &parts))
        return pl_status(job->context);
    drop_emptied_dictionaries(job, genes);
    pl_job_explain(job, "var, varm, varp and uns keep what all inputs have alike");
    return keeps_raw(job, genes) ? plan_raw(job, cells) : PLAIT_OK;
}

static void choose_rules(pl_job *job) {
    if (job->input_count > 1 && pl_joins_cells(job, "/obs"))
        refuse_kin(job);
    if (!is_anndata(job))
        return;
    pl_claim(job, pl_job_find(job, "/"), FORMAT);
    pl_cells *cells = pl_add_cells(job, FORMAT, "/obs", count_cells);
    if (!cells || (needs_genes(job) && plan_genes(job, cells)))
        return;
    add_matrices(job, cells, "/obsm", (pl_cell_matrix){.columns = PL_COLUMNS_ARE_NUMBERED});
    add_matrices(job, cells, "/obsp", (pl_cell_matrix){.columns = PL_COLUMNS_ARE_CELLS});
    pl_plan_matrices(job, cells);
}

static void settle_values(pl_job *job) {
    pl_settle_matrices(job, FORMAT);
}

/* Attributes. */

static void set_shape(pl_job *job, pl_job_entry *group, int64_t cells, int64_t width) {
    static const int64_t TWO = 2;
    const int64_t lengths[] = {cells, width};
    const void *shape = pl_arena_copy(job->context, &job->arena, lengths, sizeof lengths);
    pl_attribute attribute = {"shape", pl_type_native(PLAIT_TYPE_INT64), PL_SPACE_SIMPLE, 1, &TWO, TWO, shape};
    if (shape)
        pl_entry_set_attribute(job->context, group, &attribute);
}

/* Release 0.7 gives `raw` the shape of its matrix too. */
static void describe_matrix(pl_job *job, const pl_cells *cells, const pl_cell_matrix *matrix) {
    pl_job_entry *group = pl_job_find(job, matrix->path), *raw = pl_job_find(job, "/raw");
    if (raw && !strcmp(matrix->path, "/raw/X") && pl_entry_attribute(raw, "shape"))
        set_shape(job, raw, cells->count, matrix->width);
    if (!group || !matrix->is_sparse)
        return;
    set_shape(job, group, cells->count, matrix->width);
    if (is_encoded_as(group, "csr_matrix"))
        return;
    pl_settle_text(&job->catalog, group, "encoding-type", "csr_matrix");
    pl_settle_text(&job->catalog, group, "encoding-version", "0.1.0");
}

static const char *column_name(pl_job *job, const pl_attribute *order, int64_t at) {
    const char *value = (const char *)order->values + at * order->type->size;
    if (order->type->kind == PL_STRING)
        return pl_load_text(value);
    return pl_arena_copy(job->context, &job->arena, value, pl_fixed_length(order->type, value));
}

/* Takes the columns that were left out off the first input's list. */
static void list_columns(pl_job *job, const char *path) {
    pl_job_entry *frame = pl_job_find(job, path);
    const pl_merged_attribute *merged = frame ? pl_entry_attribute(frame, "column-order") : NULL;
    if (!merged || !pl_type_is_text(merged->value.type))
        return;
    pl_attribute order = merged->value;
    int64_t size = order.type->size, *count = pl_arena_allocate(job->context, &job->arena, 1, sizeof *count);
    char *names = pl_arena_allocate(job->context, &job->arena, order.count, (size_t)size);
    for (int64_t at = 0; count && names && at < order.count; at++) {
        const char *name = column_name(job, &order, at);
        const char *column = name ? pl_child_path(job->context, &job->arena, path, name, "") : NULL;
        bool stays_in_output = job->options.append && column && pl_is_left_out(job, column);
        if (column && (pl_job_find(job, column) || stays_in_output))
            memcpy(names + (*count)++ * size, (const char *)order.values + at * size, (size_t)size);
    }
    if (count && names && *count < order.count)
        pl_entry_set_attribute(job->context, frame,
                               &(pl_attribute){order.name, order.type, PL_SPACE_SIMPLE, 1, count, *count, names});
}

/* The output has the first input's encoding of each element, or one that was set here. */
static void keep_first_encodings(pl_job *job) {
    PL_EACH(entry, job->entries) {
        pl_keep_first_attribute(entry, "encoding-type");
        pl_keep_first_attribute(entry, "encoding-version");
        if (!strcmp(entry->path, "/var") || !strcmp(entry->path, "/raw/var")) {
            pl_keep_first_attribute(entry, "_index");
            pl_keep_first_attribute(entry, "column-order");
        }
    }
}

static void mend_attributes(pl_job *job) {
    const pl_cells *cells = pl_cells_in(job, FORMAT);
    if (!cells)
        return;
    pl_finish_matrices(job, FORMAT);
    for (const pl_cell_matrix *matrix = cells->matrices; matrix; matrix = matrix->next)
        if (matrix->is_joined)
            describe_matrix(job, cells, matrix);
    list_columns(job, "/var");
    list_columns(job, "/raw/var");
    keep_first_encodings(job);
}

static void verify_meaning(struct pl_verifier *verify) {
    pl_verify_matrices(verify, FORMAT);
}

/* For --format plain, and for such elements in other files. */

static const char SPARSE[] = "an AnnData sparse matrix needs --indptr for its indptr, and its shape attribute mended";
static const char CATEGORIES[] = "AnnData category codes are right only if all inputs share their categories (--once)";

static const pl_caution CAUTIONS[] = {
    {SPARSE, .attribute = "encoding-type", "csr_matrix"},
    {SPARSE, .attribute = "encoding-type", "csc_matrix"},
    {SPARSE, .attribute = "h5sparse_format"},
    {CATEGORIES, .attribute = "encoding-type", "categorical"},
    {CATEGORIES, .name = "__categories"},
    {"AnnData's var, varm and varp describe columns, and need --once", .name = "var", "encoding-type", "dataframe"},
    {"the starts of a sparse matrix's rows count from each input's start unless given --indptr", .name = "indptr"},
    {0}};

const pl_convention PL_ANNDATA = {.revise_scan = revise_scan,
                                  .choose_rules = choose_rules,
                                  .settle_values = settle_values,
                                  .mend_attributes = mend_attributes,
                                  .cautions = CAUTIONS,
                                  .verify_meaning = verify_meaning};
