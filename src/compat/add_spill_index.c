/* plait_key_add_column with the flags of ph5concat's add_spill_index. */
#include "drop_in.h"

#include <plait/key.h>

static const char *source;
static int dry_run, verbose;

static const cli_option options[] = {
    {NULL, 's', "/GROUP/NAME", "the dataset whose first value fills /spill/NAME", .text = &source},
    {NULL, 'n', .help = "only check that it could be added", .flag = &dry_run},
    {NULL, 'v', .help = "say what was done", .flag = &verbose},
    {0}};

static const char *const spellings[] = {DROP_IN_COMMANDS, NULL};

static int run(plait_context *context, int count, const char *const *operands) {
    (void)count;
    if (!source)
        return cli_wrong_call("no dataset to take the value from: name it with -s");
    if (!dry_run)
        cli_will_change_files();
    plait_status status = plait_key_add_column(context, operands[0], source, "/spill/run", dry_run);
    if (!status && verbose)
        cli_print("%s: %s the first value of %s to /spill\n", operands[0], dry_run ? "would add" : "added", source);
    return cli_check(context, status);
}

int main(int argc, char **argv) {
    static const cli_command command = {.name = "",
                                        .operands = "-s /GROUP/NAME FILE",
                                        .least = 1,
                                        .most = 1,
                                        .summary = "add a column of one value to the group /spill",
                                        .options = options,
                                        .run = run};
    cli_shared.library.spellings = spellings;
    return cli_main("add_spill_index", (const cli_command *[]){&command, NULL}, argc, argv);
}
