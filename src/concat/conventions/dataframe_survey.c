/* Learning which columns a dataframe has in each input, and in which form. Each rank reads its own inputs, and all that
 * the others need is the first input of each kind, so one reduction shares it. */
#include "concat/conventions/conventions.h"
#include "concat/conventions/dataframes.h"
#include "concat/plan/attributes.h"
#include "core/collective.h"
#include "dataset/matrix.h"
#include "type/values.h"

/* What is reduced for each entry, after the first input with each form. INT64_MAX stands for none. */
enum {
    POSITION = PL_FORM_COUNT,
    ORDERED_IN,
    UNORDERED_IN,
    WIDTH
};

typedef struct surveyor {
    pl_job *job;
    pl_dataframe *frame;
    const pl_job_entry *index;
    int64_t *firsts;       /* WIDTH for each entry */
    unsigned char **forms; /* for each entry that this rank has seen as a column */

    int64_t input;
    pl_h5_file *file;
    pl_arena arena; /* for that input */
} surveyor;

static const struct {
    const char *type;
    pl_column_form form;
} GROUP_FORMS[] = {{"categorical", PL_CATEGORICAL},
                   {"nullable-integer", PL_NULLABLE_NUMBERS},
                   {"nullable-boolean", PL_NULLABLE_NUMBERS},
                   {"nullable-string-array", PL_NULLABLE_TEXTS}};

static void refuse(const surveyor *survey, const char *path, const char *cause) {
    pl_refuse(survey->job, survey->input, &(pl_job_entry){.path = path}, "%s", PL_SPELL(survey->job->context, cause));
}

/* PL_ABSENT on failure too. Its attributes last until the next call. */
static pl_object find(surveyor *survey, const char *group, const char *name) {
    const char *path = name ? pl_child_path(survey->job->context, &survey->arena, group, name, "") : group;
    pl_object found = {0};
    if (!path || pl_h5_find(survey->file, path, &found))
        found.kind = PL_ABSENT;
    return found;
}

static pl_column_form form_of_dataset(const pl_object *dataset) {
    const pl_type *type = dataset->spec->type;
    if (pl_find_attribute(dataset->attributes, "categories"))
        return PL_OLD_CATEGORICAL;
    if (!dataset->rows)
        return PL_EMPTY_ARRAY;
    if (dataset->spec->rank != 1)
        return PL_OTHER_ARRAY;
    if (type->kind == PL_INTEGER || type->kind == PL_ENUM)
        return PL_INTEGER_ARRAY;
    return type->kind == PL_FLOAT ? PL_FLOAT_ARRAY : pl_type_is_text(type) ? PL_TEXT_ARRAY : PL_OTHER_ARRAY;
}

static pl_column_form form_of(const pl_object *object) {
    if (object->kind == PL_DATASET)
        return form_of_dataset(object);
    for (int at = 0; object->kind == PL_GROUP && at < PL_COUNT(GROUP_FORMS); at++)
        if (pl_is_encoded_as(object, GROUP_FORMS[at].type))
            return GROUP_FORMS[at].form;
    return PL_NO_COLUMN;
}

static void note_first(const surveyor *survey, const pl_job_entry *entry, int slot, int64_t value) {
    int64_t *first = &survey->firsts[WIDTH * (entry - survey->job->entries.items) + slot];
    *first = pl_min(*first, value);
}

static bool says_ordered(const pl_object *object) {
    const pl_attribute *ordered = pl_find_attribute(object->attributes, "ordered");
    int64_t value = 0;
    if (ordered && ordered->count == 1 && pl_type_is_numeric(ordered->type))
        pl_convert_numbers(1, ordered->type, ordered->values, 0, pl_type_native(PLAIT_TYPE_INT64), &value, 0);
    return value;
}

/* An empty list of categories goes with any order. */
static void note_order(surveyor *survey, const pl_job_entry *entry, const char *path, const pl_object *column) {
    const char *frame = survey->frame->path;
    bool is_old = column->kind == PL_DATASET, is_ordered = says_ordered(column);
    const char *old = pl_child_path(survey->job->context, &survey->arena, frame, "__categories", path + strlen(frame));
    pl_object categories = is_old ? find(survey, old, NULL) : find(survey, path, "categories");
    if (categories.kind != PL_DATASET)
        refuse(survey, path, "is a categorical column, but lacks its categories; --exclude leaves it out");
    else if (categories.rows)
        note_first(survey, entry, (is_old ? says_ordered(&categories) : is_ordered) ? ORDERED_IN : UNORDERED_IN,
                   survey->input);
}

/* `entry` is the column's in the output, and `path` is the input's. */
static pl_column_form note_column(surveyor *survey, const pl_job_entry *entry, const char *path) {
    pl_job *job = survey->job;
    pl_object column = find(survey, path, NULL);
    pl_column_form form = form_of(&column);
    unsigned char **forms = &survey->forms[entry - job->entries.items];
    if (column.kind == PL_ABSENT)
        refuse(survey, path, "is named by its dataframe, but is not there; --format plain joins it as plain data");
    else if (!form)
        refuse(survey, path, "is a column in an encoding that plait does not know; --exclude leaves it out");
    if (!*forms)
        *forms = pl_arena_allocate(job->context, &job->arena, job->shares.count, 1);
    if (!pl_ok(job->context))
        return PL_NO_COLUMN;
    (*forms)[survey->input - pl_own_inputs(job).start] = (unsigned char)form;
    note_first(survey, entry, (int)form, survey->input);
    if (form == PL_CATEGORICAL || form == PL_OLD_CATEGORICAL)
        note_order(survey, entry, path, &column);
    return form;
}

/* The paths that an attribute of the frame names; NULL after the last. An empty list has no type of text. */
static const char **list_paths(surveyor *survey, const pl_object *frame, const char *name) {
    plait_context *context = survey->job->context;
    const pl_attribute *names = pl_find_attribute(frame->attributes, name);
    int64_t count = names && pl_type_is_text(names->type) ? names->count : 0;
    const char **paths = pl_arena_allocate(context, &survey->arena, count + 1, sizeof *paths);
    if (paths && count)
        pl_convert(context, &survey->arena, count, names->type, names->values, pl_type_native(PLAIT_TYPE_STRING),
                   (void *)paths);
    for (int64_t at = 0; paths && at < count && pl_ok(context); at++)
        paths[at] = pl_child_path(context, &survey->arena, survey->frame->path, paths[at] ? paths[at] : "", "");
    return pl_ok(context) ? paths : NULL;
}

static void note_index(surveyor *survey, const char *path) {
    pl_job *job = survey->job;
    int64_t own = survey->input - pl_own_inputs(job).start;
    if (pl_is_left_out(job, path))
        refuse(survey, path, "is the index of its dataframe, and so cannot be left out");
    pl_column_form form = note_column(survey, survey->index, path);
    const char *part = form == PL_CATEGORICAL ? "codes" : form >= PL_NULLABLE_NUMBERS ? "values" : NULL;
    survey->frame->rows[own] = find(survey, path, part).rows;
    survey->frame->index_paths[own] = pl_arena_text(job->context, &job->arena, path);
}

/* An index may be listed as a column too. */
static void note_columns(surveyor *survey, const char **paths, const char *index) {
    pl_job *job = survey->job;
    for (int64_t at = 0; paths[at] && pl_ok(job->context); at++) {
        bool is_index = !strcmp(paths[at], index);
        if (is_index != !strcmp(paths[at], survey->index->path))
            refuse(survey, paths[at], "is the index in some inputs, and another column in others");
        const pl_job_entry *entry = pl_is_left_out(job, paths[at]) ? NULL : pl_job_find(job, paths[at]);
        if (entry && !is_index)
            note_column(survey, entry, paths[at]);
        if (entry)
            note_first(survey, entry, POSITION, (survey->input << PL_POSITION_BITS) + at);
    }
}

static void survey_input(surveyor *survey) {
    const char *path = survey->frame->path;
    survey->file = pl_open_input(&survey->job->open_files, survey->input);
    pl_object frame = survey->file ? find(survey, path, NULL) : (pl_object){0};
    if (frame.kind == PL_ABSENT)
        return;
    const char **index = list_paths(survey, &frame, "_index"), **columns = list_paths(survey, &frame, "column-order");
    if (!index || !columns)
        return;
    if (!pl_is_encoded_as(&frame, "dataframe") || !index[0]) {
        refuse(survey, path, "is not a dataframe of anndata 0.7 or later, as it is in another input");
        return;
    }
    note_index(survey, index[0]);
    note_columns(survey, columns, index[0]);
}

static int64_t or_none(int64_t first) {
    return first == INT64_MAX ? PL_NONE : first;
}

static pl_frame_column make_column(const surveyor *survey, int64_t entry) {
    pl_job *job = survey->job;
    const int64_t *firsts = survey->firsts + WIDTH * entry;
    pl_frame_column column = {.path = pl_arena_text(job->context, &job->arena, job->entries.items[entry].path),
                              .position = or_none(firsts[POSITION]),
                              .ordered_in = or_none(firsts[ORDERED_IN]),
                              .unordered_in = or_none(firsts[UNORDERED_IN]),
                              .forms = survey->forms[entry]};
    for (int form = 0; form < PL_FORM_COUNT; form++)
        column.first_with[form] = or_none(firsts[form]);
    if (!column.forms)
        column.forms = pl_arena_allocate(job->context, &job->arena, job->shares.count, 1);
    return column;
}

static bool is_column(const surveyor *survey, int64_t entry) {
    return survey->firsts[WIDTH * entry + POSITION] != INT64_MAX || &survey->job->entries.items[entry] == survey->index;
}

static int by_position(const void *left, const void *right) {
    const pl_frame_column *a = left, *b = right;
    return PL_COMPARE({a->position, b->position});
}

static void list_columns(const surveyor *survey) {
    pl_job *job = survey->job;
    pl_dataframe *frame = survey->frame;
    int64_t room = 0;
    for (const char *const *path = job->options.source_column; path && *path; path++)
        room++;
    for (int64_t entry = 0; entry < job->entries.count; entry++)
        room += is_column(survey, entry);
    frame->columns.items = pl_arena_allocate(job->context, &job->arena, room, sizeof *frame->columns.items);
    for (int64_t entry = 0; entry < job->entries.count && pl_ok(job->context); entry++)
        if (is_column(survey, entry))
            frame->columns.items[frame->columns.count++] = make_column(survey, entry);
    if (!pl_ok(job->context))
        return;
    qsort(frame->columns.items, (size_t)frame->columns.count, sizeof *frame->columns.items, by_position);
    PL_EACH(column, frame->columns)
        if (!strcmp(column->path, survey->index->path))
            frame->index = column;
}

/* Collective. `firsts` has room for a number for each column, and then one for the frame. */
static void find_gaps(pl_job *job, pl_dataframe *frame, int64_t *firsts) {
    int64_t count = frame->columns.count;
    for (int64_t at = 0; at <= count; at++)
        firsts[at] = INT64_MAX;
    for (int64_t own = job->shares.count - 1; own >= 0; own--) {
        if (frame->cells && frame->cells->rows[own] && !frame->index_paths[own]) {
            firsts[count] = job->shares.items[own].input;
            frame->rows[own] = job->options.missing == PLAIT_MISSING_FILL ? frame->cells->rows[own] : 0;
        }
        for (int64_t at = 0; at < count; at++)
            if (frame->rows[own] && !frame->columns.items[at].forms[own] && &frame->columns.items[at] != frame->index)
                firsts[at] = job->shares.items[own].input;
    }
    pl_allreduce(job->context, firsts, count + 1, MPI_MIN);
    for (int64_t at = 0; at < count; at++)
        frame->columns.items[at].first_with[PL_NO_COLUMN] = or_none(firsts[at]);
    frame->absent_from = or_none(firsts[count]);
}

/* The index has the first input's name. NULL on failure. */
static const pl_job_entry *find_index(pl_job *job, const pl_dataframe *frame) {
    const pl_job_entry *group = pl_job_find(job, frame->path);
    const char *name = pl_entry_text(job->context, &job->arena, group, "_index");
    const char *path = name ? pl_child_path(job->context, &job->arena, frame->path, name, "") : NULL;
    const pl_job_entry *index = path ? pl_job_find(job, path) : NULL;
    if (!index)
        pl_refuse(job, group->seen->first_input, group, "is a dataframe, but its index is missing or left out");
    return index;
}

plait_status pl_survey_dataframe(pl_job *job, pl_dataframe *frame) {
    plait_context *context = job->context;
    int64_t count = WIDTH * job->entries.count;
    surveyor survey = {.job = job,
                       .frame = frame,
                       .index = find_index(job, frame),
                       .firsts = pl_allocate(context, count, sizeof(int64_t)),
                       .forms = pl_allocate_zeroed(context, job->entries.count, sizeof(unsigned char *))};
    frame->rows = pl_arena_allocate(context, &job->arena, job->shares.count, sizeof *frame->rows);
    frame->index_paths = pl_arena_allocate(context, &job->arena, job->shares.count, sizeof *frame->index_paths);
    for (int64_t at = 0; survey.firsts && at < count; at++)
        survey.firsts[at] = INT64_MAX;
    for (int64_t own = 0; own < job->shares.count && pl_ok(context); own++) {
        survey.input = job->shares.items[own].input;
        survey_input(&survey);
        pl_arena_clear(&survey.arena);
    }
    if (!pl_agree(context) && survey.firsts && survey.index && !pl_allreduce(context, survey.firsts, count, MPI_MIN))
        list_columns(&survey);
    if (!pl_agree(context) && survey.firsts)
        find_gaps(job, frame, survey.firsts);
    free(survey.firsts);
    free((void *)survey.forms);
    return pl_status(context);
}
