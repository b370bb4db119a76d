/* plait_key_add: choosing the groups, and the steps of the job. */
#include "key/match.h"
#include "table/edit.h"

#include <string.h>

typedef struct addition {
    plait_context *context;
    plait_key_options options;
    pl_edit edit;
    pl_key_file file;
    pl_file_key key;
    pl_matching matching;
    const char *definition; /* for the master's attribute */
    PL_LIST(const char *) skipped;
} addition;

static void read_options(addition *job, const char *const *columns, const plait_key_options *given) {
    plait_context *context = job->context;
    const plait_key_options *options = &job->options;
    pl_options_read(context, given, &job->options, sizeof job->options);
    if ((unsigned)options->datasets > PLAIT_KEY_BOTH || (unsigned)options->compression > PLAIT_COMPRESSION_GZIP)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: an option has an unknown value", context->operation);
    if (!columns || !*columns)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: a key needs at least one column", context->operation);
    int64_t numbers[] = {options->datasets, !options->replace, options->compression, !options->no_shuffle};
    pl_match(context, numbers, sizeof numbers);
    for (; columns && *columns; columns++)
        pl_match_text(context, *columns);
}

static void add_column(addition *job, const char *typed) {
    pl_key_file *file = &job->file;
    pl_file_key *key = &job->key;
    const char *path = pl_absolute_path(job->context, &file->arena, typed);
    const char *group = path ? pl_parent_path(job->context, &file->arena, path) : NULL;
    if (!group)
        return;
    const plait_table_entry *entry = pl_key_file_entry(file, group, pl_last_name(path), "");
    int64_t parent = pl_map_get(&file->by_path, group, strlen(group));
    if (key->name_count == PL_MOST_KEY_VALUES)
        pl_fail(job->context, PLAIT_ERROR_LIMIT, "a key has at most %d columns", PL_MOST_KEY_VALUES);
    else if (key->name_count && strcmp(group, key->master_path) != 0)
        pl_fail(job->context, PLAIT_ERROR_ARGUMENT, "%s: a key's columns must be in one group", typed);
    else if (parent >= 0 && file->entries[parent].link)
        pl_key_refuse(file, PLAIT_ERROR_ARGUMENT, group, "is a link to %s; name the key's columns there",
                      file->entries[parent].link);
    else if (!entry || entry->kind != PLAIT_ENTRY_DATASET)
        pl_key_refuse(file, PLAIT_ERROR_NOT_FOUND, path, "there is no such dataset to make a key from");
    else
        key->names[key->name_count++] = pl_last_name(path);
    key->master_path = group;
    char *longer = job->definition ? pl_format(job->context, "%s,%s", job->definition, path) : NULL;
    job->definition = longer ? pl_arena_text(job->context, &file->arena, longer) : path;
    free(longer);
}

/* Collective. */
static plait_status define_key(addition *job, const char *const *columns) {
    plait_context *context = job->context;
    for (; *columns && pl_ok(context); columns++)
        add_column(job, *columns);
    for (const char *const *typed = job->options.skip; typed && *typed && pl_ok(context); typed++) {
        const char *glob = **typed == '*' ? *typed : pl_absolute_path(context, &job->file.arena, *typed);
        bool used = false;
        for (int64_t at = 0; glob && at < job->file.count && !used; at++)
            used = job->file.entries[at].kind == PLAIT_ENTRY_GROUP && pl_glob_covers(glob, job->file.entries[at].path);
        if (!**typed)
            pl_fail(context, PLAIT_ERROR_ARGUMENT, "a pattern of groups to skip is empty");
        else if (glob && !used)
            pl_warn(context, "--skip '%s' matches no group", *typed);
        (void)PL_PUSH(context, &job->skipped, glob);
    }
    return pl_agree(context) ? pl_status(context) : pl_key_survey(&job->file, &job->key);
}

static bool is_skipped(const addition *job, const char *group) {
    for (int64_t at = 0; at < job->skipped.count; at++)
        if (pl_glob_covers(job->skipped.items[at], group))
            return true;
    return job->options.skip_group && job->options.skip_group(job->context->options.user_data, group);
}

/* A kind that was not asked for is rebuilt with the other, so that the two never disagree. */
static bool writes(const addition *job, const pl_key_group *group, plait_key_datasets kind) {
    return job->options.datasets == kind || job->options.datasets == PLAIT_KEY_BOTH ||
           (job->options.replace && (kind == PLAIT_KEY_NUMBERS ? group->numbers : group->counts));
}

static const char *suffix_of(plait_key_datasets kind) {
    return kind == PLAIT_KEY_NUMBERS ? PL_NUMBERS_SUFFIX : PL_COUNTS_SUFFIX;
}

static void clear_way(addition *job, const pl_key_group *group, plait_key_datasets kind) {
    const plait_table_entry *old = pl_key_file_entry(&job->file, group->path, pl_key_name(&job->key), suffix_of(kind));
    if (!old || !writes(job, group, kind))
        return;
    if (old->kind == PLAIT_ENTRY_GROUP)
        pl_key_refuse(&job->file, PLAIT_ERROR_EXISTS, old->path, "a group is in the way of the key");
    else if (!job->options.replace)
        pl_key_refuse(&job->file, PLAIT_ERROR_EXISTS, old->path, "already exists; -f replaces it");
    else
        (void)PL_PUSH(job->context, &job->edit.removals, old->path);
}

static void warn_of_missing_column(const addition *job, const pl_key_group *group) {
    int missing = 0;
    while (group->columns[missing])
        missing++;
    pl_warn(job->context, "%s gets no key%s: it has no %s", group->path,
            group->numbers || group->counts ? ", and keeps its old one" : "", job->key.names[missing]);
}

/* Collective. */
static plait_status choose_groups(addition *job) {
    plait_context *context = job->context;
    pl_matching *matching = &job->matching;
    *matching = (pl_matching){&job->file, &job->key, .spool = job->edit.spool};
    pl_key_require_columns(&job->file, &job->key, job->key.master);
    for (int64_t at = 0; at < job->key.groups.count && pl_ok(context); at++) {
        pl_key_group *group = &job->key.groups.items[at];
        if (is_skipped(job, group->path))
            continue;
        if (!group->has_columns) {
            warn_of_missing_column(job, group);
            continue;
        }
        pl_match_int(context, at);
        pl_key_require_columns(&job->file, &job->key, group);
        clear_way(job, group, PLAIT_KEY_NUMBERS);
        clear_way(job, group, PLAIT_KEY_COUNTS);
        (void)PL_PUSH(context, &matching->groups, group);
        if (!pl_add(matching->rows, pl_group_rows(group), &matching->rows) || matching->rows > INT64_MAX / 64)
            pl_key_refuse(&job->file, PLAIT_ERROR_LIMIT, group->path, "the groups have more than 2^57 rows");
    }
    if (!matching->groups.count)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: every group that has the key's columns is skipped", job->edit.path);
    return pl_agree(context);
}

static void add_dataset(addition *job, const pl_key_group *group, plait_key_datasets kind, pl_range bytes) {
    const plait_key_options *options = &job->options;
    const pl_spec *like = group->columns[job->key.name_count - 1]->spec;
    pl_addition added = {
        .path = pl_child_path(job->context, &job->edit.arena, group->path, pl_key_name(&job->key), suffix_of(kind)),
        .type = pl_type_native(PLAIT_TYPE_INT64),
        .width = kind == PLAIT_KEY_NUMBERS ? 1 : 2,
        .gzip = options->compression ? options->compression == PLAIT_COMPRESSION_GZIP : like->pipeline.count > 0,
        .shuffle = !options->no_shuffle,
        .mine = bytes,
        .note = {group == job->key.master ? PL_KEY_ATTRIBUTE : NULL, job->definition}};
    (void)PL_PUSH(job->context, &job->edit.additions, added);
}

/* Collective. The spool holds the numbers of all groups; the counts follow them. */
static plait_status add_datasets(addition *job) {
    plait_context *context = job->context;
    pl_range numbers = {0};
    for (int64_t at = 0; at < job->matching.groups.count; at++) {
        const pl_key_group *group = job->matching.groups.items[at];
        numbers.start = numbers.end;
        numbers.end += pl_length(pl_own_block(context, pl_group_rows(group))) * (int64_t)sizeof(int64_t);
        if (writes(job, group, PLAIT_KEY_NUMBERS))
            add_dataset(job, group, PLAIT_KEY_NUMBERS, numbers);
        if (!writes(job, group, PLAIT_KEY_COUNTS))
            continue;
        int64_t start = pl_spool_size(job->edit.spool);
        bool ordered = true;
        if (pl_count_events(&job->matching, group, numbers, &ordered))
            return pl_status(context);
        add_dataset(job, group, PLAIT_KEY_COUNTS, (pl_range){start, pl_spool_size(job->edit.spool)});
        if (!ordered)
            pl_warn(context, "%s is not in the order of its events, so %s.seq_cnt does not say where their rows are",
                    group->path, pl_key_name(&job->key));
    }
    return pl_agree(context);
}

static plait_status match(pl_matching *matching) {
    return pl_master_fits_in_memory(matching) ? pl_match_by_table(matching) : pl_match_by_sorting(matching);
}

plait_status plait_key_add(plait_context *context, const char *path, const char *const *columns,
                           const plait_key_options *options, plait_key_summary *summary) {
    if (!pl_enter(context, __func__))
        return pl_status(context);
    addition job = {.context = context};
    plait_key_summary result = {0};
    read_options(&job, columns, options);
    if (!pl_edit_open(context, path, job.options.no_sync, &job.edit) && !pl_key_file_open(job.edit.table, &job.file) &&
        !define_key(&job, columns) && !choose_groups(&job) && !match(&job.matching) && !add_datasets(&job) &&
        !pl_edit_commit(&job.edit))
        result = (plait_key_summary){0, pl_group_rows(job.key.master), job.matching.groups.count, job.matching.rows};
    pl_result_write(summary, &result, sizeof result);
    free(job.skipped.items);
    free(job.matching.groups.items);
    free(job.key.groups.items);
    pl_key_file_close(&job.file);
    return pl_edit_close(&job.edit);
}
