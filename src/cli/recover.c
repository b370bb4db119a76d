/* plait recover: undoes an update that was cut short. */
#include "cli.h"

#include <plait/file.h>

static int run(plait_context *context, int count, const char *const *paths) {
    cli_will_change_files();
    int code = CLI_OK;
    for (int at = 0; at < count; at++) {
        int rolled_back = 0;
        if (cli_check(context, plait_file_recover(context, paths[at], &rolled_back)) != CLI_OK)
            code = CLI_FAILURE;
        else if (!cli_shared.quiet)
            cli_print("%s: %s\n", paths[at], rolled_back ? "rolled back an unfinished update" : "nothing to recover");
    }
    return code;
}

const cli_command cli_recover = {
    .name = "recover",
    .operands = "FILE...",
    .least = 1,
    .most = INT_MAX,
    .summary = "undo an update that was cut short",
    .details = "A command that changes a file in place keeps FILE.plait-journal beside it until the change is whole. "
               "If the command is killed, the next one that opens the file puts the old contents back. Run this one "
               "to do only that, before another program reads the file. Where the file system's locks cannot show that "
               "the command has died, only this one does it: make sure first that the command is no longer running.",
    .examples = "plait recover events.h5\n",
    .run = run};
