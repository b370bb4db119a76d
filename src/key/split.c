/* Sharing a file's events among ranks. Whoever reads a part of a group's key tells each event's rank of its rows. */
#include "exchange/mail.h"
#include "key/pass.h"

#include <string.h>

struct plait_split {
    plait_context *context;
    pl_key_table keys;
    pl_key key;
    int64_t *starts; /* each rank's first event, and then their number */
    const char **groups;
};

/* NULL after recording a failure. */
static const pl_key_group *require_group(plait_split *split, const char *typed) {
    pl_arena arena = {0};
    const char *path = pl_ok(split->context) ? pl_absolute_path(split->context, &arena, typed) : NULL;
    const pl_key_group *found = pl_key_group_at(&split->key, path);
    const char *name = split->key.definition.name;
    if (path && !found)
        pl_key_refuse(&split->keys.file, PLAIT_ERROR_NOT_FOUND, path,
                      "there is no such group with %s.seq or %s.seq_cnt", name, name);
    pl_match_text(split->context, path);
    pl_arena_clear(&arena);
    return found;
}

/* Collective. */
static plait_status count_rows(plait_split *split, const pl_key_group *group, int64_t *rows) {
    pl_key_pass pass = pl_key_pass_start(&split->keys, &split->key, pl_key_main_dataset(group));
    for (bool going = !pl_agree(split->context) && pass.reads_counts; going;)
        going = pl_key_pass_next(&pass);
    *rows = pass.rows;
    return pl_key_pass_end(&pass, pl_key_last_column(group));
}

/* A rank's share ends with the event that holds the last row of its even share. */
static void place_starts(plait_split *split, const pl_event_rows *range, int64_t rows) {
    int ranks = split->context->size;
    for (int rank = pl_block_owner(rows, ranks, range->rows.start) + 1;
         rank < ranks && plait_block_start(rows, ranks, rank) <= range->rows.end; rank++)
        split->starts[rank] = range->event + 1;
}

/* Collective. */
static plait_status balance(plait_split *split, const pl_key_group *group, int64_t rows) {
    plait_context *context = split->context;
    int64_t *starts = split->starts;
    memset(starts, 0, (size_t)context->size * sizeof *starts);
    pl_key_pass pass = pl_key_pass_start(&split->keys, &split->key, pl_key_main_dataset(group));
    while (pl_key_pass_next(&pass))
        for (int64_t at = 0; at < pass.found.count; at++)
            place_starts(split, &pass.found.items[at], rows);
    if (pl_key_pass_end(&pass, pl_key_last_column(group)) || pl_allreduce(context, starts, context->size, MPI_MAX))
        return pl_status(context);
    for (int rank = 1; rank < context->size; rank++)
        starts[rank] = pl_max(starts[rank], starts[rank - 1]);
    return PLAIT_OK;
}

/* Collective. */
static plait_status find_key(plait_split *split, plait_table *table, const char *given) {
    split->context = table->context;
    if (pl_key_table_open(table, &split->keys))
        return pl_status(split->context);
    pl_key_definitions listed = {0};
    plait_status status = pl_key_table_list(&split->keys, given, &listed);
    if (!status && listed.count > 1)
        status = pl_fail(split->context, PLAIT_ERROR_ARGUMENT, "%s has several keys, such as %s and %s; name one",
                         split->keys.file.name, listed.items[0].name, listed.items[1].name);
    if (!status) {
        split->key.definition = listed.items[0];
        status = pl_key_table_find(&split->keys, &split->key);
    }
    free(listed.items);
    return status;
}

/* Collective. */
static plait_status divide_events(plait_split *split, const char *balanced) {
    plait_context *context = split->context;
    split->starts = pl_arena_allocate(context, &split->keys.arena, context->size + 1, sizeof *split->starts);
    split->groups = pl_arena_allocate(context, &split->keys.arena, split->key.groups.count, sizeof *split->groups);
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
    if (pl_agree(context) || !split || find_key(split, table, chosen.key) || divide_events(split, chosen.balance) ||
        !out)
        plait_split_destroy(split);
    else
        *out = split;
    return pl_status(context);
}

void plait_split_describe(const plait_split *split, plait_split_info *out) {
    plait_split_info info = {0};
    if (split) {
        const int64_t *own = split->starts + split->context->rank;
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
    return (int)PL_SEARCH(rank, 0, split->context->size - 1, split->starts[rank + 1] > event);
}

/* Neighbouring ranges for one rank go as one. */
static void post_rows(const plait_split *split, const pl_key_pass *pass, pl_mail *mail) {
    const pl_event_rows *found = pass->found.items;
    for (int64_t at = 0; at < pass->found.count;) {
        int rank = owner_of(split, found[at].event);
        pl_range events = {split->starts[rank], split->starts[rank + 1]}, rows = found[at].rows;
        while (at < pass->found.count && found[at].event >= events.start && found[at].event < events.end)
            rows.end = found[at++].rows.end;
        pl_put(split->context, &mail->outgoing, &rows, sizeof rows);
        pl_mail_address(split->context, mail, rank);
    }
}

/* Collective. Rows arrive in order, as the sweep is in stripes and mail comes by rank. */
static plait_status collect_rows(const plait_split *split, const pl_key_group *group, pl_ranges *rows) {
    plait_context *context = split->context;
    pl_mail mail = {0};
    pl_key_pass pass = pl_key_pass_start(&split->keys, &split->key, pl_key_main_dataset(group));
    while (pl_key_pass_next(&pass)) {
        post_rows(split, &pass, &mail);
        if (pl_mail_send(context, &mail))
            break;
        for (pl_cursor received = pl_mail_cursor(&mail); received.left > 0;)
            pl_ranges_add(context, rows, *(const pl_range *)pl_take(&received, sizeof(pl_range)));
    }
    pl_mail_clear(&mail);
    return pl_key_pass_end(&pass, pl_key_last_column(group));
}

plait_status plait_split_select(plait_split *split, const char *group, plait_selection **rows) {
    plait_context *context = split ? split->context : NULL;
    if (rows)
        *rows = NULL;
    if (!split || !pl_table_enter(split->keys.table, __func__, group && rows))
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
    pl_key_table_close(&split->keys);
    free(split);
}
