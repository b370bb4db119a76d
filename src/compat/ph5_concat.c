/* `plait concat` with the flags and defaults of ph5concat's ph5_concat. */
#include "drop_in.h"

#include <inttypes.h>
#include <plait/concat.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MIB_BITS = 20
};

static plait_concat_options chosen = {.size = sizeof chosen, .no_shuffle = 1};
static const char *list = "list.txt", *output = "out.h5", *key_name;
static int64_t level = 6;
static int ignored;

static bool parse_level(const char *text) {
    return cli_parse_integer(text, 0, 9, &level);
}

static bool parse_mebibytes(const char *text, int64_t *bytes) {
    int64_t count = 0;
    bool parsed = cli_parse_integer(text, 0, INT_MAX, &count);
    *bytes = count * (1 << MIB_BITS);
    return parsed;
}

static bool parse_threshold(const char *text) {
    return parse_mebibytes(text, &chosen.contiguous_below);
}

static bool parse_buffer(const char *text) {
    return parse_mebibytes(text, &cli_shared.library.memory);
}

static bool parse_strategy(const char *text) {
    int64_t strategy = 0;
    return cli_parse_integer(text, 1, 2, &strategy);
}

static const cli_option options[] = {
    {NULL, 'i', "LIST", "a file of input paths, one a line (default list.txt)", .text = &list},
    {NULL, 'o', "OUT", "the joined file (default out.h5)", .text = &output},
    {NULL, 'a', .help = "append to an existing OUT", .flag = &chosen.append},
    {NULL, 'k', "NAME", "write NAME.seq in every group that has NAME, from /spill/NAME", .text = &key_name},
    {NULL, 'z', "0-9", "the gzip level (default 6); 0 for none", .parse = parse_level},
    {NULL, 'c', .help = "no chunks and no compression", .flag = &chosen.contiguous},
    {NULL, 'm', "MIB", "the same, for datasets smaller than this", .parse = parse_threshold},
    {NULL, 'b', "MIB", "working memory for each rank (default 128); 0 leaves it to plait", .parse = parse_buffer},
    {NULL, 't', "1|2", "accepted and ignored", .parse = parse_strategy},
    {NULL, 'd', .help = "accepted and ignored", .flag = &ignored},
    {NULL, 'r', .help = "accepted and ignored", .flag = &ignored},
    {NULL, 'p', .help = "accepted and ignored", .flag = &ignored},
    {NULL, 's', .help = "accepted and ignored", .flag = &ignored},
    {0}};

static const char *const spellings[] = {
    "--append=-a",        "--contiguous=-c", "--key=-k", "--sort-by=`sort_file_list`",
    "--=plait concat --", DROP_IN_COMMANDS,  NULL};

static int join(plait_context *context, const cli_list *inputs) {
    size_t size = key_name ? sizeof "/spill/" + strlen(key_name) : 0;
    char *key = size ? cli_resize(NULL, size, 1) : NULL;
    if (key)
        (void)snprintf(key, size, "/spill/%s", key_name);
    chosen.key = (const char *[]){key, NULL};
    chosen.level = chosen.contiguous ? 0 : (int)level;
    chosen.compression = chosen.level ? PLAIT_COMPRESSION_GZIP : PLAIT_COMPRESSION_NONE;
    plait_concat_summary summary = {.size = sizeof summary};
    double start = cli_now();
    plait_status status = plait_concat(context, output, inputs->count, inputs->items, &chosen, &summary);
    free(key);
    if (status == PLAIT_ERROR_EXISTS)
        return cli_fail("%s: already exists; remove it, or append to it with -a", output);
    if (!status && !cli_shared.quiet)
        cli_print("%s: %" PRId64 " files, %" PRId64 " groups, %" PRId64 " datasets, %s, in %.2f s\n", output,
                  summary.inputs, summary.groups, summary.datasets, cli_size(summary.output_bytes).text,
                  cli_now() - start);
    return cli_check(context, status);
}

static int run(plait_context *context, int count, const char *const *operands) {
    (void)count, (void)operands;
    cli_will_change_files();
    cli_list inputs = {0};
    int code = cli_read_list(list, &inputs);
    if (code == CLI_OK)
        code = inputs.count ? join(context, &inputs) : cli_fail("%s: the list names no input files", list);
    cli_list_free(&inputs);
    return code;
}

int main(int argc, char **argv) {
    static const cli_command command = {.name = "",
                                        .operands = "[-i LIST] [-o OUT]",
                                        .summary = "join HDF5 files, as `plait concat` does",
                                        .options = options,
                                        .run = run};
    cli_shared.library.memory = 128 << MIB_BITS;
    cli_shared.library.spellings = spellings;
    return cli_main("ph5_concat", (const cli_command *[]){&command, NULL}, argc, argv);
}
