/* Looking through a file's groups for a key's columns and datasets, and working out its master. */
#include "key/groups.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

plait_status pl_key_refuse(const pl_key_file *file, plait_status status, const char *path, const char *format, ...) {
    char cause[PL_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    pl_compose(file->context, cause, format, arguments);
    va_end(arguments);
    return pl_fail(file->context, status, "%s: %s: %s", file->name, path, cause);
}

void pl_key_refuse_length(const pl_key_file *file, const char *dataset, int64_t rows, const pl_key_dataset *sibling,
                          const char *advice) {
    pl_key_refuse(file, PLAIT_ERROR_DATA, dataset, "accounts for %" PRId64 " rows, but %s has %" PRId64 "%s", rows,
                  sibling->path, sibling->rows, PL_SPELL(file->context, advice));
}

bool pl_key_require_count(const pl_key_file *file, const char *dataset, int64_t row, int64_t count, int64_t most) {
    if (count >= 0 && count <= most)
        return true;
    pl_key_refuse(file, PLAIT_ERROR_DATA, dataset, "row %" PRId64 " has the impossible count %" PRId64, row, count);
    return false;
}

static pl_key_dataset find_in(const pl_key_file *file, const char *group, const char *name, const char *suffix) {
    char *path = pl_format(file->context, "%s/%s%s", group[1] ? group : "", name, suffix);
    pl_key_dataset found = {0};
    if (path)
        found = *suffix ? file->find_key_dataset(file->state, path) : file->find_column(file->state, path);
    free(path);
    return found;
}

bool pl_key_survey_group(const pl_key_file *file, const pl_key_definition *key, const char *path, pl_key_group *out) {
    int last = key->column_count - 1;
    *out = (pl_key_group){.path = path, .column_count = key->column_count, .missing_column = key->name};
    out->numbers = find_in(file, path, key->name, pl_key_suffix(PLAIT_KEY_NUMBERS));
    out->counts = find_in(file, path, key->name, pl_key_suffix(PLAIT_KEY_COUNTS));
    out->columns[last] = find_in(file, path, key->name, "");
    if (out->columns[last].path)
        out->missing_column = NULL;
    else if (!pl_key_main_dataset(out)->path)
        return false;
    for (int at = last - 1; at >= 0; at--) {
        out->columns[at] = find_in(file, path, key->columns[at], "");
        if (!out->columns[at].path)
            out->missing_column = key->columns[at];
    }
    return true;
}

pl_key_group *pl_key_group_at(const pl_key *key, const char *path) {
    PL_EACH(group, key->groups)
        if (path && !strcmp(group->path, path))
            return group;
    return NULL;
}

plait_status pl_key_require_master(const pl_key_file *file, const pl_key *key) {
    const char *group = key->definition.master;
    const char *missing = key->master ? key->master->missing_column : key->definition.name;
    if (!missing)
        return PLAIT_OK;
    return pl_fail(file->context, PLAIT_ERROR_NOT_FOUND, "%s: %s/%s: there is no such dataset to make a key from",
                   file->name, group[1] ? group : "", missing);
}

static plait_status consider_record(const pl_key_file *file, pl_arena *arena, const pl_key_dataset *dataset,
                                    pl_key_definition *best) {
    if (best->record == PL_KEY_RECORDED || !dataset->path)
        return PLAIT_OK;
    pl_attribute attribute;
    plait_status status = file->read_attribute(file->state, dataset, &attribute);
    if (status || !attribute.name)
        return status;
    pl_key_definition recorded = pl_key_from_attribute(file->context, arena, dataset->path, &attribute);
    if (recorded.record > best->record)
        *best = recorded;
    return PLAIT_OK;
}

plait_status pl_key_read_definition(const pl_key_file *file, pl_arena *arena, pl_key *key) {
    const char *named = key->definition.master;
    PL_EACH(group, key->groups) {
        if (named && strcmp(group->path, named) != 0)
            continue;
        if (consider_record(file, arena, &group->numbers, &key->definition) ||
            consider_record(file, arena, &group->counts, &key->definition))
            return pl_status(file->context);
    }
    return PLAIT_OK;
}

static const pl_key_dataset *dataset_with_rows(const pl_key_group *group) {
    return group->numbers.rows ? &group->numbers : &group->counts;
}

bool pl_key_counts_own_rows(const pl_key_file *file, const pl_key_group *group) {
    const pl_key_dataset *dataset = dataset_with_rows(group);
    const pl_spec *spec = dataset->spec;
    int64_t column_rows = pl_key_last_column(group)->rows, ends[2] = {0};
    if (!dataset->rows || (column_rows && column_rows != dataset->rows))
        return false;
    if (spec->type->kind != PL_INTEGER || spec->rank > 2 || !pl_spec_row_size(spec))
        return false;
    return file->read_ends(file->state, dataset, ends) && ends[0] == 0 && ends[1] == dataset->rows - 1;
}

bool pl_is_usual_master(const char *group) {
    return !strcmp(group, "/spill") || !strcmp(group, "/event_table");
}

/* It is the longest group whose key counts its own rows, and a usual name wins a tie. While no key has rows, any group
 * will do. */
const pl_key_group *pl_key_guess_master(const pl_key_file *file, const pl_key *key) {
    bool any_rows = false;
    PL_EACH(group, key->groups)
        any_rows |= dataset_with_rows(group)->rows > 0;
    const pl_key_group *best = NULL;
    int64_t best_score = -1;
    PL_EACH(group, key->groups) {
        int64_t score = 2 * dataset_with_rows(group)->rows + pl_is_usual_master(group->path);
        if (!pl_key_main_dataset(group)->path || score <= best_score)
            continue;
        if (!any_rows || pl_key_counts_own_rows(file, group)) {
            best = group;
            best_score = score;
        }
    }
    return best;
}
