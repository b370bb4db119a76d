/* The order of `plait concat --sort-by` as a list, with the flags and defaults of ph5concat's sort_file_list. */
#include "drop_in.h"

#include <errno.h>
#include <plait/concat.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static cli_list sort_by;
static const char *output = "out_list.txt";
static int verbose, ignored;

static const cli_option options[] = {
    {NULL, 'k', "PATH[,PATH...]", "sort by the first values of these (default /spill/run,/spill/subrun)",
     .comma_list = &sort_by},
    {NULL, 'o', "OUT", "the sorted list, which is replaced (default out_list.txt)", .text = &output},
    {NULL, 'v', .help = "also print the sorted list", .flag = &verbose},
    {NULL, 'd', .help = "accepted and ignored", .flag = &ignored},
    {0}};

static const char *const spellings[] = {"--sort-by=-k", "--=plait concat --", DROP_IN_COMMANDS, NULL};

/* A list has no zero byte, and every HDF5 file has: an input, and whatever one links to. */
static bool holds_data(const char *path) {
    struct stat status;
    FILE *old = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rb") : NULL;
    if (!old)
        return false;
    int byte = getc(old);
    while (byte > 0)
        byte = getc(old);
    (void)fclose(old);
    return byte == 0;
}

static int write_list(const cli_list *inputs, const int64_t *order) {
    if (holds_data(output))
        return cli_fail("%s: holds data and not a list, so it is not replaced", output);
    FILE *out = fopen(output, "w");
    bool written = out != NULL;
    for (int64_t at = 0; at < inputs->count && written; at++) {
        written = fprintf(out, "%s\n", inputs->items[order[at]]) >= 0;
        if (verbose)
            cli_print("%s\n", inputs->items[order[at]]);
    }
    if (out && fclose(out) != 0)
        written = false;
    return written ? CLI_OK : cli_fail("%s: cannot write: %s", output, strerror(errno));
}

static int run(plait_context *context, int count, const char *const *operands) {
    (void)count;
    static const char *const usual[] = {"/spill/run", "/spill/subrun", NULL};
    cli_will_change_files();
    cli_list inputs = {0};
    int code = cli_read_list(operands[0], &inputs);
    int64_t *order = cli_resize(NULL, (size_t)inputs.count + 1, sizeof *order);
    if (code == CLI_OK && inputs.count)
        code = cli_check(context, plait_concat_order(context, inputs.count, inputs.items,
                                                     sort_by.count ? sort_by.items : usual, order));
    if (code == CLI_OK)
        code = cli_agree(cli_rank() == 0 ? write_list(&inputs, order) : CLI_OK);
    free(order);
    cli_list_free(&inputs);
    return code;
}

int main(int argc, char **argv) {
    static const cli_command command = {.name = "",
                                        .operands = "LIST",
                                        .least = 1,
                                        .most = 1,
                                        .summary = "sort a list of HDF5 files by their first values",
                                        .options = options,
                                        .run = run};
    cli_shared.library.spellings = spellings;
    return cli_main("sort_file_list", (const cli_command *[]){&command, NULL}, argc, argv);
}
