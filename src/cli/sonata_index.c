/* `plait sonata index`. */
#include "cli.h"

#include <inttypes.h>
#include <plait/sonata.h>

static plait_index_options chosen = {.size = sizeof chosen};

static bool parse_sources(const char *text) {
    return cli_parse_integer(text, 1, INT64_MAX, &chosen.source_nodes);
}

static bool parse_targets(const char *text) {
    return cli_parse_integer(text, 1, INT64_MAX, &chosen.target_nodes);
}

static const cli_option options[] = {
    {"population", 0, "NAME", "the edge population to index (default: all)", .text = &chosen.population},
    {"force", 'f', .help = "replace existing indices", .flag = &chosen.replace},
    {"source-nodes", 0, "N", "the number of source nodes (default: the highest id plus one)", .parse = parse_sources},
    {"target-nodes", 0, "N", "the number of target nodes", .parse = parse_targets},
    {"no-sync", .help = "do not wait until FILE is on the disk", .flag = &chosen.no_sync},
    {0}};

static int run(plait_context *context, int count, const char *const *operands) {
    (void)count;
    cli_will_change_files();
    plait_index_summary summary = {.size = sizeof summary};
    int code = cli_check(context, plait_population_index(context, operands[0], &chosen, &summary));
    if (code == CLI_OK && !cli_shared.quiet)
        cli_print("%s: indexed %" PRId64 " edge%s in %" PRId64 " population%s\n", operands[0], summary.edges,
                  cli_plural(summary.edges), summary.populations, cli_plural(summary.populations));
    return code;
}

const cli_command cli_sonata_index = {
    .name = "sonata index",
    .operands = "FILE",
    .least = 1,
    .most = 1,
    .summary = "write the edge indices of a SONATA file",
    .details = "Adds source_to_target and target_to_source, as libsonata reads them. FILE is changed in place, all or "
               "nothing. What does not fit in --memory waits under TMPDIR.",
    .examples = "mpiexec -n 16 plait sonata index edges.h5 --population chemical\n",
    .options = options,
    .run = run,
};
