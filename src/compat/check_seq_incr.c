/* `plait key check --order-only` with the flags and defaults of ph5concat's check_seq_incr. */
#include "drop_in.h"

#include <inttypes.h>
#include <plait/key.h>

static plait_key_check_options chosen = {.size = sizeof chosen, .key = "/spill/evt.seq", .order_only = 1};
static int verbose;

static const cli_option options[] = {
    {NULL, 'd', "PATH", "the master's key (default /spill/evt.seq)", .text = &chosen.key},
    {NULL, 'v', .help = "print how much was checked", .flag = &verbose},
    {0}};

static const char *const spellings[] = {DROP_IN_COMMANDS, NULL};

static int run(plait_context *context, int count, const char *const *operands) {
    (void)count;
    plait_table *table = NULL;
    plait_key_summary summary = {.size = sizeof summary};
    plait_status status = plait_table_open(context, 1, operands, &table);
    if (!status)
        status = plait_key_check(table, &chosen, &summary);
    int code = cli_check(context, status);
    if (!status && verbose)
        cli_print("%s: %" PRId64 " events, %" PRId64 " groups, %" PRId64 " rows\n", operands[0], summary.events,
                  summary.groups, summary.rows);
    /* Scripts look for the original's last line. */
    cli_print(status ? "Check fails\n" : "All datasets pass the check\n");
    plait_table_destroy(table);
    return code;
}

int main(int argc, char **argv) {
    static const cli_command command = {.name = "",
                                        .operands = "FILE",
                                        .least = 1,
                                        .most = 1,
                                        .summary = "check that partition keys stay in range and never decrease",
                                        .options = options,
                                        .run = run};
    cli_shared.library.spellings = spellings;
    return cli_main("check_seq_incr", (const cli_command *[]){&command, NULL}, argc, argv);
}
