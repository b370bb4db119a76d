/* Which partition keys the output has: the one that the options give, and those that the inputs hold. */
#include "concat/plan/keys.h"

#include "concat/move/gather.h"
#include "concat/plan/attributes.h"
#include "core/collective.h"

#include <string.h>

static pl_job_entry *entry_at(const pl_job *job, int64_t at) {
    return &job->entries.items[at];
}

static const char *key_name(const pl_key *key) {
    return key->names[key->name_count - 1];
}

static char *child_path(pl_job *job, int64_t group, const char *name, const char *suffix) {
    const char *path = entry_at(job, group)->path;
    return pl_format(job->context, "%s/%s%s", path[1] ? path : "", name, suffix);
}

static int64_t find_child(pl_job *job, int64_t group, const char *name, const char *suffix) {
    char *path = child_path(job, group, name, suffix);
    const pl_job_entry *entry = path ? pl_job_find(job, path) : NULL;
    /* A column may be a link to one that several groups share. */
    if (entry && entry->seen->target && !*suffix)
        entry = pl_job_dataset(job, path);
    free(path);
    return entry ? entry - job->entries.items : PL_NONE;
}

static bool belongs_to(const pl_job_entry *entry, const char *name) {
    const char *own = pl_last_name(entry->path);
    return entry->kind == PL_DATASET && entry->rule.action == PL_KEY &&
           (size_t)(strrchr(own, '.') - own) == strlen(name) && !strncmp(own, name, strlen(name));
}

static void add_column(pl_job *job, pl_key *key, const char *typed) {
    const char *path = pl_absolute_path(job->context, &job->arena, typed);
    if (!path)
        return;
    int64_t group = pl_map_get(&job->catalog.by_path, path, (size_t)pl_max(pl_last_name(path) - path - 1, 1));
    if (key->name_count == PL_MOST_KEY_VALUES)
        pl_fail(job->context, PLAIT_ERROR_LIMIT, "a key has at most %d columns", PL_MOST_KEY_VALUES);
    else if (group == PL_NONE || (key->given && !pl_job_dataset(job, path)))
        pl_fail(job->context, PLAIT_ERROR_NOT_FOUND, "%s: %s: there is no such dataset to make a key from",
                job->inputs[0], path);
    else if (key->name_count && group != key->master)
        pl_fail(job->context, PLAIT_ERROR_ARGUMENT, "--key %s: a key's columns must be in one group", typed);
    else
        key->names[key->name_count++] = pl_last_name(path);
    key->master = group;
}

static bool define_from_attribute(pl_job *job, const char *name, pl_key *key) {
    PL_EACH(entry, job->entries) {
        const pl_merged_attribute *note = belongs_to(entry, name) ? pl_entry_attribute(entry, PL_KEY_ATTRIBUTE) : NULL;
        const char *text = NULL;
        size_t length = 0;
        if (!note || !pl_attribute_text(&note->value, &text, &length))
            continue;
        char *list = pl_arena_copy(job->context, &job->arena, text, (int64_t)length);
        for (char *path = NULL; pl_ok(job->context) && (path = strsep(&list, ","));)
            add_column(job, key, path);
        /* The group or its key may have been renamed since. */
        if (pl_ok(job->context) && key->master == entry->parent && !strcmp(key_name(key), name))
            return true;
        if (pl_status(job->context) == PLAIT_ERROR_NOT_FOUND)
            pl_forgive(job->context);
        *key = (pl_key){0};
    }
    return false;
}

static int64_t first_value_of_row(pl_job *job, const pl_placement *placement, int64_t row) {
    pl_box box = {.rank = placement->source.spec->rank, .start = {row}, .count = {1, 1}};
    int64_t value = PL_NONE;
    pl_read_placement(job, 0, placement, &box, pl_type_native(PLAIT_TYPE_INT64), NULL, &value);
    return value;
}

/* The rows of the dataset in one input, if they could be the master's 0, 1, 2 ...; else 0. */
static int64_t rows_as_master(pl_job *job, const pl_job_entry *entry, const char *name, int64_t input) {
    pl_placement placement, column;
    int64_t source = find_child(job, entry->parent, name, "");
    if (entry->seen->first_filled != input || pl_find_placement(job, entry, input, &placement))
        return 0;
    if (source != PL_NONE && entry_at(job, source)->seen->first_filled == input &&
        (pl_find_placement(job, entry_at(job, source), input, &column) || column.source.rows != placement.source.rows))
        return 0;
    bool counts_up = !first_value_of_row(job, &placement, 0) &&
                     first_value_of_row(job, &placement, placement.source.rows - 1) == placement.source.rows - 1;
    return counts_up ? placement.source.rows : 0;
}

/* Other programs do not record the master. It is the longest group whose keys count its rows; gather.c checks the guess
 * against every value. Returns the group's entry. */
static int64_t guess_master(pl_job *job, const char *name) {
    int64_t input = INT64_MAX, best = PL_NONE, best_score = 0;
    PL_EACH(entry, job->entries)
        if (belongs_to(entry, name) && entry->seen->first_filled != PL_NONE)
            input = pl_min(input, entry->seen->first_filled);
    PL_EACH(entry, job->entries) {
        if (!belongs_to(entry, name) || !pl_ok(job->context))
            continue;
        const char *group = entry_at(job, entry->parent)->path;
        int64_t rows = input == INT64_MAX ? 1 : rows_as_master(job, entry, name, input);
        int64_t score = 2 * rows + (rows && pl_is_usual_master(group));
        best = score > best_score ? entry->parent : best;
        best_score = pl_max(score, best_score);
    }
    if (best == PL_NONE && pl_is_appended_to(job, input))
        pl_fail(job->context, PLAIT_ERROR_DATA,
                "%s: no group's %s.seq counts all its rows from 0; `plait key add --force` rebuilds the keys",
                job->output_path, name);
    else if (best == PL_NONE)
        pl_fail(
            job->context, PLAIT_ERROR_DATA,
            "%s: no group's %s.seq counts its rows from 0, so the keys cannot be renumbered; --key rebuilds them, and "
            "--exclude '*/%s.seq*' leaves them out",
            job->inputs[input == INT64_MAX ? 0 : input], name, name);
    return best;
}

/* Collective. */
static plait_status define_input_key(pl_job *job, const pl_job_entry *entry, pl_key *key) {
    const char *own = pl_last_name(entry->path);
    const char *name = pl_arena_copy(job->context, &job->arena, own, strrchr(own, '.') - own);
    int64_t master = PL_NONE;
    bool known = name && define_from_attribute(job, name, key);
    if (name && !known && pl_ok(job->context) && job->context->rank == 0)
        master = guess_master(job, name);
    if (!pl_agree_max(job->context, &master) && !known)
        *key = (pl_key){.names = {name}, .name_count = 1, .master = master};
    return pl_status(job->context);
}

static int64_t add_dataset(pl_job *job, const pl_key *key, const pl_keyed_group *keyed, const char *suffix,
                           int64_t width) {
    char *path = child_path(job, keyed->group, key_name(key), suffix);
    pl_job_entry *entry = path ? pl_job_enter(job, path) : NULL;
    free(path);
    pl_spec spec = {.type = pl_type_native(PLAIT_TYPE_INT64), .rank = 2, .shape = {0, width}};
    if (!entry)
        return PL_NONE;
    const pl_job_entry *column = entry_at(job, keyed->columns[key->name_count - 1]);
    const pl_entry *like = column->seen;
    free(entry->seen->variants.items);
    *entry->seen =
        (pl_entry){.path = entry->path,
                   .first_input = job->input_count - 1,
                   .kind = PL_DATASET,
                   .creation_order = INT64_MAX,
                   .largest = pl_catalog_spec(&job->catalog, &spec),
                   .compressed = like->compressed || pl_pipeline_find(&like->largest->pipeline, PL_FILTER_DEFLATE)};
    *entry = (pl_job_entry){.seen = entry->seen,
                            .path = entry->path,
                            .kind = PL_DATASET,
                            .rule = {.action = PL_KEY},
                            .parent = keyed->group,
                            .scale = PL_NONE,
                            .spec = pl_arena_copy(job->context, &job->arena, &spec, sizeof spec)};
    return entry - job->entries.items;
}

static bool is_joined(const pl_job_entry *entry) {
    return entry->kind == PL_DATASET && entry->rule.action == PL_JOIN;
}

static void find_columns(pl_job *job, const pl_key *key, pl_keyed_group *keyed) {
    keyed->has_columns = true;
    for (int at = key->name_count - 1; at >= 0 && keyed->has_columns; at--) {
        keyed->columns[at] = find_child(job, keyed->group, key->names[at], "");
        const pl_job_entry *column = keyed->columns[at] == PL_NONE ? NULL : entry_at(job, keyed->columns[at]);
        keyed->has_columns = column && is_joined(column);
        if (!keyed->has_columns && at < key->name_count - 1 && key->given)
            pl_job_warn(job, "%s gets no key: it has %s but not %s", entry_at(job, keyed->group)->path, key_name(key),
                        key->names[at]);
    }
}

static pl_keyed_group survey_group(pl_job *job, const pl_key *key, int64_t group) {
    pl_keyed_group keyed = {.group = group,
                            .numbers = find_child(job, group, key_name(key), ".seq"),
                            .counts = find_child(job, group, key_name(key), ".seq_cnt")};
    find_columns(job, key, &keyed);
    int64_t *made[] = {&keyed.numbers, &keyed.counts};
    for (int at = 0; at < 2; at++) {
        const pl_job_entry *entry = *made[at] == PL_NONE ? NULL : entry_at(job, *made[at]);
        bool is_key = entry && entry->kind == PL_DATASET && entry->rule.action == PL_KEY;
        if (entry && key->given && is_key != keyed.has_columns)
            pl_refuse(job, entry->seen->first_input, entry, "%s; --exclude leaves it out",
                      is_key ? "cannot be rebuilt without the key's columns" : "is in the way of the key");
        *made[at] = is_key ? *made[at] : PL_NONE;
    }
    return keyed;
}

/* A group gets the datasets that the master has. Rows that are in the output already cannot be given keys here. */
static void complete_group(pl_job *job, const pl_key *key, pl_keyed_group *keyed, bool numbers, bool counts) {
    if (!keyed->has_columns || !pl_ok(job->context))
        return;
    const pl_job_entry *column = entry_at(job, keyed->columns[0]);
    bool lacks = (numbers && keyed->numbers == PL_NONE) || (counts && keyed->counts == PL_NONE);
    if (column->old_rows && lacks && keyed->group == key->master)
        pl_refuse(job, 0, column, "has rows without the key that is asked for; `plait key add` adds it");
    else if (column->old_rows && lacks && key->given)
        pl_job_warn(job, "%s gets no key: its rows in %s have none; `plait key add --force` adds it",
                    entry_at(job, keyed->group)->path, job->output_path);
    if (column->old_rows || !(key->given || job->options.append))
        return;
    if (numbers && keyed->numbers == PL_NONE)
        keyed->numbers = add_dataset(job, key, keyed, ".seq", 1);
    if (counts && keyed->counts == PL_NONE && pl_ok(job->context))
        keyed->counts = add_dataset(job, key, keyed, ".seq_cnt", 2);
}

static void note_definition(pl_job *job, const pl_key *key, pl_job_entry *entry) {
    pl_buffer text = {0};
    for (int at = 0; at < key->name_count; at++) {
        char *path = child_path(job, key->master, key->names[at], at + 1 < key->name_count ? "," : "");
        if (path)
            pl_put(job->context, &text, path, (int64_t)strlen(path) + (at + 1 == key->name_count));
        free(path);
    }
    if (pl_ok(job->context))
        pl_entry_set_text(&job->catalog, entry, PL_KEY_ATTRIBUTE, (const char *)text.items);
    free(text.items);
}

static void mark_dataset(pl_job *job, const pl_key *key, int64_t at, int64_t numbered) {
    if (at == PL_NONE)
        return;
    pl_job_entry *entry = entry_at(job, at);
    entry->numbered = numbered;
    entry->spec->type = pl_type_native(PLAIT_TYPE_INT64);
    entry->rule.reason = key->given ? "--key" : "renumbered";
    if (key->given && entry->parent == key->master)
        note_definition(job, key, entry);
}

/* Not collective. An append cannot continue a key from another master than the one that its rows so far number. */
static void check_old_master(pl_job *job, const pl_key *key, const pl_keyed_group *master) {
    int64_t at = master->numbers != PL_NONE ? master->numbers : master->counts;
    const pl_job_entry *own = at == PL_NONE ? NULL : entry_at(job, at);
    if (!own || !own->old_rows || job->context->rank != 0)
        return;
    const pl_merged_attribute *note = pl_entry_attribute(own, PL_KEY_ATTRIBUTE);
    if (note && pl_is_appended_to(job, note->input))
        return;
    bool other = false;
    PL_EACH(entry, job->entries) {
        note = belongs_to(entry, key_name(key)) ? pl_entry_attribute(entry, PL_KEY_ATTRIBUTE) : NULL;
        other |= note && entry->parent != key->master && pl_is_appended_to(job, note->input);
    }
    if (other || !rows_as_master(job, own, key_name(key), 0))
        pl_refuse(job, 0, own, "is not the master's key; leave out --key, or rebuild it with `plait key add --force`");
}

/* A key has a row for each row of its group. */
static void find_measures(pl_job *job, pl_key *key) {
    int64_t count = job->entries.count, *members = pl_allocate(job->context, count, sizeof *members);
    if (!members)
        return;
    for (int64_t at = 0; at < count; at++)
        members[at] = PL_NONE;
    for (int64_t at = 0; at < count; at++)
        if (is_joined(entry_at(job, at)) && entry_at(job, at)->seen->largest_size)
            members[entry_at(job, at)->parent] = at;
    PL_EACH(keyed, key->groups) {
        int64_t column = keyed->columns[key->name_count - 1];
        keyed->measure = column != PL_NONE && is_joined(entry_at(job, column)) ? column : members[keyed->group];
    }
    free(members);
}

static void apply_key(pl_job *job, pl_key *key) {
    pl_keyed_group master = survey_group(job, key, key->master);
    if (key->given && !master.has_columns)
        pl_refuse(job, 0, entry_at(job, key->master), "the key's columns must be joined datasets");
    if (key->given)
        check_old_master(job, key, &master);
    bool numbers = key->given || master.numbers != PL_NONE,
         counts = (key->given && job->options.key_counts) || master.counts != PL_NONE;
    int64_t numbered = master.has_columns          ? master.columns[0]
                       : master.numbers != PL_NONE ? master.numbers
                                                   : master.counts;
    for (int64_t at = 0, count = job->entries.count; at < count && pl_ok(job->context); at++) {
        if (entry_at(job, at)->kind != PL_GROUP)
            continue;
        pl_keyed_group keyed = at == key->master ? master : survey_group(job, key, at);
        complete_group(job, key, &keyed, numbers, counts);
        if (!pl_ok(job->context) || (keyed.numbers == PL_NONE && keyed.counts == PL_NONE))
            continue;
        mark_dataset(job, key, keyed.numbers, numbered);
        mark_dataset(job, key, keyed.counts, numbered);
        (void)PL_PUSH(job->context, &key->groups, keyed);
    }
    find_measures(job, key);
    if (pl_ok(job->context))
        pl_compute_key(job, key);
    free(key->groups.items);
}

plait_status pl_build_keys(pl_job *job) {
    plait_context *context = job->context;
    pl_key key = {.given = true};
    for (const char *const *path = job->options.key; path && *path && pl_ok(context); path++)
        add_column(job, &key, *path);
    if (key.name_count && pl_ok(context))
        apply_key(job, &key);
    bool going = !pl_agree(context);
    for (int64_t at = 0; going && at < job->entries.count; at++) {
        const pl_job_entry *entry = entry_at(job, at);
        if (entry->kind != PL_DATASET || entry->rule.action != PL_KEY || entry->numbered != PL_NONE)
            continue;
        key = (pl_key){0};
        if (!define_input_key(job, entry, &key))
            apply_key(job, &key);
        going = !pl_agree(context);
    }
    return pl_status(context);
}
