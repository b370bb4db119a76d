/* Bringing a column of a dataframe into one encoding. A dataset among nullable groups becomes their `values`. Among
 * categoricals it counts as the input's categories, so that its table of look-ups is its column of codes. */
#include "concat/cells/cells.h"
#include "concat/conventions/dataframes.h"
#include "concat/plan/categories.h"
#include "concat/plan/computed.h"
#include "type/scalars.h"
#include "type/values.h"

#include <math.h>

static const char *part_of(pl_job *job, const char *column, const char *name) {
    return pl_job_text(job, "%s/%s", column, name);
}

static const char *old_categories_of(pl_job *job, const pl_dataframe *frame, const char *column) {
    return pl_job_text(job, "%s/__categories%s", frame->path, column + strlen(frame->path));
}

const char *pl_values_path(pl_job *job, const pl_frame_column *column) {
    if (column->encoding < PL_AS_NULLABLE)
        return column->path;
    return part_of(job, column->path, column->encoding == PL_AS_NULLABLE ? "values" : "codes");
}

const char *pl_categories_path(pl_job *job, const pl_dataframe *frame, const pl_frame_column *column) {
    return column->encoding == PL_AS_OLD_CATEGORICAL ? old_categories_of(job, frame, column->path)
                                                     : part_of(job, column->path, "categories");
}

static bool is_categorical(const pl_frame_column *column) {
    return column->encoding == PL_AS_CATEGORICAL || column->encoding == PL_AS_OLD_CATEGORICAL;
}

/* Strings that are all missing are stored as floats. Nullable strings are not brought in, as they are the newest
 * encoding. */
pl_column_encoding pl_choose_column_encoding(const pl_job *job, const pl_frame_column *column) {
    bool is_filled = pl_has_form(column, PL_NO_COLUMN) && job->options.missing == PLAIT_MISSING_FILL;
    bool has_texts = pl_has_form(column, PL_TEXT_ARRAY) || pl_has_form(column, PL_NULLABLE_TEXTS);
    bool has_floats = pl_has_form(column, PL_FLOAT_ARRAY), has_other_arrays = false;
    for (int form = PL_EMPTY_ARRAY; form < PL_FORM_COUNT; form++)
        has_other_arrays |= form != PL_OLD_CATEGORICAL && pl_has_form(column, (pl_column_form)form);
    if (pl_has_form(column, PL_OLD_CATEGORICAL))
        return has_other_arrays ? PL_AS_CATEGORICAL : PL_AS_OLD_CATEGORICAL;
    if (pl_has_form(column, PL_CATEGORICAL) || (has_texts && has_floats))
        return PL_AS_CATEGORICAL;
    if (pl_has_form(column, PL_NULLABLE_NUMBERS) || pl_has_form(column, PL_NULLABLE_TEXTS))
        return PL_AS_NULLABLE;
    if (!is_filled || has_floats)
        return PL_AS_ARRAY;
    return pl_has_form(column, PL_INTEGER_ARRAY) ? PL_AS_NULLABLE : PL_AS_CATEGORICAL;
}

static void move(pl_job *job, int64_t input, const char *from, const char *to) {
    if (!strcmp(from, to))
        return;
    if (pl_is_appended_to(job, input))
        pl_refuse(job, input, &(pl_job_entry){.path = from},
                  "would need another of AnnData's encodings to take the new rows; join the files anew");
    if (job->selection)
        pl_refuse(job, input, &(pl_job_entry){.path = from},
                  "is encoded in another way in other inputs; join them with `plait concat` first");
    pl_set_rename(job, (pl_rename){input, from, to, .kind = PL_MOVED});
}

static pl_column_form form_in(const pl_job *job, const pl_frame_column *column, int64_t input) {
    return (pl_column_form)column->forms[input - pl_own_inputs(job).start];
}

void pl_move_column(pl_job *job, const pl_dataframe *frame, const pl_frame_column *column, int64_t input,
                    const char *from) {
    pl_column_form form = form_in(job, column, input);
    if (form == PL_NO_COLUMN)
        return;
    if (form < PL_OLD_CATEGORICAL && is_categorical(column)) {
        move(job, input, from, pl_categories_path(job, frame, column));
        return;
    }
    move(job, input, from, form <= PL_OLD_CATEGORICAL ? pl_values_path(job, column) : column->path);
    if (form == PL_OLD_CATEGORICAL)
        move(job, input, old_categories_of(job, frame, from), pl_categories_path(job, frame, column));
    else if (form != PL_CATEGORICAL && is_categorical(column))
        move(job, input, part_of(job, from, "values"), pl_categories_path(job, frame, column));
}

/* Before the schema is decided. */

/* Adds the dataset if no input has it. NULL on failure. */
static pl_job_entry *need_part(pl_job *job, const pl_frame_column *column, const char *path, const pl_type *type) {
    pl_job_entry *part = pl_job_find(job, path);
    if (!part && !column->names_source && pl_is_left_out(job, path))
        pl_refuse(job, PL_NONE, &(pl_job_entry){.path = path}, "is a part of its column, and cannot be left out alone");
    if (part || !pl_ok(job->context))
        return part;
    return pl_job_add_dataset(job, path, &(pl_spec){.type = type, .rank = 1, .unlimited = 1},
                              (pl_rule){.action = PL_JOIN});
}

static void prepare_categorical(pl_job *job, const pl_dataframe *frame, const pl_frame_column *column) {
    const pl_type *code = pl_type_native(PLAIT_TYPE_INT8);
    if (!pl_job_find(job, column->path) && !pl_job_add_group(job, column->path))
        return;
    pl_job_entry *mask = pl_job_find(job, part_of(job, column->path, "mask"));
    if (mask)
        pl_leave_out(job, mask, false);
    const pl_job_entry *codes = need_part(job, column, pl_values_path(job, column), code);
    bool has_given_rule = codes && codes->rule.given;
    pl_job_entry *categories = need_part(job, column, pl_categories_path(job, frame, column), code);
    if (categories && !has_given_rule && !categories->rule.given)
        pl_expect_labels(categories);
}

static void prepare_nullable(pl_job *job, const pl_frame_column *column) {
    if (pl_has_form(column, PL_FLOAT_ARRAY))
        pl_refuse(job, column->first_with[PL_FLOAT_ARRAY], &(pl_job_entry){.path = column->path},
                  "holds floats, but nullable integers or booleans in %s; --exclude leaves it out",
                  job->inputs[column->first_with[PL_NULLABLE_NUMBERS]]);
    need_part(job, column, pl_values_path(job, column), &PL_H5PY_BOOLEAN);
    need_part(job, column, part_of(job, column->path, "mask"), &PL_H5PY_BOOLEAN);
}

/* pandas makes floats of a column of integers as soon as one is missing, and joins the two as floats. */
static void prepare_array(pl_job *job, const pl_frame_column *column) {
    pl_job_entry *array = pl_job_find(job, column->path);
    bool are_numbers = array && pl_has_form(column, PL_FLOAT_ARRAY) && pl_has_form(column, PL_INTEGER_ARRAY);
    bool has_wide_integers = false;
    if (!are_numbers)
        return;
    PL_EACH(variant, array->seen->variants) {
        const pl_type *type = variant->spec->type;
        are_numbers &= type->kind == PL_INTEGER || type->kind == PL_FLOAT;
        has_wide_integers |= type->kind == PL_INTEGER && type->size == 8;
    }
    if (!are_numbers || !has_wide_integers)
        return;
    array->type = pl_type_native(PLAIT_TYPE_FLOAT64);
    PL_EACH(share, job->shares)
        if (form_in(job, column, share->input) == PL_INTEGER_ARRAY)
            pl_check_exact_as_float(job, share->input, column->path);
}

void pl_prepare_column(pl_job *job, const pl_dataframe *frame, const pl_frame_column *column) {
    if (is_categorical(column))
        prepare_categorical(job, frame, column);
    else if (column->encoding == PL_AS_NULLABLE)
        prepare_nullable(job, column);
    else
        prepare_array(job, column);
}

bool pl_find_categories(pl_job *job, const pl_dataframe *frame, const pl_frame_column *column, pl_job_entry **codes,
                        pl_label_place *labels) {
    if (!is_categorical(column) || column->is_dropped)
        return false;
    *codes = pl_job_find(job, pl_values_path(job, column));
    *labels = (pl_label_place){.path = pl_categories_path(job, frame, column)};
    if (pl_has_form(column, PL_NULLABLE_NUMBERS) || pl_has_form(column, PL_NULLABLE_TEXTS))
        labels->mask = part_of(job, column->path, "mask");
    const pl_job_entry *categories = pl_job_find(job, labels->path);
    return *codes && categories && !(*codes)->rule.given && !categories->rule.given;
}

/* Once it is decided. */

static void add_constant(pl_job *job, pl_job_entry *entry, int64_t input, int64_t rows, double number) {
    static const char *const EMPTY = "";
    const pl_type *type = entry->spec->type;
    void *value = pl_allocate_zeroed(job->context, 1, (size_t)type->size);
    if (value && type->kind == PL_STRING)
        memcpy(value, (const void *)&EMPTY, sizeof EMPTY);
    else if (value && pl_type_is_numeric(type))
        pl_convert_numbers(1, pl_type_native(PLAIT_TYPE_FLOAT64), &number, 0, type, value, 0);
    if (value)
        pl_add_constant_slab(job, entry, input, rows, value);
    free(value);
}

static void add_codes(pl_job *job, pl_job_entry *codes, int64_t input, const pl_label_table *table) {
    const pl_type *type = codes->spec->type;
    char *values = pl_allocate(job->context, table->count, (size_t)type->size);
    for (int64_t row = 0; values && row < table->count; row++)
        pl_store_integer(type, pl_united_code(table, row), values + row * type->size);
    if (values)
        pl_add_spooled_slab(job, codes, input, table->count, values);
    free(values);
}

void pl_order_categories(pl_job *job, pl_frame_column *column) {
    const pl_column_form others[] = {PL_INTEGER_ARRAY, PL_TEXT_ARRAY, PL_NULLABLE_NUMBERS, PL_NULLABLE_TEXTS};
    bool has_unordered = column->unordered_in != PL_NONE;
    for (int at = 0; at < PL_COUNT(others); at++)
        has_unordered |= pl_has_form(column, others[at]);
    if (!has_unordered && pl_try_ranking(job, column->labels))
        return;
    pl_job_note(job, "%s is no longer ordered, as the inputs give its categories no one order", column->path);
    column->unordered_in = column->ordered_in;
    column->ordered_in = PL_NONE;
}

static void settle_categorical(pl_job *job, const pl_dataframe *frame, const pl_frame_column *column) {
    pl_labels *labels = column->labels;
    const int64_t *sources = column->names_source ? pl_name_sources(job, column, labels) : NULL;
    if (!pl_ok(job->context))
        return;
    pl_job_entry *codes = pl_job_find(job, pl_values_path(job, column));
    pl_store_labels(job, pl_job_find(job, labels->place.path), labels);
    pl_recode(job, codes, NULL, labels);
    for (int64_t own = 0; own < job->shares.count && pl_ok(job->context); own++) {
        int64_t input = job->shares.items[own].input;
        pl_column_form form = form_in(job, column, input);
        const pl_label_table *table = pl_labels_in(job, labels, input);
        if (!frame->rows[own] || form == PL_CATEGORICAL || form == PL_OLD_CATEGORICAL)
            continue;
        if (!table)
            add_constant(job, codes, input, frame->rows[own], sources ? (double)sources[input] : -1);
        else if (pl_has_start_of(job, input))
            add_codes(job, codes, input, table);
    }
}

/* The index of a dataframe that an input lacks is read from that of its cells. */
static void borrow_names(pl_job *job, const pl_dataframe *frame, pl_job_entry *values, int64_t input) {
    const pl_job_entry *names = pl_job_find(job, pl_values_path(job, frame->cells->index));
    const pl_placement *slab = names ? pl_entry_placement(names, input) : NULL;
    if (!slab)
        return;
    if (!pl_type_covers(job->context, values->spec->type, slab->source.spec->type))
        pl_refuse(job, input, values, "cannot hold the names of these cells; --missing drop leaves the dataframe out");
    pl_placement copy = *slab;
    copy.source = pl_whole_source(job, slab);
    pl_add_slab(job, values, copy);
}

static void fill_gaps(pl_job *job, const pl_dataframe *frame, const pl_frame_column *column, pl_job_entry *values) {
    pl_job_entry *mask = pl_job_find(job, part_of(job, column->path, "mask"));
    for (int64_t own = 0; own < job->shares.count; own++) {
        int64_t input = job->shares.items[own].input, rows = frame->rows[own];
        pl_column_form form = form_in(job, column, input);
        bool is_missing = form == PL_NO_COLUMN && column != frame->index;
        if (rows && form == PL_NO_COLUMN && !is_missing)
            borrow_names(job, frame, values, input);
        if (rows && is_missing)
            add_constant(job, values, input, rows, mask ? 0 : is_categorical(column) ? -1 : NAN);
        if (rows && mask && form < PL_NULLABLE_NUMBERS)
            add_constant(job, mask, input, rows, is_missing);
    }
}

void pl_settle_column(pl_job *job, const pl_dataframe *frame, const pl_frame_column *column) {
    if (column->labels) {
        settle_categorical(job, frame, column);
        return;
    }
    pl_job_entry *values = pl_job_find(job, pl_values_path(job, column));
    if (!values || values->kind != PL_DATASET || !pl_has_joined_axis(values))
        return;
    fill_gaps(job, frame, column, values);
    values->rewrites |= values->old_spec && !pl_type_equal(values->old_spec->type, values->spec->type);
}
