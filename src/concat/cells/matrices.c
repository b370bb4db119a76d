/* Planning the joined matrices: a survey of how each input stores them, from which follow the output's format, width
 * and types; and then each input's slabs. */
#include "concat/cells/cells.h"

#include "concat/plan/attributes.h"
#include "concat/plan/computed.h"
#include "core/collective.h"

#include <inttypes.h>
#include <string.h>

enum {
    SIZES = 4, /* of numbers: 1, 2, 4 and 8 bytes */
    NUMBER_TYPES = 3 * SIZES
};

/* What is known of a matrix; each is the largest over the inputs. An input counts from the last, so that 0 is none. */
enum {
    IS_ANYWHERE,
    IS_SPARSE,
    IS_COMPRESSED,
    FIRST_LACKING,
    FIRST_OF_NO_NUMBERS, /* or of other than two axes, so that it can only be joined as it is */
    WIDEST,
    NARROWEST, /* negated */
    HAS_OTHER_TYPE,
    HAS_NUMBER_TYPE, /* one for each */
    SURVEY_WIDTH = HAS_NUMBER_TYPE + NUMBER_TYPES
};

/* Likewise, once the output's format and width are known. */
enum {
    FIRST_CONVERTED,
    HAS_GAPS, /* some input gives no value to some column */
    CHANGES_OLD,
    REVIEW_WIDTH
};

typedef struct planner {
    pl_job *job;
    const pl_cells *cells;
    pl_cell_matrix *matrix;
    int64_t *survey, *review;
    pl_names dropped;
} planner;

static void raise_to(int64_t *largest, int64_t value) {
    *largest = pl_max(*largest, value);
}

static int64_t from_last(const pl_job *job, int64_t input) {
    return job->input_count - input;
}

static pl_input_matrix *input_matrix(const pl_job *job, const pl_cell_matrix *matrix, int64_t input) {
    return &matrix->inputs[input - pl_own_inputs(job).start];
}

static bool has_named_columns(const pl_cell_matrix *matrix) {
    return matrix->columns == PL_COLUMNS_ARE_GENES && matrix->genes->names.list_count;
}

static void refuse_matrix(const planner *plan, int64_t input, const char *cause) {
    pl_refuse(plan->job, input, &(pl_job_entry){.path = plan->matrix->path}, "%s", cause);
}

/* The survey. */

static const pl_type *number_type(int number) {
    int family = number / SIZES;
    return pl_type_number(family == 2 ? PL_FLOAT : PL_INTEGER, 1 << number % SIZES, family > 0);
}

static void note_type(int64_t *survey, const pl_type *type) {
    int family = type->kind == PL_FLOAT ? 2 : type->is_signed;
    if (type->kind == PL_INTEGER || type->kind == PL_FLOAT)
        survey[HAS_NUMBER_TYPE + family * SIZES + __builtin_ctzll((uint64_t)type->size)] = true;
    else
        survey[HAS_OTHER_TYPE] = true;
}

static void check_shape(const planner *plan, const pl_matrix *stored, int64_t cells) {
    pl_job *job = plan->job;
    const pl_cell_matrix *matrix = plan->matrix;
    const pl_label_table *genes = pl_map_columns(job, plan->cells, matrix, stored->input).genes;
    int64_t columns = matrix->columns == PL_COLUMNS_ARE_CELLS ? cells : genes ? genes->count : stored->columns;
    if (has_named_columns(matrix) && !genes && cells) {
        /* An output whose names the options left out is taken to have the new inputs' genes. */
        if (!pl_is_appended_to(job, stored->input) || !matrix->genes->are_alike)
            refuse_matrix(plan, stored->input, "its genes have no names, by which to match those of the other inputs");
        columns = matrix->genes->count;
    }
    if (stored->rows != cells || stored->columns != columns)
        pl_refuse(job, stored->input, &(pl_job_entry){.path = matrix->path},
                  "holds %" PRId64 " cells by %" PRId64 ", but the rest of the file calls for %" PRId64 " by %" PRId64,
                  stored->rows, stored->columns, cells, columns);
}

static void survey_input(const planner *plan, int64_t input) {
    pl_job *job = plan->job;
    int64_t *survey = plan->survey, cells = pl_length(pl_cells_of(job, plan->cells, input));
    pl_arena paths = {0};
    pl_matrix stored = {&job->open_files, input, plan->matrix->path, .is_transposed = plan->matrix->is_transposed};
    if (pl_find_matrix(&stored, &paths, NULL)) {
        const pl_spec *data = stored.parts[PL_DATA].spec;
        check_shape(plan, &stored, cells);
        *input_matrix(job, plan->matrix, input) =
            (pl_input_matrix){stored.format, stored.columns,
                              .has_wide_integers = data->type->kind == PL_INTEGER && data->type->size == 8};
        survey[IS_ANYWHERE] = true;
        survey[IS_SPARSE] |= stored.format != PL_DENSE;
        survey[IS_COMPRESSED] |= pl_pipeline_compresses(&data->pipeline);
        if (cells) {
            raise_to(&survey[WIDEST], stored.columns);
            raise_to(&survey[NARROWEST], -stored.columns);
            note_type(survey, data->type);
        }
        if (cells && (!pl_type_is_numeric(data->type) || (stored.format == PL_DENSE && data->rank != 2)))
            raise_to(&survey[FIRST_OF_NO_NUMBERS], from_last(job, input));
    } else if (cells) {
        raise_to(&survey[FIRST_LACKING], from_last(job, input));
    }
    pl_arena_clear(&paths);
}

/* The output's format and width. */

/* Shifted pointers are what this would choose too, and shifted indices are left as the option makes them. */
static bool is_ruled_otherwise(const pl_job_entry *entry, int axis) {
    if (!entry || entry->kind != PL_DATASET)
        return false;
    bool is_shifted = entry->rule.action == PL_INDPTR || entry->rule.action == PL_REBASE;
    return (entry->rule.given && !is_shifted) || (entry->has_given_axis && entry->axis != axis);
}

static bool has_given_rule(const planner *plan) {
    pl_cell_matrix sparse = {.path = plan->matrix->path, .is_sparse = true};
    bool has_rule = is_ruled_otherwise(pl_job_find(plan->job, sparse.path), plan->matrix->is_transposed);
    for (pl_matrix_part part = 0; part < PL_MATRIX_PARTS; part++)
        has_rule |= is_ruled_otherwise(pl_matrix_entry(plan->job, &sparse, part), 0);
    return has_rule;
}

/* False if the matrix is not joined. */
static bool settle_lack(planner *plan) {
    pl_job *job = plan->job;
    pl_job_entry *entry = pl_job_find(job, plan->matrix->path);
    if (!plan->survey[FIRST_LACKING] || job->options.missing == PLAIT_MISSING_FILL)
        return true;
    if (job->options.missing == PLAIT_MISSING_DROP) {
        pl_names_add(&plan->dropped, entry->path);
        pl_leave_out(job, entry, true);
        return false;
    }
    pl_refuse(
        job, from_last(job, plan->survey[FIRST_LACKING]), entry,
        plan->matrix->is_never_filled
            ? "is missing, though other inputs have it; --missing fill or drop leaves it out"
            : "is missing, though other inputs have it; --missing fill gives these cells empty values, and --missing "
              "drop leaves it out");
    return false;
}

static int64_t choose_width(const planner *plan) {
    const pl_cell_matrix *matrix = plan->matrix;
    if (matrix->columns == PL_COLUMNS_ARE_CELLS)
        return plan->cells->count;
    if (has_named_columns(matrix))
        return matrix->genes->count;
    bool cuts = plan->job->options.missing == PLAIT_MISSING_DROP && plan->survey[WIDEST];
    return cuts ? -plan->survey[NARROWEST] : plan->survey[WIDEST];
}

static void choose_format(planner *plan) {
    pl_job *job = plan->job;
    pl_cell_matrix *matrix = plan->matrix;
    pl_job_entry *entry = pl_job_find(job, matrix->path);
    if (!entry || has_given_rule(plan))
        return;
    if (!plan->survey[IS_ANYWHERE]) {
        pl_keep_as_in(job, entry, entry->seen->first_input);
        return;
    }
    matrix->is_joined = settle_lack(plan);
    matrix->is_sparse = plan->survey[IS_SPARSE] || matrix->columns == PL_COLUMNS_ARE_CELLS;
    matrix->width = choose_width(plan);
    if (job->selection && (matrix->is_sparse || matrix->is_transposed))
        refuse_matrix(plan, entry->seen->first_input,
                      "its stored rows are not cells, so they cannot be extracted; --exclude leaves it out");
}

/* Which inputs are converted. */

static void check_width(const planner *plan, int64_t input, int64_t columns) {
    pl_job *job = plan->job;
    const pl_cell_matrix *matrix = plan->matrix;
    bool is_numbered = matrix->columns == PL_COLUMNS_ARE_NUMBERED;
    bool may_differ = job->options.missing == PLAIT_MISSING_FILL || job->options.missing == PLAIT_MISSING_DROP;
    if (plan->survey[WIDEST] == -plan->survey[NARROWEST] || columns == plan->survey[WIDEST])
        return;
    if ((is_numbered && !may_differ) || (matrix->columns == PL_COLUMNS_ARE_GENES && !has_named_columns(matrix)))
        pl_refuse(job, input, &(pl_job_entry){.path = matrix->path},
                  "has %" PRId64 " values for each cell, and another input has %" PRId64 "; %s", columns,
                  plan->survey[WIDEST],
                  is_numbered ? pl_job_text(job, "--missing fill pads them, and --missing drop keeps the first ones")
                              : "the genes have no names to match them by");
}

typedef struct column_counts {
    int64_t kept, unmoved;
} column_counts;

static column_counts count_columns(const pl_column_map *map, int64_t columns) {
    if (!map->genes) {
        int64_t kept = pl_min(columns, map->matrix->width);
        return (column_counts){kept, map->shift ? 0 : kept};
    }
    column_counts counts = {0};
    for (int64_t column = 0; column < columns; column++) {
        counts.kept += pl_column_place(map, column) != PL_NONE;
        counts.unmoved += pl_column_place(map, column) == column;
    }
    return counts;
}

static void review_input(const planner *plan, int64_t input) {
    pl_job *job = plan->job;
    const pl_cell_matrix *matrix = plan->matrix;
    pl_input_matrix *own = input_matrix(job, matrix, input);
    pl_column_map map = pl_map_columns(job, plan->cells, matrix, input);
    column_counts counts = count_columns(&map, own->columns);
    bool has_cells = pl_length(pl_cells_of(job, plan->cells, input)) > 0;
    if (has_cells && own->format != PL_NO_MATRIX)
        check_width(plan, input, own->columns);
    if (matrix->is_sparse)
        own->is_converted = own->format != PL_COMPRESSED_ROWS || counts.kept < own->columns;
    else
        own->is_converted = has_cells && (own->columns != matrix->width || counts.unmoved < own->columns);
    if (own->is_converted)
        raise_to(&plan->review[FIRST_CONVERTED], from_last(job, input));
    plan->review[HAS_GAPS] |= has_cells && counts.kept < matrix->width;
    plan->review[CHANGES_OLD] |= pl_is_appended_to(job, input) && (own->is_converted || counts.unmoved < own->columns);
}

/* The output's datasets. */

/* Where no type holds them all, as with int64 and float32, it is float64, as in NumPy. */
static const pl_type *common_number_type(const planner *plan) {
    const pl_type *types[NUMBER_TYPES + 1];
    int count = 0;
    for (int number = 0; number < NUMBER_TYPES; number++)
        if (plan->survey[HAS_NUMBER_TYPE + number])
            types[count++] = number_type(number);
    if (plan->survey[HAS_OTHER_TYPE] || !count)
        types[count++] = pl_type_native(PLAIT_TYPE_INT8);
    const pl_type *common = pl_type_unify(plan->job->context, &plan->job->arena, types, count);
    return common ? common : pl_type_native(PLAIT_TYPE_FLOAT64);
}

/* NULL if the entry's own variants decide, as they do for booleans and strings. */
static const pl_type *data_type(const planner *plan, const pl_job_entry *data) {
    const pl_cell_matrix *matrix = plan->matrix;
    const pl_type *type = common_number_type(plan);
    bool has_numbers = false;
    for (int number = 0; number < NUMBER_TYPES; number++)
        has_numbers |= plan->survey[HAS_NUMBER_TYPE + number] != 0;
    if (!matrix->is_sparse && plan->review[HAS_GAPS] && !matrix->fills_with_zeros && type->kind != PL_FLOAT)
        return pl_type_native(PLAIT_TYPE_FLOAT64);
    if (has_numbers && !plan->survey[FIRST_OF_NO_NUMBERS])
        return type;
    if (data && (data->seen->largest_size || !plan->survey[HAS_OTHER_TYPE]))
        return NULL;
    return plan->survey[HAS_OTHER_TYPE] ? &PL_H5PY_BOOLEAN : type;
}

static const pl_type *index_type(const planner *plan, const pl_job_entry *indices) {
    const pl_cell_matrix *matrix = plan->matrix;
    int64_t largest = has_named_columns(matrix) ? matrix->genes->names.count : matrix->width;
    const pl_type *wide = pl_type_native(PLAIT_TYPE_INT64), *narrow = pl_type_native(PLAIT_TYPE_INT32);
    bool is_wide = largest > INT32_MAX;
    if (indices) {
        PL_EACH(variant, indices->seen->variants)
            is_wide |= variant->spec->type->size > narrow->size;
    }
    return is_wide ? wide : narrow;
}

static void take_over(const planner *plan, pl_job_entry *entry, const pl_type *type) {
    pl_give_type(plan->job, entry, type);
    entry->settles_missing = true;
    entry->rewrites |= plan->review[CHANGES_OLD] != 0;
    entry->seen->compressed |= plan->survey[IS_COMPRESSED] != 0;
}

static void plan_dense(const planner *plan) {
    const pl_cell_matrix *matrix = plan->matrix;
    pl_job_entry *entry = pl_matrix_entry(plan->job, matrix, PL_DATA);
    if (!entry)
        return;
    take_over(plan, entry, data_type(plan, entry));
    entry->axis = matrix->is_transposed;
    if (plan->review[FIRST_CONVERTED])
        entry->free_axes = 1U << !matrix->is_transposed;
}

static void make_group(const planner *plan) {
    pl_job *job = plan->job;
    bool was_old = pl_is_appended_to(job, pl_job_find(job, plan->matrix->path)->seen->first_input);
    pl_job_entry *group = pl_job_add_group(job, plan->matrix->path);
    if (group)
        group->is_removed = was_old;
}

static pl_job_entry *make_part(const planner *plan, pl_matrix_part part, const pl_type *type) {
    pl_job *job = plan->job;
    const char *path = pl_child_path(job->context, &job->arena, plan->matrix->path, PL_MATRIX_PART_NAMES[part], "");
    if (!path || pl_is_left_out(job, path))
        return NULL;
    pl_spec spec = {.type = type, .space = PL_SPACE_SIMPLE, .rank = 1, .unlimited = 1};
    return pl_job_add_dataset(job, path, &spec, (pl_rule){.action = PL_JOIN});
}

static void plan_part(const planner *plan, pl_matrix_part part) {
    pl_job *job = plan->job;
    bool converts = plan->review[FIRST_CONVERTED] != 0;
    pl_job_entry *entry = pl_matrix_entry(job, plan->matrix, part);
    const pl_type *type = converts ? pl_type_native(PLAIT_TYPE_INT64) : NULL;
    if (part != PL_POINTERS)
        type = part == PL_DATA ? data_type(plan, entry) : index_type(plan, entry);
    if (!entry && converts)
        entry = make_part(plan, part, type);
    if (converts && (!entry || entry->rule.action == PL_REBASE))
        refuse_matrix(plan, from_last(job, plan->review[FIRST_CONVERTED]),
                      "has to be converted, so the options can neither leave out a part of it nor shift one");
    if (!entry)
        return;
    take_over(plan, entry, type);
    if (part != PL_POINTERS)
        return;
    if (!entry->rule.given)
        entry->rule = (pl_rule){.action = PL_INDPTR, .reason = "of a sparse matrix"};
    /* Every input has a pointer then, even if none stores one. */
    if (converts) {
        entry->seen->first_filled = 0;
        entry->seen->largest_size = pl_max(entry->seen->largest_size, type->size);
    }
}

static void plan_sparse(const planner *plan) {
    if (pl_job_find(plan->job, plan->matrix->path)->kind != PL_GROUP)
        make_group(plan);
    for (pl_matrix_part part = 0; part < PL_MATRIX_PARTS && pl_ok(plan->job->context); part++)
        plan_part(plan, part);
}

static void explain(const planner *plan) {
    pl_job *job = plan->job;
    const pl_cell_matrix *matrix = plan->matrix;
    pl_job_explain(job, "%s: becomes a %s matrix of %" PRId64 " cells by %" PRId64 "%s", matrix->path,
                   matrix->is_sparse ? "sparse" : "dense", plan->cells->count, matrix->width,
                   matrix->columns == PL_COLUMNS_ARE_CELLS   ? ", with each input's on its diagonal"
                   : matrix->columns == PL_COLUMNS_ARE_GENES ? " genes"
                                                             : " values");
    if (plan->review[FIRST_CONVERTED])
        pl_job_explain(job, "%s: is converted to that in some inputs, first in %s", matrix->path,
                       job->inputs[from_last(job, plan->review[FIRST_CONVERTED])]);
}

static void check_integers(const planner *plan) {
    pl_job *job = plan->job;
    const pl_job_entry *data = pl_matrix_entry(job, plan->matrix, PL_DATA);
    if (!data || !data->type || data->type->kind != PL_FLOAT)
        return;
    PL_EACH(share, job->shares) {
        const pl_input_matrix *own = input_matrix(job, plan->matrix, share->input);
        if (own->has_wide_integers)
            pl_check_exact_as_float(job, share->input, own->format == PL_DENSE ? plan->matrix->path : data->path);
    }
}

static void plan_datasets(const planner *plan) {
    pl_job *job = plan->job;
    if (plan->review[FIRST_CONVERTED] && (plan->survey[FIRST_OF_NO_NUMBERS] || job->selection))
        refuse_matrix(plan, from_last(job, plan->review[FIRST_CONVERTED]),
                      pl_job_text(job, "would have to be converted, which %s; --exclude leaves it out",
                                  job->selection ? "an extract cannot do" : "only numbers on two axes can be"));
    else if (plan->matrix->is_sparse)
        plan_sparse(plan);
    else
        plan_dense(plan);
    check_integers(plan);
    explain(plan);
}

/* The passes. Those over the inputs take one input at a time, as HDF5 reads best. */

static void first_matrix(planner *plan, int64_t *surveys, int64_t *reviews) {
    plan->matrix = plan->cells->matrices;
    plan->survey = surveys;
    plan->review = reviews;
}

static void next_matrix(planner *plan) {
    plan->matrix = plan->matrix->next;
    plan->survey += SURVEY_WIDTH;
    plan->review += REVIEW_WIDTH;
}

static plait_status plan_all(planner *plan, int64_t count, int64_t *surveys, int64_t *reviews) {
    pl_job *job = plan->job;
    plait_context *context = job->context;
    for (first_matrix(plan, surveys, reviews); plan->matrix; next_matrix(plan))
        plan->survey[NARROWEST] = -INT64_MAX;
    PL_EACH(share, job->shares)
        for (first_matrix(plan, surveys, reviews); plan->matrix && pl_ok(context); next_matrix(plan))
            survey_input(plan, share->input);
    if (pl_agree(context) || pl_allreduce(context, surveys, count * SURVEY_WIDTH, MPI_MAX))
        return pl_status(context);
    for (first_matrix(plan, surveys, reviews); plan->matrix && pl_ok(context); next_matrix(plan)) {
        choose_format(plan);
        PL_EACH(share, job->shares)
            if (plan->matrix->is_joined)
                review_input(plan, share->input);
    }
    if (pl_agree(context) || pl_allreduce(context, reviews, count * REVIEW_WIDTH, MPI_MAX))
        return pl_status(context);
    for (first_matrix(plan, surveys, reviews); plan->matrix && pl_ok(context); next_matrix(plan))
        if (plan->matrix->is_joined)
            plan_datasets(plan);
    return pl_agree(context);
}

plait_status pl_plan_matrices(pl_job *job, const pl_cells *cells) {
    planner plan = {.job = job, .cells = cells};
    int64_t count = 0;
    for (const pl_cell_matrix *matrix = cells->matrices; matrix; matrix = matrix->next)
        count++;
    int64_t *numbers = pl_allocate_zeroed(job->context, count * (SURVEY_WIDTH + REVIEW_WIDTH), sizeof *numbers);
    if (!pl_agree(job->context) && numbers && !plan_all(&plan, count, numbers, numbers + count * SURVEY_WIDTH) &&
        plan.dropped.length)
        pl_job_note(job, "left out, as some inputs lack them: %s", pl_names_text(&plan.dropped));
    free(numbers);
    return pl_status(job->context);
}

/* The slabs. */

static void add_look_up(pl_job *job, pl_placement *slab, const int64_t *table, int64_t count) {
    if (table)
        pl_add_change(job, slab,
                      (pl_change){.kind = PL_LOOK_UP, .table = table, .table_size = count * (int64_t)sizeof *table});
}

/* A row's indices need not rise afterwards, which SciPy does not ask of them. */
static void renumber_genes(pl_job *job, const pl_cells *cells, const pl_cell_matrix *matrix, pl_job_entry *indices) {
    PL_EACH(slab, indices->placements) {
        pl_column_map map = pl_map_columns(job, cells, matrix, slab->source.input);
        if (!map.genes || !pl_source_is_in_file(&slab->source) ||
            count_columns(&map, map.genes->count).unmoved == map.genes->count)
            continue;
        add_look_up(job, slab, map.genes->codes, map.genes->count);
        add_look_up(job, slab, matrix->genes->places, matrix->genes->names.count);
    }
}

static void settle_columns(pl_job *job, const pl_cells *cells, const pl_cell_matrix *matrix) {
    pl_job_entry *entry = pl_matrix_entry(job, matrix, matrix->is_sparse ? PL_INDICES : PL_DATA);
    if (!entry || entry->rule.action == PL_REBASE)
        return;
    if (!matrix->is_sparse && entry->spec->rank == 2 && (cells->count || has_named_columns(matrix)))
        pl_entry_set_length(entry, !matrix->is_transposed, matrix->width);
    else if (matrix->is_sparse && matrix->columns == PL_COLUMNS_ARE_CELLS)
        pl_renumber_cells(job, cells, entry);
    else if (matrix->is_sparse)
        renumber_genes(job, cells, matrix, entry);
}

void pl_settle_matrices(pl_job *job, const char *format) {
    for (const pl_cells *cells = job->cells; cells; cells = cells->next) {
        if (strcmp(cells->format, format) != 0)
            continue;
        for (const pl_cell_matrix *matrix = cells->matrices; matrix; matrix = matrix->next)
            if (matrix->is_joined)
                settle_columns(job, cells, matrix);
        PL_EACH(share, job->shares)
            for (const pl_cell_matrix *matrix = cells->matrices; matrix && pl_ok(job->context); matrix = matrix->next)
                if (matrix->is_joined && input_matrix(job, matrix, share->input)->is_converted)
                    pl_convert_matrix(job, cells, matrix, share->input);
    }
}

/* Only now is it known whether the pointers outgrow their type. */
void pl_finish_matrices(pl_job *job, const char *format) {
    for (const pl_cells *cells = job->cells; cells; cells = cells->next)
        for (const pl_cell_matrix *matrix = cells->matrices; matrix && !strcmp(cells->format, format);
             matrix = matrix->next)
            for (pl_matrix_part part = 0; part < PL_MATRIX_PARTS && matrix->is_joined; part++) {
                pl_job_entry *entry = pl_matrix_entry(job, matrix, part);
                if (entry && entry->old_spec && !pl_type_equal(entry->old_spec->type, entry->spec->type))
                    entry->rewrites = true;
            }
}
