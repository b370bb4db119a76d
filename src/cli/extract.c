/* `plait extract`: chosen rows of every dataset, into a new file. */
#include "cli.h"

#include <inttypes.h>
#include <plait/concat.h>

static plait_concat_options chosen = {.size = sizeof chosen};
static const char *output, *rows;
static cli_list include, exclude, once;

static const cli_option options[] = {
    {"output", 'o', "OUT", "the new file", .text = &output},
    {"rows", 0, "RANGES", "rows and half-open ranges, in the order wanted: 5:9,0:3,7", .text = &rows},
    {"format", 0, "auto|plain", "default auto: take the rows of netCDF, pandas, SONATA and others by their meaning",
     .choice = (int *)&chosen.format, .since = 1},
    {"missing", 0, "refuse|skip|fill|drop",
     "for a dataset that some inputs lack: add no rows, add missing values, or leave it out",
     .choice = (int *)&chosen.missing, .since = 1},
    {"include", 0, "GLOB", "take only these paths", .list = &include},
    {"exclude", 0, "GLOB", "leave out these paths", .list = &exclude},
    {"once", 0, "GLOB", "copy these datasets whole", .list = &once},
    {"dimension", 0, "NAME", "the dimension scale (netCDF-4 dimension) whose rows are meant",
     .text = &chosen.dimension},
    {"force", 'f', .help = "replace an existing OUT, once the new one is complete", .flag = &chosen.replace},
    {"no-sync", .help = "do not wait until OUT is on the disk", .flag = &chosen.no_sync},
    {0}};

static void print_note(void *user_data, const char *text) {
    (void)user_data;
    cli_note("%s", text);
}

static int run(plait_context *context, int count, const char *const *operands) {
    if (!output || !rows)
        return cli_wrong_call(output ? "no rows: choose them with --rows" : "no output file: name it with -o");
    cli_will_change_files();
    chosen.include = include.items;
    chosen.exclude = exclude.items;
    chosen.once = once.items;
    chosen.note = cli_shared.quiet ? NULL : print_note;
    plait_concat_summary summary = {.size = sizeof summary};
    plait_selection *selection = NULL;
    int code = cli_agree(cli_check(context, plait_selection_parse(context, rows, &selection)));
    if (code == CLI_OK)
        code = cli_check(context, plait_extract(context, output, count, operands, selection, &chosen, &summary));
    if (code == CLI_OK && !cli_shared.quiet)
        cli_print("%s: extracted %" PRId64 " rows (%s of values)\n", output, plait_selection_row_count(selection),
                  cli_size(summary.value_bytes).text);
    plait_selection_destroy(selection);
    return code;
}

const cli_command cli_extract = {
    .name = "extract",
    .operands = "-o OUT --rows RANGES FILE...",
    .least = 1,
    .most = INT_MAX,
    .summary = "copy chosen rows of every dataset to a new file",
    .details = "Several files are one table, as if they had been joined. Groups, attributes, links, scalars and empty "
               "datasets come along. Every other dataset must have all the rows.",
    .examples = "plait extract -o sample.h5 --rows 0:1000 run_*.h5\n"
                "plait extract -o picked.h5 --rows 5:9,0:3,7 --include /hits all.h5\n",
    .options = options,
    .run = run,
};
