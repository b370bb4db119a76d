/* plait_key_add: choosing the groups, and the steps of the job. */
#include "core/budget.h"
#include "key/match.h"
#include "table/edit.h"

typedef struct addition {
    plait_context *context;
    plait_key_options options;
    pl_edit edit;
    pl_key_table keys;
    pl_key key;
    pl_matching matching;
    PL_LIST(const char *) skipped;
} addition;

static void read_options(addition *job, const char *const *columns, const plait_key_options *given) {
    plait_context *context = job->context;
    const plait_key_options *options = &job->options;
    pl_options_read(context, given, &job->options, sizeof job->options);
    if ((unsigned)options->datasets > PLAIT_KEY_BOTH || !pl_is_compression(options->compression))
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: an option has an unknown value", context->operation);
    pl_check_compression(context, options->compression);
    if (!columns || !*columns)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: a key needs at least one column", context->operation);
    int64_t numbers[] = {options->datasets, !options->replace, options->compression, !options->no_shuffle};
    pl_match(context, numbers, sizeof numbers);
    for (; columns && *columns; columns++)
        pl_match_text(context, *columns);
}

static bool covers_any_group(const addition *job, const char *glob) {
    PL_EACH(entry, job->keys.entries)
        if (entry->kind == PLAIT_ENTRY_GROUP && pl_glob_covers(glob, entry->path))
            return true;
    return false;
}

static void add_skipped(addition *job, const char *typed) {
    const char *glob = *typed == '*' ? typed : pl_absolute_path(job->context, &job->keys.arena, typed);
    if (!*typed)
        pl_fail(job->context, PLAIT_ERROR_ARGUMENT, "a pattern of groups to skip is empty");
    else if (glob && !covers_any_group(job, glob))
        pl_warn(job->context, "--skip '%s' matches no group", typed);
    (void)PL_PUSH(job->context, &job->skipped, glob);
}

/* Collective. */
static plait_status define_key(addition *job, const char *const *columns) {
    plait_context *context = job->context;
    job->key.definition = pl_key_from_columns(context, &job->keys.arena, columns);
    const plait_table_entry *master = pl_key_table_entry(&job->keys, job->key.definition.master);
    if (master && master->link)
        pl_key_refuse(&job->keys.file, PLAIT_ERROR_ARGUMENT, master->path,
                      "is a link to %s; name the key's columns there", master->link);
    if (pl_key_table_survey(&job->keys, &job->key) || pl_key_require_master(&job->keys.file, &job->key))
        return pl_status(context);
    for (const char *const *typed = job->options.skip; typed && *typed && pl_ok(context); typed++)
        add_skipped(job, *typed);
    return pl_agree(context);
}

static bool is_skipped(const addition *job, const char *group) {
    for (int64_t at = 0; at < job->skipped.count; at++)
        if (pl_glob_covers(job->skipped.items[at], group))
            return true;
    return job->options.skip_group && job->options.skip_group(job->context->options.user_data, group);
}

/* A kind that was not asked for is rebuilt with the other, so that the two never disagree. */
static bool writes(const addition *job, const pl_key_group *group, plait_key_datasets kind) {
    const pl_key_dataset *old = kind == PLAIT_KEY_NUMBERS ? &group->numbers : &group->counts;
    bool is_asked_for = job->options.datasets == kind || job->options.datasets == PLAIT_KEY_BOTH;
    return is_asked_for || (job->options.replace && old->path);
}

static const char *dataset_path(addition *job, const pl_key_group *group, plait_key_datasets kind) {
    return pl_child_path(job->context, &job->edit.arena, group->path, job->key.definition.name, pl_key_suffix(kind));
}

static void clear_way(addition *job, const pl_key_group *group, plait_key_datasets kind) {
    const plait_table_entry *old = pl_key_table_entry(&job->keys, dataset_path(job, group, kind));
    if (!old || !writes(job, group, kind))
        return;
    if (old->kind == PLAIT_ENTRY_GROUP)
        pl_key_refuse(&job->keys.file, PLAIT_ERROR_EXISTS, old->path, "a group is in the way of the key");
    else if (!job->options.replace)
        pl_key_refuse(&job->keys.file, PLAIT_ERROR_EXISTS, old->path, "already exists; -f replaces it");
    else
        (void)PL_PUSH(job->context, &job->edit.removals, old->path);
}

/* Collective. */
static plait_status choose_groups(addition *job) {
    plait_context *context = job->context;
    pl_matching *matching = &job->matching;
    *matching = (pl_matching){context, &job->keys, job->key.master, .spool = job->edit.spool};
    pl_key_require_tuples(&job->keys.file, job->key.master, NULL);
    for (int64_t at = 0; at < job->key.groups.count && pl_ok(context); at++) {
        pl_key_group *group = &job->key.groups.items[at];
        if (is_skipped(job, group->path))
            continue;
        if (group->missing_column) {
            pl_warn(context, "%s gets no key%s: it has no %s", group->path,
                    pl_key_main_dataset(group)->path ? ", and keeps its old one" : "", group->missing_column);
            continue;
        }
        pl_match_int(context, at);
        pl_key_require_tuples(&job->keys.file, group, job->key.master);
        clear_way(job, group, PLAIT_KEY_NUMBERS);
        clear_way(job, group, PLAIT_KEY_COUNTS);
        (void)PL_PUSH(context, &matching->groups, group);
        if (!pl_add(matching->rows, pl_key_group_rows(group), &matching->rows) || matching->rows > INT64_MAX / 64)
            pl_key_refuse(&job->keys.file, PLAIT_ERROR_LIMIT, group->path, "the groups have more than 2^57 rows");
    }
    if (!matching->groups.count)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: every group that has the key's columns is skipped", job->edit.path);
    return pl_agree(context);
}

static void add_dataset(addition *job, const pl_key_group *group, plait_key_datasets kind, pl_range bytes) {
    const plait_key_options *options = &job->options;
    const pl_spec *like = pl_key_last_column(group)->spec;
    pl_new_dataset added = {.path = dataset_path(job, group, kind),
                            .type = pl_type_native(PLAIT_TYPE_INT64),
                            .width = pl_key_width(kind),
                            .encoding = {.compression = options->compression,
                                         .no_shuffle = options->no_shuffle,
                                         .compressed = pl_pipeline_compresses(&like->pipeline),
                                         .is_key = true},
                            .mine = bytes};
    if (group == job->key.master) {
        added.note[0] = PL_KEY_ATTRIBUTE;
        added.note[1] = pl_key_attribute_text(job->context, &job->edit.arena, &job->key.definition);
    }
    (void)PL_PUSH(job->context, &job->edit.datasets, added);
}

/* Collective. The spool holds the numbers of all groups; the counts follow them. */
static plait_status add_datasets(addition *job) {
    plait_context *context = job->context;
    pl_range numbers = {0};
    for (int64_t at = 0; at < job->matching.groups.count; at++) {
        const pl_key_group *group = job->matching.groups.items[at];
        numbers.start = numbers.end;
        numbers.end += pl_length(pl_own_block(context, pl_key_group_rows(group))) * (int64_t)sizeof(int64_t);
        if (writes(job, group, PLAIT_KEY_NUMBERS))
            add_dataset(job, group, PLAIT_KEY_NUMBERS, numbers);
        if (!writes(job, group, PLAIT_KEY_COUNTS))
            continue;
        int64_t start = pl_spool_size(job->edit.spool);
        bool ascends = true;
        if (pl_count_matched_rows(&job->matching, numbers, &ascends))
            return pl_status(context);
        add_dataset(job, group, PLAIT_KEY_COUNTS, (pl_range){start, pl_spool_size(job->edit.spool)});
        if (!ascends)
            pl_warn(context, PL_COUNTS_OUT_OF_ORDER, group->path, job->key.definition.name);
    }
    return pl_agree(context);
}

/* Collective. */
static plait_status match(pl_matching *matching) {
    bool fits = pl_key_index_fits(matching->master, pl_budget(matching->context, PL_FOR_KEY_MASTER));
    return fits ? pl_match_by_index(matching) : pl_match_by_sorting(matching);
}

/* Collective. */
static plait_status add_key(addition *job, const char *path, const char *const *columns) {
    plait_status status = pl_edit_open(job->context, path, job->options.no_sync, &job->edit);
    if (!status)
        status = pl_key_table_open(job->edit.table, &job->keys);
    if (!status)
        status = define_key(job, columns);
    if (!status)
        status = choose_groups(job);
    if (!status)
        status = match(&job->matching);
    if (!status)
        status = add_datasets(job);
    return status ? status : pl_edit_commit(&job->edit);
}

plait_status plait_key_add(plait_context *context, const char *path, const char *const *columns,
                           const plait_key_options *options, plait_key_summary *summary) {
    if (!pl_enter(context, __func__))
        return pl_status(context);
    addition job = {.context = context};
    plait_key_summary result = {0};
    read_options(&job, columns, options);
    if (!add_key(&job, path, columns))
        result =
            (plait_key_summary){0, pl_key_group_rows(job.key.master), job.matching.groups.count, job.matching.rows};
    pl_result_write(summary, &result, sizeof result);
    free(job.skipped.items);
    free(job.matching.groups.items);
    free(job.key.groups.items);
    pl_key_table_close(&job.keys);
    return pl_edit_close(&job.edit);
}
