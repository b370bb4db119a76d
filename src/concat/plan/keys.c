/* Which partition keys the output has: the one that the options give, and those that the inputs hold. */
#include "concat/plan/keys.h"

#include "concat/plan/attributes.h"
#include "concat/steps.h"
#include "core/collective.h"

/* The job's entries as the key engine sees them. */
typedef struct view {
    pl_job *job;
    int64_t input; /* whose rows it describes; PL_NONE for no rows */
} view;

static bool is_key(const pl_job_entry *entry) {
    return entry->kind == PL_DATASET && entry->rule.action == PL_KEY;
}

static pl_key_dataset describe(const view *from, const pl_job_entry *entry) {
    pl_key_dataset dataset = {entry->path, entry->spec, .id = entry - from->job->entries.items};
    pl_source source;
    if (from->input == PL_NONE || entry->seen->first_filled != from->input ||
        pl_find_source(from->job, entry, from->input, &source))
        return dataset;
    dataset.spec = source.spec;
    dataset.rows = source.rows;
    return dataset;
}

/* A column may be a link to one that several groups share. */
static pl_key_dataset find_column(void *state, const char *path) {
    const view *from = state;
    const pl_job_entry *entry = pl_job_find(from->job, path);
    if (entry && entry->seen->target)
        entry = pl_job_dataset(from->job, path);
    return entry && pl_can_be_key_column(entry) ? describe(from, entry) : (pl_key_dataset){0};
}

static pl_key_dataset find_key_dataset(void *state, const char *path) {
    const view *from = state;
    const pl_job_entry *entry = pl_job_find(from->job, path);
    return entry && is_key(entry) ? describe(from, entry) : (pl_key_dataset){0};
}

static plait_status read_attribute(void *state, const pl_key_dataset *dataset, pl_attribute *out) {
    const view *from = state;
    const pl_merged_attribute *merged = pl_entry_attribute(pl_key_entry(from->job, dataset), PL_KEY_ATTRIBUTE);
    *out = merged ? merged->value : (pl_attribute){0};
    return PLAIT_OK;
}

static bool read_ends(void *state, const pl_key_dataset *dataset, int64_t ends[2]) {
    const view *from = state;
    const pl_job_entry *entry = pl_key_entry(from->job, dataset);
    pl_source source;
    if (pl_find_source(from->job, entry, from->input, &source))
        return false;
    for (int end = 0; end < 2; end++) {
        pl_box box = {.rank = dataset->spec->rank, .start = {end ? dataset->rows - 1 : 0}, .count = {1, 1}};
        pl_read_box(from->job->box_reader, 0, &source, &box, pl_type_native(PLAIT_TYPE_INT64), NULL, &ends[end]);
    }
    return pl_ok(from->job->context);
}

static pl_key_file file_of(view *from) {
    const char *name = from->job->inputs[from->input == PL_NONE ? 0 : from->input];
    return (pl_key_file){from->job->context, name, from, find_column, find_key_dataset, read_attribute, read_ends};
}

static void survey(pl_job *job, const pl_key_file *file, pl_key *key) {
    key->groups.count = 0;
    PL_EACH(entry, job->entries) {
        pl_key_group group;
        if (entry->kind == PL_GROUP && pl_ok(job->context) &&
            pl_key_survey_group(file, &key->definition, entry->path, &group))
            (void)PL_PUSH(job->context, &key->groups, group);
    }
    key->master = pl_key_group_at(key, key->definition.master);
}

/* The first input in which the key has rows, or PL_NONE. */
static int64_t first_keyed_input(const pl_job *job, const pl_key *key) {
    int64_t first = INT64_MAX;
    PL_EACH(group, key->groups) {
        const pl_job_entry *entries[] = {pl_key_entry(job, &group->numbers), pl_key_entry(job, &group->counts)};
        for (int at = 0; at < 2; at++)
            if (entries[at] && entries[at]->seen->first_filled != PL_NONE)
                first = pl_min(first, entries[at]->seen->first_filled);
    }
    return first == INT64_MAX ? PL_NONE : first;
}

/* Returns the group's entry. The guess is checked against every value as the rows are moved. */
static int64_t guess_master(pl_job *job, pl_key *key) {
    view from = {job, first_keyed_input(job, key)};
    pl_key_file file = file_of(&from);
    survey(job, &file, key);
    const pl_key_group *master = pl_key_guess_master(&file, key);
    const char *name = key->definition.name;
    if (master)
        return pl_job_find(job, master->path) - job->entries.items;
    if (pl_is_appended_to(job, from.input))
        pl_fail(job->context, PLAIT_ERROR_DATA,
                "%s: no group's %s.seq counts all its rows from 0; `plait key add --force` rebuilds the keys",
                job->output_path, name);
    else
        pl_fail(job->context, PLAIT_ERROR_DATA,
                "%s: no group's %s.seq counts its rows from 0, so the keys cannot be renumbered; --key rebuilds them, "
                "and --exclude '*/%s.seq*' leaves them out",
                file.name, name, name);
    return PL_NONE;
}

/* Collective. The key that the dataset at `path` belongs to. */
static plait_status find_input_key(pl_job *job, const pl_key_file *file, const char *path, pl_key *key) {
    plait_context *context = job->context;
    key->definition = pl_key_from_path(context, &job->arena, path);
    key->definition.master = NULL;
    survey(job, file, key);
    pl_key_read_definition(file, &job->arena, key);
    int64_t guessed = PL_NONE;
    if (!key->definition.master && context->rank == 0 && pl_ok(context))
        guessed = guess_master(job, key);
    if (pl_agree_max(context, &guessed))
        return pl_status(context);
    if (guessed != PL_NONE)
        key->definition.master = job->entries.items[guessed].path;
    survey(job, file, key);
    return pl_status(context);
}

static const char *dataset_path(pl_job *job, const pl_key *key, const pl_key_group *group, plait_key_datasets kind) {
    return pl_child_path(job->context, &job->arena, group->path, key->definition.name, pl_key_suffix(kind));
}

/* Whatever the inputs hold under the names of a key that the options give must be a key, and one that can be rebuilt.
 */
static void require_room(pl_job *job, const pl_key *key, const pl_key_group *group, plait_key_datasets kind) {
    const char *path = dataset_path(job, key, group, kind);
    const pl_job_entry *entry = path ? pl_job_find(job, path) : NULL;
    if (entry && is_key(entry) && group->missing_column)
        pl_refuse(job, entry->seen->first_input, entry,
                  "cannot be rebuilt without the key's columns; --exclude leaves it out");
    else if (entry && !is_key(entry) && !group->missing_column)
        pl_refuse(job, entry->seen->first_input, entry, "is in the way of the key; --exclude leaves it out");
}

static bool is_recorded_in_output(const pl_job *job, const pl_key_dataset *dataset) {
    const pl_job_entry *entry = pl_key_entry(job, dataset);
    const pl_merged_attribute *record = entry ? pl_entry_attribute(entry, PL_KEY_ATTRIBUTE) : NULL;
    return record && pl_is_appended_to(job, record->input);
}

/* Whether the rows of the output being appended to are numbered by this key's master. */
static bool continues_old_master(pl_job *job, const pl_key *key) {
    if (is_recorded_in_output(job, pl_key_main_dataset(key->master)))
        return true;
    PL_EACH(group, key->groups)
        if (group != key->master &&
            (is_recorded_in_output(job, &group->numbers) || is_recorded_in_output(job, &group->counts)))
            return false;
    pl_key_file output = file_of(&(view){job, 0});
    pl_key_group old;
    return pl_key_survey_group(&output, &key->definition, key->master->path, &old) &&
           pl_key_counts_own_rows(&output, &old);
}

static plait_status find_given_key(pl_job *job, const pl_key_file *file, pl_key *key) {
    plait_context *context = job->context;
    key->definition = pl_key_from_columns(context, &job->arena, job->options.key);
    survey(job, file, key);
    bool all_exist = true;
    for (const char *const *typed = job->options.key; *typed; typed++)
        all_exist &= pl_job_dataset(job, *typed) != NULL;
    if (all_exist && pl_ok(context) && (!key->master || key->master->missing_column))
        pl_key_refuse(file, PLAIT_ERROR_DATA, key->definition.master, "the key's columns must be joined datasets");
    if (!pl_ok(context) || pl_key_require_master(file, key))
        return pl_status(context);
    PL_EACH(group, key->groups) {
        if (group->missing_column && pl_key_last_column(group)->path)
            pl_job_warn(job, "%s gets no key: it has %s but not %s", group->path, key->definition.name,
                        group->missing_column);
        require_room(job, key, group, PLAIT_KEY_NUMBERS);
        require_room(job, key, group, PLAIT_KEY_COUNTS);
    }
    const pl_job_entry *own = pl_key_entry(job, pl_key_main_dataset(key->master));
    if (own && own->old_rows && context->rank == 0 && !continues_old_master(job, key))
        pl_refuse(job, 0, own, "is not the master's key; leave out --key, or rebuild it with `plait key add --force`");
    return pl_status(context);
}

static pl_key_dataset add_dataset(pl_job *job, const pl_key *key, const pl_key_group *group, plait_key_datasets kind) {
    const char *path = dataset_path(job, key, group, kind);
    pl_spec spec = {
        .type = pl_type_native(PLAIT_TYPE_INT64), .rank = 2, .shape = {0, pl_key_width(kind)}, .unlimited = 1U};
    pl_job_entry *entry = path ? pl_job_add_dataset(job, path, &spec, (pl_rule){.action = PL_KEY}) : NULL;
    if (!entry)
        return (pl_key_dataset){0};
    entry->seen->compressed = pl_entry_is_compressed(pl_key_entry(job, pl_key_last_column(group))->seen);
    return (pl_key_dataset){entry->path, entry->spec, .id = entry - job->entries.items};
}

/* A group with the columns gets the datasets that the master has, or that the options ask for. Rows that are in the
 * output already cannot be given keys here. */
static void complete_group(pl_job *job, const pl_key *key, pl_key_group *group, bool is_given) {
    bool wants_numbers = is_given || key->master->numbers.path;
    bool wants_counts = (is_given && job->options.key_counts) || key->master->counts.path;
    bool lacks_numbers = wants_numbers && !group->numbers.path;
    bool lacks_counts = wants_counts && !group->counts.path;
    if (group->missing_column || !(lacks_numbers || lacks_counts))
        return;
    const pl_job_entry *column = pl_key_entry(job, &group->columns[0]);
    if (column->old_rows) {
        if (group == key->master)
            pl_refuse(job, 0, column, "has rows without the key that is asked for; `plait key add` adds it");
        else if (is_given)
            pl_job_warn(job, "%s gets no key: its rows in %s have none; `plait key add --force` adds it", group->path,
                        job->output_path);
        return;
    }
    if (lacks_numbers)
        group->numbers = add_dataset(job, key, group, PLAIT_KEY_NUMBERS);
    if (lacks_counts)
        group->counts = add_dataset(job, key, group, PLAIT_KEY_COUNTS);
}

static void mark_dataset(pl_job *job, const pl_key *key, const pl_key_dataset *dataset, bool is_given) {
    const pl_key_group *master = key->master;
    pl_job_entry *entry = pl_key_entry(job, dataset);
    if (!entry || !pl_ok(job->context))
        return;
    entry->numbered = master->missing_column ? pl_key_main_dataset(master)->id : master->columns[0].id;
    entry->spec->type = pl_type_native(PLAIT_TYPE_INT64);
    entry->rule.reason = is_given ? "--key" : "renumbered";
    if (!is_given || (dataset != &master->numbers && dataset != &master->counts))
        return;
    const char *text = pl_key_attribute_text(job->context, &job->arena, &key->definition);
    if (text)
        pl_entry_set_text(&job->catalog, entry, PL_KEY_ATTRIBUTE, text);
}

/* Returns what pl_compute_key does. */
static int64_t apply_key(pl_job *job, pl_key *key, bool is_given) {
    PL_EACH(group, key->groups) {
        if (is_given || job->options.append)
            complete_group(job, key, group, is_given);
        mark_dataset(job, key, &group->numbers, is_given);
        mark_dataset(job, key, &group->counts, is_given);
    }
    return pl_ok(job->context) ? pl_compute_key(job, key, is_given) : PL_NONE;
}

/* Collective. */
static plait_status agree_on_key(pl_job *job, const pl_key *key, int64_t disordered) {
    if (pl_agree_max(job->context, &disordered))
        return pl_status(job->context);
    if (disordered != PL_NONE && !job->verifying) {
        const pl_job_entry *group = &job->entries.items[job->entries.items[disordered].parent];
        pl_job_warn(job, PL_COUNTS_OUT_OF_ORDER, group->path, key->definition.name);
    }
    return PLAIT_OK;
}

plait_status pl_build_keys(pl_job *job) {
    pl_key_file file = file_of(&(view){job, PL_NONE});
    pl_key key = {0};
    bool is_given = job->options.key && *job->options.key;
    bool is_found = is_given && pl_ok(job->context) && !find_given_key(job, &file, &key);
    plait_status status = agree_on_key(job, &key, is_found ? apply_key(job, &key, true) : PL_NONE);
    for (int64_t at = 0; at < job->entries.count && !status; at++) {
        const pl_job_entry *entry = &job->entries.items[at];
        if (!is_key(entry) || entry->numbered != PL_NONE)
            continue;
        is_found = !find_input_key(job, &file, entry->path, &key);
        status = agree_on_key(job, &key, is_found ? apply_key(job, &key, false) : PL_NONE);
    }
    free(key.groups.items);
    return status;
}
