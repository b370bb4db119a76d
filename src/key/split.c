/* Sharing a file's events among ranks. Whoever reads a part of a group's key tells each event's rank of its rows. */
#include "exchange/mail.h"
#include "key/runs.h"

#include <inttypes.h>
#include <string.h>

struct plait_split {
    pl_key_file file;
    pl_file_key key;
    int64_t *starts; /* each rank's first event, and then their number */
    const char **groups;
};

/* NULL after recording a failure. */
static const pl_key_group *require_group(plait_split *split, const char *typed) {
    pl_arena arena = {0};
    const char *path = pl_ok(split->file.context) ? pl_absolute_path(split->file.context, &arena, typed) : NULL;
    const pl_key_group *found = NULL;
    for (int64_t at = 0; path && !found && at < split->key.groups.count; at++)
        found = strcmp(split->groups[at], path) ? NULL : &split->key.groups.items[at];
    if (path && !found)
        pl_key_refuse(&split->file, PLAIT_ERROR_NOT_FOUND, path, "there is no such group with %s.seq or %s.seq_cnt",
                      pl_key_name(&split->key), pl_key_name(&split->key));
    pl_match_text(split->file.context, path);
    pl_arena_clear(&arena);
    return found;
}

/* A key that is too short would lose rows without a sign. */
static plait_status end_runs(const plait_split *split, const pl_key_group *group, pl_runs *runs) {
    const pl_dataset *column = group->columns[split->key.name_count - 1];
    if (column && column->rows != runs->rows)
        pl_key_refuse(&split->file, PLAIT_ERROR_DATA, runs->dataset->path,
                      "accounts for %" PRId64 " rows, but %s has %" PRId64, runs->rows, column->path, column->rows);
    return pl_runs_end(runs);
}

/* Collective. */
static plait_status count_rows(plait_split *split, const pl_key_group *group, int64_t *rows) {
    pl_runs runs = pl_runs_start(&split->file, &split->key, group, !group->numbers);
    for (bool going = !pl_agree(split->file.context) && !group->numbers; going;)
        going = pl_runs_next(&runs);
    *rows = runs.rows;
    return end_runs(split, group, &runs);
}

/* A rank's share ends with the event that holds the last row of its even share. */
static void place_starts(plait_split *split, const pl_run *run, int64_t rows) {
    int ranks = split->file.context->size;
    for (int rank = pl_block_owner(rows, ranks, run->rows.start) + 1;
         rank < ranks && plait_block_start(rows, ranks, rank) <= run->rows.end; rank++)
        split->starts[rank] = run->event + 1;
}

/* Collective. */
static plait_status balance(plait_split *split, const pl_key_group *group, int64_t rows) {
    plait_context *context = split->file.context;
    int64_t *starts = split->starts;
    memset(starts, 0, (size_t)context->size * sizeof *starts);
    pl_runs runs = pl_runs_start(&split->file, &split->key, group, !group->numbers);
    while (pl_runs_next(&runs))
        for (int64_t at = 0; at < runs.found.count; at++)
            place_starts(split, &runs.found.items[at], rows);
    if (end_runs(split, group, &runs) || pl_allreduce(context, starts, context->size, MPI_MAX))
        return pl_status(context);
    for (int rank = 1; rank < context->size; rank++)
        starts[rank] = pl_max(starts[rank], starts[rank - 1]);
    return PLAIT_OK;
}

/* Collective. */
static plait_status find_key(plait_split *split, const char *given) {
    const char **names = given ? NULL : pl_key_names(&split->file);
    if (names && names[1])
        pl_fail(split->file.context, PLAIT_ERROR_ARGUMENT, "%s has several keys, such as %s and %s; name one",
                pl_table_name(split->file.table), names[0], names[1]);
    return pl_key_find(&split->file, given, names ? names[0] : NULL, &split->key);
}

/* Collective. */
static plait_status divide_events(plait_split *split, const char *balanced) {
    plait_context *context = split->file.context;
    split->starts = pl_arena_allocate(context, &split->file.arena, context->size + 1, sizeof *split->starts);
    split->groups = pl_arena_allocate(context, &split->file.arena, split->key.groups.count, sizeof *split->groups);
    for (int rank = 0; rank <= context->size && pl_ok(context); rank++)
        split->starts[rank] = plait_block_start(pl_key_events(&split->key), context->size, rank);
    for (int64_t at = 0; at < split->key.groups.count && pl_ok(context); at++)
        split->groups[at] = split->key.groups.items[at].path;
    const pl_key_group *group = balanced ? require_group(split, balanced) : NULL;
    int64_t rows = 0;
    if (pl_agree(context) || !group || count_rows(split, group, &rows) || !rows)
        return pl_status(context);
    return balance(split, group, rows);
}

plait_status plait_split_create(plait_table *table, const plait_split_options *options, plait_split **out) {
    plait_context *context = pl_table_context(table);
    if (out)
        *out = NULL;
    if (!pl_table_enter(table, __func__, out))
        return pl_status(context);
    plait_split_options chosen = {0};
    pl_options_read(context, options, &chosen, sizeof chosen);
    pl_match_text(context, chosen.key);
    pl_match_text(context, chosen.balance);
    plait_split *split = pl_allocate_zeroed(context, 1, sizeof *split);
    if (pl_agree(context) || pl_key_file_open(table, &split->file) || find_key(split, chosen.key) ||
        divide_events(split, chosen.balance) || !out)
        plait_split_destroy(split);
    else
        *out = split;
    return pl_status(context);
}

void plait_split_describe(const plait_split *split, plait_split_info *out) {
    plait_split_info info = {0};
    if (split) {
        const int64_t *own = split->starts + split->file.context->rank;
        info = (plait_split_info){.master = split->key.master->path,
                                  .events = pl_key_events(&split->key),
                                  .first_event = own[0],
                                  .event_count = own[1] - own[0],
                                  .group_count = split->key.groups.count,
                                  .groups = split->groups};
    }
    pl_result_write(out, &info, sizeof info);
}

static int owner_of(const plait_split *split, int64_t event) {
    int low = 0, high = split->file.context->size - 1;
    while (low < high) {
        int middle = low + (high - low + 1) / 2;
        if (split->starts[middle] <= event)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

/* Neighbouring runs of one rank go as one range. */
static void post_runs(const plait_split *split, const pl_runs *runs, pl_mail *mail) {
    const pl_run *run = runs->found.items;
    for (int64_t at = 0; at < runs->found.count;) {
        int rank = owner_of(split, run[at].event);
        pl_range rows = run[at].rows;
        for (;
             at < runs->found.count && run[at].event >= split->starts[rank] && run[at].event < split->starts[rank + 1];
             at++)
            rows.end = run[at].rows.end;
        pl_put(split->file.context, &mail->outgoing, &rows, sizeof rows);
        pl_mail_address(split->file.context, mail, rank);
    }
}

/* Collective. Rows arrive in order, as the sweep is in stripes and mail comes by rank. */
static plait_status collect_rows(const plait_split *split, const pl_key_group *group, pl_ranges *rows) {
    plait_context *context = split->file.context;
    pl_mail mail = {0};
    pl_runs runs = pl_runs_start(&split->file, &split->key, group, !group->numbers);
    while (pl_runs_next(&runs)) {
        post_runs(split, &runs, &mail);
        if (pl_mail_send(context, &mail))
            break;
        for (pl_cursor received = pl_mail_cursor(&mail); received.left > 0;)
            pl_ranges_add(context, rows, *(const pl_range *)pl_take(&received, sizeof(pl_range)));
    }
    pl_mail_clear(&mail);
    return end_runs(split, group, &runs);
}

plait_status plait_split_select(plait_split *split, const char *group, plait_selection **rows) {
    plait_context *context = split ? split->file.context : NULL;
    if (rows)
        *rows = NULL;
    if (!split || !pl_table_enter(split->file.table, __func__, group && rows))
        return pl_status(context);
    const pl_key_group *found = require_group(split, group);
    pl_ranges list = {0};
    plait_status status = pl_agree(context) ? pl_status(context) : collect_rows(split, found, &list);
    plait_selection *selection = pl_selection_adopt(context, &list);
    if (status || pl_agree(context) || !rows)
        plait_selection_destroy(selection);
    else
        *rows = selection;
    return pl_status(context);
}

void plait_split_destroy(plait_split *split) {
    if (!split)
        return;
    free(split->key.groups.items);
    pl_key_file_close(&split->file);
    free(split);
}
