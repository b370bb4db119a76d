/* `plait probe`: what a file system gives. */
#include "cli.h"

#include <plait/probe.h>

static int json;
static plait_probe_options settings = {.size = sizeof settings};

static const cli_option options[] = {
    {"size", .value = "SIZE", .help = "bytes that all ranks together move in each bandwidth test (default 256MiB)",
     .size = &settings.bytes},
    {"json", .help = "print JSON", .flag = &json},
    {0}};

typedef enum topic {
    BANDWIDTH,
    SYNC,
    VISIBILITY
} topic;

static const struct {
    const char *heading, *unit;
} topics[] = {[BANDWIDTH] = {"Bandwidth of a rank, in MB/s", "bytes/s"},
              [SYNC] = {"One write and its sync, in ms", "s"},
              [VISIBILITY] = {"Other ranks' writes seen, in %", "fraction"}};

static const struct {
    topic topic;
    const char *key, *label;
} tests[] = {[PLAIT_PROBE_WRITE] = {BANDWIDTH, "write", "write and sync"},
             [PLAIT_PROBE_READ] = {BANDWIDTH, "read", "read"},
             [PLAIT_PROBE_READ_CACHED] = {BANDWIDTH, "read_cached", "read from cache"},
             [PLAIT_PROBE_SYNC_NEW] = {SYNC, "sync_new", "new file"},
             [PLAIT_PROBE_SYNC_EXISTING] = {SYNC, "sync_existing", "existing file"},
             [PLAIT_PROBE_SEEN_UNSYNCED] = {VISIBILITY, "seen_unsynced", "no sync"},
             [PLAIT_PROBE_SEEN_SYNCED] = {VISIBILITY, "seen_synced", "sync-barrier-sync"},
             [PLAIT_PROBE_SEEN_ATOMIC] = {VISIBILITY, "seen_atomic", "atomic mode"}};

static const char *const methods[] = {
    [PLAIT_PROBE_POSIX] = "posix", [PLAIT_PROBE_MPIIO] = "mpiio", [PLAIT_PROBE_DIRECT] = "direct"};

static plait_probe_result result_at(const plait_probe *probe, int64_t index) {
    plait_probe_result result = {.size = sizeof result};
    plait_probe_get(probe, index, &result);
    return result;
}

static void print_result(const plait_probe_result *result) {
    topic about = tests[result->test].topic;
    cli_size_text size = cli_size(result->bytes);
    const char *files = result->shared ? "shared file" : "file per rank";
    cli_print("  %-13s  %-6s  %-17s", about == SYNC ? size.text : files, methods[result->method],
              tests[result->test].label);
    double scale = about == BANDWIDTH ? 1e-6 : about == SYNC ? 1e3 : 100;
    int digits = about == SYNC ? 2 : 0;
    if (result->measured)
        cli_print(" %9.*f %9.*f %9.*f", digits, result->least * scale, digits, result->mean * scale, digits,
                  result->most * scale);
    if (result->measured && about == BANDWIDTH)
        cli_print(" %9.0f", result->total * scale);
    cli_print(result->note[0] ? "  (%s)\n" : "%s\n", result->note);
}

static int print_table(const plait_probe *probe, const char *folder) {
    cli_print("%s: %d rank%s, %s for each\n", folder, cli_ranks(), cli_plural(cli_ranks()),
              cli_size(result_at(probe, 0).bytes).text);
    for (int64_t i = 0; i < plait_probe_count(probe); i++) {
        plait_probe_result result = result_at(probe, i);
        topic about = tests[result.test].topic;
        if (i == 0 || about != tests[result_at(probe, i - 1).test].topic)
            cli_print("\n%-42s %9s %9s %9s%s\n", topics[about].heading, "min", "mean", "max",
                      about == BANDWIDTH ? " all ranks" : "");
        print_result(&result);
    }
    return CLI_OK;
}

static json_t *figure(bool known, double value) {
    return known ? json_real(value) : json_null();
}

static int print_json(const plait_probe *probe, const char *folder) {
    json_t *results = json_array();
    for (int64_t i = 0; results && i < plait_probe_count(probe); i++) {
        plait_probe_result result = result_at(probe, i);
        topic about = tests[result.test].topic;
        json_t *item =
            json_pack("{ss ss sb sI ss so so so so ss}", "test", tests[result.test].key, "method",
                      methods[result.method], "shared", result.shared, "bytes", (json_int_t)result.bytes, "unit",
                      topics[about].unit, "min", figure(result.measured, result.least), "mean",
                      figure(result.measured, result.mean), "max", figure(result.measured, result.most), "total",
                      figure(result.measured && about == BANDWIDTH, result.total), "note", result.note);
        results = cli_json_append(results, item);
    }
    return cli_print_json(
        json_pack("{so si so}", "folder", cli_json_text(folder), "ranks", cli_ranks(), "results", results));
}

static int run(plait_context *context, int count, const char *const *operands) {
    (void)count;
    plait_probe *probe = NULL;
    int code = cli_check(context, plait_probe_create(context, operands[0], &settings, &probe));
    if (code == CLI_OK)
        code = json ? print_json(probe, operands[0]) : print_table(probe, operands[0]);
    plait_probe_destroy(probe);
    return code;
}

const cli_command cli_probe = {
    .name = "probe",
    .operands = "DIR",
    .least = 1,
    .most = 1,
    .summary = "measure what a file system gives",
    .details = "Measures write and read bandwidth, the cost of a sync, and when one rank sees another's writes. "
               "It works on files of its own in DIR, checks the data, and removes them.",
    .examples = "plait probe .\nmpiexec -n 16 plait probe /scratch --size 16GiB --json\n",
    .options = options,
    .run = run};
