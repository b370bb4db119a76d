/* The option `source_column` in a dataframe: a categorical of the inputs' names, without their endings. */
#include "concat/conventions/dataframes.h"
#include "type/values.h"

/* NULL unless it is a column of the frame. */
static const char *path_in(pl_job *job, const pl_dataframe *frame, const char *typed) {
    const char *path = pl_absolute_path(job->context, &job->arena, typed);
    const char *parent = path ? pl_parent_path(job->context, &job->arena, path) : NULL;
    return parent && !strcmp(parent, frame->path) ? path : NULL;
}

/* Only an output that is appended to may have it, and must. */
static void check_present_column(pl_job *job, const pl_dataframe *frame, const pl_frame_column *column) {
    const pl_job_entry place = {.path = column->path};
    for (int64_t own = 0; own < job->shares.count; own++) {
        int64_t input = job->shares.items[own].input;
        if (!pl_is_appended_to(job, input) && column->forms[own])
            pl_refuse(job, input, &place, "is a column already, so --source-column needs another name");
        else if (pl_is_appended_to(job, input) && frame->rows[own] && column->forms[own] != PL_CATEGORICAL)
            pl_refuse(job, input, &place,
                      "was not made by --source-column, so the old rows lack it; join the files anew");
    }
}

static pl_frame_column *find_or_add(pl_job *job, pl_dataframe *frame, const char *path) {
    PL_EACH(column, frame->columns)
        if (!strcmp(column->path, path))
            return column;
    pl_frame_column *added = &frame->columns.items[frame->columns.count++];
    *added = (pl_frame_column){.path = path,
                               .position = INT64_MAX,
                               .ordered_in = PL_NONE,
                               .unordered_in = PL_NONE,
                               .forms = pl_arena_allocate(job->context, &job->arena, job->shares.count, 1)};
    for (int form = 0; form < PL_FORM_COUNT; form++)
        added->first_with[form] = PL_NONE;
    return added;
}

void pl_add_source_columns_to(pl_job *job, pl_dataframe *frame) {
    for (const char *const *typed = job->options.source_column; typed && *typed && pl_ok(job->context); typed++) {
        const char *path = path_in(job, frame, *typed);
        if (!path)
            continue;
        pl_frame_column *column = find_or_add(job, frame, path);
        column->names_source = true;
        column->encoding = PL_AS_CATEGORICAL;
        column->first_with[PL_NO_COLUMN] = PL_NONE;
        if (column->forms)
            check_present_column(job, frame, column);
    }
}

void pl_take_source_columns(pl_job *job, const pl_dataframe *frame) {
    const char *const *given = job->options.source_column;
    int64_t count = 0, kept = 0;
    while (given && given[count])
        count++;
    const char **others = pl_arena_allocate(job->context, &job->arena, count + 1, sizeof *others);
    for (int64_t at = 0; others && at < count; at++)
        if (!path_in(job, frame, given[at]))
            others[kept++] = given[at];
    job->options.source_column = kept ? others : NULL;
}

static const char *name_of(pl_job *job, const char *path, bool with_folders) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path, *ending = strrchr(name, '.');
    const char *start = with_folders ? path : name;
    return pl_job_text(job, "%.*s", (int)(ending && ending > name ? ending - start : (int64_t)strlen(start)), start);
}

/* Whether different paths have one name, or had in the output that is appended to. */
static bool need_folders(pl_job *job, const char *const *old, int64_t old_count) {
    pl_map paths = {0};
    bool need = false;
    for (int64_t at = 0; at < old_count; at++)
        need |= strchr(old[at], '/') != NULL;
    for (int64_t input = job->options.append ? 1 : 0; input < job->input_count && !need; input++) {
        const char *name = name_of(job, job->inputs[input], false);
        const char *other = pl_map_find(&paths, name, (int64_t)strlen(name));
        need = other && strcmp(other, job->inputs[input]) != 0;
        pl_map_put(job->context, &paths, name, (int64_t)strlen(name), job->inputs[input]);
    }
    pl_map_clear(&paths);
    return need;
}

static void give_codes(pl_job *job, const pl_frame_column *column, const char **names, int64_t *count, int64_t *codes) {
    int64_t old_count = *count;
    bool with_folders = need_folders(job, names, old_count);
    pl_map known = {0};
    for (int64_t code = 0; code < old_count; code++)
        pl_map_set(job->context, &known, names[code], strlen(names[code]), code);
    for (int64_t input = job->options.append ? 1 : 0; input < job->input_count; input++) {
        const char *name = name_of(job, job->inputs[input], with_folders);
        codes[input] = pl_map_get(&known, name, strlen(name));
        if (codes[input] == PL_NONE) {
            codes[input] = (*count)++;
            names[codes[input]] = name;
            pl_map_set(job->context, &known, name, strlen(name), codes[input]);
        } else if (codes[input] < old_count) {
            pl_refuse(job, PL_NONE, &(pl_job_entry){.path = column->path},
                      "has rows from a file named '%s' already, so those of %s could not be told from them", name,
                      job->inputs[input]);
        }
    }
    pl_map_clear(&known);
}

const int64_t *pl_name_sources(pl_job *job, const pl_frame_column *column, pl_labels *labels) {
    const char **names = pl_arena_allocate(job->context, &job->arena, labels->count + job->input_count, sizeof *names);
    int64_t *codes = pl_arena_allocate(job->context, &job->arena, job->input_count, sizeof *codes);
    if (names && pl_convert(job->context, &job->arena, labels->count, labels->type, labels->values,
                            pl_type_native(PLAIT_TYPE_STRING), (void *)names) < labels->count)
        pl_refuse(job, PL_NONE, &(pl_job_entry){.path = column->path}, "does not hold the names of files");
    if (!names || !codes || !pl_ok(job->context))
        return NULL;
    give_codes(job, column, names, &labels->count, codes);
    labels->type = pl_type_native(PLAIT_TYPE_STRING);
    labels->values = (const void *)names;
    return codes;
}
