/* `plait key add` and `plait key check`. */
#include "cli.h"

#include <inttypes.h>
#include <plait/key.h>

static plait_key_options adding = {.size = sizeof adding};
static plait_key_check_options checking = {.size = sizeof checking};
static cli_list columns, skipped;
static int counts, counts_only;

static int report(const plait_context *context, plait_status status, const char *file, const char *verb,
                  const plait_key_summary *summary) {
    int code = cli_check(context, status);
    if (code == CLI_OK && !cli_shared.quiet)
        cli_print("%s: %s %" PRId64 " row%s in %" PRId64 " group%s, of %" PRId64 " event%s\n", file, verb,
                  summary->rows, cli_plural(summary->rows), summary->groups, cli_plural(summary->groups),
                  summary->events, cli_plural(summary->events));
    return code;
}

static int run_add(plait_context *context, int count, const char *const *operands) {
    (void)count;
    if (!columns.count)
        return cli_wrong_call("no key: name its columns with --key");
    cli_will_change_files();
    adding.datasets = counts_only ? PLAIT_KEY_COUNTS : counts ? PLAIT_KEY_BOTH : PLAIT_KEY_NUMBERS;
    adding.skip = skipped.items;
    plait_key_summary summary = {.size = sizeof summary};
    return report(context, plait_key_add(context, operands[0], columns.items, &adding, &summary), operands[0], "keyed",
                  &summary);
}

static int run_check(plait_context *context, int count, const char *const *operands) {
    (void)count;
    plait_table *table = NULL;
    plait_key_summary summary = {.size = sizeof summary};
    /* The columns of `key add` are accepted; the last one names the key. */
    checking.key = columns.count ? columns.items[columns.count - 1] : NULL;
    plait_status status = plait_table_open(context, 1, operands, &table);
    if (!status)
        status = plait_key_check(table, &checking, &summary);
    int code = report(context, status, operands[0], "checked", &summary);
    plait_table_destroy(table);
    return code;
}

static const cli_option add_options[] = {
    {"key", 0, "PATH[,PATH...]", "the columns of the master group that tell its rows apart", .comma_list = &columns},
    {"counts", .help = "also write NAME.seq_cnt, the number of rows of each event", .flag = &counts},
    {"counts-only", .help = "write NAME.seq_cnt and no NAME.seq", .flag = &counts_only},
    {"skip", 0, "GLOB", "give no key to these groups; may be repeated", .list = &skipped},
    {"force", 'f', .help = "replace existing keys", .flag = &adding.replace},
    {"no-shuffle", .help = "do not use the shuffle filter when compressing", .flag = &adding.no_shuffle},
    {"no-sync", .help = "do not wait until FILE is on the disk", .flag = &adding.no_sync},
    {0}};

static const cli_option check_options[] = {
    {"key", 0, "PATH[,PATH...]", "check only this key, with this group as its master", .comma_list = &columns},
    {"order-only", .help = "do not compare the rows' columns with their events'", .flag = &checking.order_only},
    {0}};

const cli_command cli_key_add = {
    .name = "key add",
    .operands = "FILE --key PATH[,PATH...]",
    .least = 1,
    .most = 1,
    .summary = "add a partition key to a file",
    .details = "Every group that has the key's columns gets NAME.seq, where NAME is the last column's name: for each "
               "row, the row of the master group that has the same values, anywhere in the file. FILE is changed in "
               "place, all or nothing. What does not fit in --memory waits under TMPDIR.",
    .examples = "plait key add all.h5 --key /spill/run,/spill/subrun,/spill/evt\n"
                "mpiexec -n 16 plait key add all.h5 --key /event_table/event_id --counts --force\n",
    .options = add_options,
    .run = run_add,
};

const cli_command cli_key_check = {
    .name = "key check",
    .operands = "FILE",
    .least = 1,
    .most = 1,
    .summary = "check the partition keys of every group",
    .details = "The master's key must count its rows. Every other key must stay in range, never decrease, agree with "
               "its counts, and name the event that has the row's values. The first fault is named.",
    .examples = "plait key check all.h5\n",
    .options = check_options,
    .run = run_check,
};
