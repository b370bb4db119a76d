/* `plait key add` with the flags and defaults of ph5concat's add_key. */
#include "drop_in.h"

#include <inttypes.h>
#include <plait/key.h>
#include <regex.h>

static plait_key_options chosen = {.size = sizeof chosen, .compression = PLAIT_COMPRESSION_GZIP, .no_shuffle = 1};
static cli_list columns;
static const char *pattern;
static regex_t compiled;
static int counts_only, both, verbose;

static const cli_option options[] = {
    {NULL, 'k', "PATH[,PATH...]", "the key's columns (default /spill/run,/spill/subrun,/spill/evt)",
     .comma_list = &columns},
    {NULL, 'c', .help = "write NAME.seq_cnt and no NAME.seq", .flag = &counts_only},
    {NULL, 'a', .help = "write both", .flag = &both},
    {NULL, 'f', .help = "replace existing keys", .flag = &chosen.replace},
    {NULL, 'r', "REGEX", "give no key to the groups that match this basic regular expression", .text = &pattern},
    {NULL, 'v', .help = "print a summary", .flag = &verbose},
    {0}};

static const char *const spellings[] = {"--force=-f", "--skip=-r", DROP_IN_COMMANDS, NULL};

/* The original never keys the root group, and matches paths without their leading slash. */
static int skip_group(void *user_data, const char *path) {
    (void)user_data;
    return !path[1] || (pattern && regexec(&compiled, path + 1, 0, NULL, 0) == 0);
}

static int run(plait_context *context, int count, const char *const *operands) {
    (void)count;
    static const char *const usual[] = {"/spill/run", "/spill/subrun", "/spill/evt", NULL};
    if (pattern && regcomp(&compiled, pattern, REG_NOSUB) != 0)
        return cli_wrong_call("-r takes a basic regular expression, not '%s'", pattern);
    cli_will_change_files();
    chosen.datasets = both ? PLAIT_KEY_BOTH : counts_only ? PLAIT_KEY_COUNTS : PLAIT_KEY_NUMBERS;
    chosen.skip_group = skip_group;
    plait_key_summary summary = {.size = sizeof summary};
    plait_status status = plait_key_add(context, operands[0], columns.count ? columns.items : usual, &chosen, &summary);
    if (!status && verbose)
        cli_print("%s: %" PRId64 " events, %" PRId64 " groups, %" PRId64 " rows\n", operands[0], summary.events,
                  summary.groups, summary.rows);
    if (pattern)
        regfree(&compiled);
    return cli_check(context, status);
}

int main(int argc, char **argv) {
    static const cli_command command = {.name = "",
                                        .operands = "FILE",
                                        .least = 1,
                                        .most = 1,
                                        .summary = "add a partition key to a file, as `plait key add` does",
                                        .options = options,
                                        .run = run};
    cli_shared.library.spellings = spellings;
    return cli_main("add_key", (const cli_command *[]){&command, NULL}, argc, argv);
}
