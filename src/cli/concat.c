/* `plait concat` and `plait verify`, which take the same options so that one can check the other. */
#include "cli.h"

#include <inttypes.h>
#include <plait/concat.h>
#include <string.h>

static plait_concat_options chosen = {.size = sizeof chosen};
static const char *output;
static cli_list lists, include, exclude, once, stack, offsets, indptr, rebase, summed, first, key, sort_by, axis;
static cli_list renumber, ids, sum, set_attributes, source_column;
static int json;
static bool verifies;

/* NAME or NAME:LEVEL. */
static bool parse_codec(const char *text, const char *name, int best, int64_t *level) {
    size_t length = strlen(name);
    if (strncmp(text, name, length) != 0)
        return false;
    return !text[length] || (text[length] == ':' && cli_parse_integer(text + length + 1, 1, best, level));
}

static bool parse_compression(const char *text) {
    int64_t level = 0;
    if (strcmp(text, "keep") == 0)
        chosen.compression = PLAIT_COMPRESSION_DEFAULT;
    else if (strcmp(text, "none") == 0)
        chosen.compression = PLAIT_COMPRESSION_NONE;
    else if (parse_codec(text, "gzip", 9, &level))
        chosen.compression = PLAIT_COMPRESSION_GZIP;
    else if (parse_codec(text, "zstd", 22, &level))
        chosen.compression = PLAIT_COMPRESSION_ZSTD;
    else
        return false;
    chosen.level = (int)level;
    return true;
}

static const cli_option options[] = {
    {"output", 'o', "OUT", "the joined file", .text = &output},
    {"input-list", 'i', "LIST", "a file of input paths, one a line, or - for standard input; they follow any INPUT",
     .list = &lists},
    {"force", 'f', .help = "replace an existing OUT, once the new one is complete", .flag = &chosen.replace},
    {"append", .help = "add the inputs to an earlier OUT, all or nothing", .flag = &chosen.append},
    {"verify", .help = "check OUT as `plait verify` does, before it takes its name or an append commits",
     .flag = &chosen.verify, .since = 1},
    {"through-hdf5", .help = "when verifying, let HDF5 alone decode every value; far slower",
     .flag = &chosen.through_hdf5, .since = 1},
    {"dry-run", 'n', .help = "name the format, say what would happen, and write nothing; needs no OUT",
     .flag = &chosen.dry_run},
    {"json", .help = "print the summary, the time of each phase and the I/O counts as JSON", .flag = &json},
    {"no-sync", .help = "do not wait until OUT is on the disk", .flag = &chosen.no_sync},

    {"compress", 0, "keep|none|gzip[:1-9]|zstd[:1-22]", "default keep: the inputs' codec, or gzip if they differ",
     .parse = parse_compression},
    {"no-shuffle", .help = "never use the shuffle filter when compressing", .flag = &chosen.no_shuffle},
    {"contiguous", .help = "no chunks and no compression; OUT cannot be appended to", .flag = &chosen.contiguous},
    {"contiguous-below", 0, "SIZE", "the same, for datasets smaller than SIZE", .size = &chosen.contiguous_below},
    {"chunk", 0, "SIZE", "bytes in a chunk, before compression (default: fitted to the data)",
     .size = &chosen.chunk_size},

    {"format", 0, "auto|plain", "default auto: join netCDF, AnnData, pandas, SONATA and others by their meaning",
     .choice = (int *)&chosen.format, .since = 1},
    {"missing", 0, "refuse|skip|fill|drop",
     "for a dataset that some inputs lack: add no rows, add missing values, or leave it out",
     .choice = (int *)&chosen.missing, .since = 1},
    {"overlap", 0, "all|first|last", "which to keep of the steps that repeat a time", .choice = (int *)&chosen.overlap,
     .since = 1},
    {"include", 0, "GLOB", "take only these paths", .list = &include},
    {"exclude", 0, "GLOB", "leave out these paths", .list = &exclude},
    {"once", 0, "GLOB", "keep one copy, and check that all inputs agree", .list = &once},
    {"stack", 0, "GLOB", "add a first axis, with a row for each input", .list = &stack},
    {"offsets", 0, "GLOB", "running ends: shift each input's by the last value so far", .list = &offsets},
    {"indptr", 0, "GLOB", "the same, dropping each later input's leading zero", .list = &indptr},
    {"rebase", 0, "COLUMN=TARGET", "COLUMN holds row numbers of the dataset TARGET: shift them", .list = &rebase},
    {"ids", 0, "GLOB", "ids that start anew in each input: shift by the highest so far, plus one", .list = &ids,
     .since = 1},
    {"sum", 0, "GLOB", "add up these scalars or small datasets over the inputs", .list = &sum, .since = 1},
    {"source-column", 0, "PATH", "add this dataset: for each row of its group, the number of its input",
     .list = &source_column, .since = 1},
    {"renumber", 0, "GLOB", "carry these objects over whole, and continue the numbers that end their names",
     .list = &renumber, .since = 1},
    {"nest", .help = "put each input whole under a group named after its file", .flag = &chosen.nest, .since = 1},
    {"set-attr", 0, "PATH/NAME=VALUE", "set an attribute of OUT", .list = &set_attributes, .since = 1},
    {"sum-attr", 0, "GLOB", "add up these attributes over the inputs", .list = &summed},
    {"first-attr", 0, "GLOB", "keep the first input's value of these attributes, whatever the others hold",
     .list = &first},

    {"axis", 0, "[GLOB=]N", "join along axis N, from 0; -1 is the last", .list = &axis, .since = 1},
    {"dimension", 0, "NAME", "the dimension scale (netCDF-4 dimension) to join along", .text = &chosen.dimension},
    {"new-dimension", 0, "NAME", "stack all but the coordinates along a new first dimension",
     .text = &chosen.new_dimension, .since = 1},
    {"tiles", .help = "place netCDF files by the values of their coordinates", .flag = &chosen.tiles, .since = 1},
    {"tile-offset", 0, "ATTR", "place blocks by this attribute, of the dataset or the root: their first index",
     .text = &chosen.tile_offset, .since = 1},

    {"key", 0, "PATH[,PATH...]", "write NAME.seq beside each key column: the row of its event in this group",
     .comma_list = &key},
    {"key-counts", .help = "also write NAME.seq_cnt, the number of rows of each event", .flag = &chosen.key_counts},
    {"sort-by", 0, "PATH[,PATH...]", "order the inputs by the first values of these datasets", .comma_list = &sort_by},
    {0}};

/* --dry-run */

static void print_item(void *user_data, const plait_concat_item *item) {
    (void)user_data;
    if (strcmp(item->action, "link") == 0) {
        cli_print("%-7s %s -> %s\n", item->action, item->path, item->reason);
        return;
    }
    cli_print("%-7s %s: %s %s, ", item->action, item->path, item->type, cli_shape(item->rank, item->shape).text);
    if (item->chunk)
        cli_print("chunks %s, filters %s", cli_shape(item->rank, item->chunk).text, item->filters);
    else
        cli_print("contiguous");
    cli_print(", method %s", item->method);
    if (item->axis > 0)
        cli_print(", along axis %d", item->axis);
    if (*item->reason)
        cli_print(" (%s)", item->reason);
    cli_print("\n");
}

static json_t *items; /* for --dry-run with --json; NULL once anything has failed */

static void collect_item(void *user_data, const plait_concat_item *item) {
    (void)user_data;
    json_t *entry;
    if (strcmp(item->action, "link") == 0)
        entry = json_pack("{so ss so sn}", "path", cli_json_text(item->path), "action", item->action, "target",
                          cli_json_text(item->reason), "axis");
    else
        entry = json_pack("{so ss so so so so so ss so}", "path", cli_json_text(item->path), "action", item->action,
                          "reason", cli_json_text(item->reason), "type", cli_json_text(item->type), "shape",
                          cli_json_shape(item->rank, item->shape), "chunk", cli_json_shape(item->rank, item->chunk),
                          "filters", cli_json_text(item->filters), "method", item->method, "axis",
                          item->axis < 0 ? json_null() : json_integer(item->axis));
    items = cli_json_append(items, entry);
}

/* Notes */

static json_t *notes; /* for --json; NULL once anything has failed */

static void take_note(void *user_data, const char *text) {
    (void)user_data;
    if (json)
        notes = cli_json_append(notes, cli_json_text(text));
    else if (chosen.dry_run)
        cli_print("%s\n", text);
    else if (!cli_shared.quiet)
        cli_note("%s", text);
}

/* The summary */

static int print_json_summary(const plait_context *context, const plait_concat_summary *summary, double seconds) {
    json_t *phases = json_pack("{sf sf sf sf sf sf sf}", "scan", summary->scan_seconds, "plan", summary->plan_seconds,
                               "create", summary->create_seconds, "move", summary->move_seconds, "verify",
                               summary->verify_seconds, "commit", summary->commit_seconds, "total", seconds);
    json_t *report = json_pack(
        "{so sb sb si sI sI sI sI sI sI sI so so so sO}", "output", output ? cli_json_text(output) : json_null(),
        "dry_run", chosen.dry_run, "verified", verifies, "ranks", cli_ranks(), "inputs", (json_int_t)summary->inputs,
        "groups", (json_int_t)summary->groups, "datasets", (json_int_t)summary->datasets, "input_bytes",
        (json_int_t)summary->input_bytes, "output_bytes", (json_int_t)summary->output_bytes, "value_bytes",
        (json_int_t)summary->value_bytes, "warnings", (json_int_t)summary->warnings, "seconds", phases, "counts",
        cli_json_statistics(context), "format", cli_json_text(summary->format), "notes", notes);
    if (chosen.dry_run && json_object_set(report, "items", items) != 0) {
        json_decref(report);
        report = NULL;
    }
    return cli_print_json(report);
}

static void print_summary(const plait_concat_summary *summary, const char *verb, double seconds) {
    if (output)
        cli_print("%s: ", output);
    cli_print("%s %" PRId64 " dataset%s from %" PRId64 " file%s (%s of values)", verb, summary->datasets,
              cli_plural(summary->datasets), summary->inputs, cli_plural(summary->inputs),
              cli_size(summary->value_bytes).text);
    if (*summary->format)
        cli_print(" as %s", summary->format);
    if (summary->output_bytes > 0 && !chosen.dry_run)
        cli_print(", %s on disk, in %.2f s", cli_size(summary->output_bytes).text, seconds);
    cli_print("\n");
}

/* The commands */

static int gather_inputs(int count, const char *const *operands, cli_list *inputs) {
    for (int i = 0; i < count; i++)
        cli_list_add(inputs, operands[i], strlen(operands[i]));
    for (int64_t i = 0; i < lists.count; i++)
        if (cli_read_list(lists.items[i], inputs) != CLI_OK)
            return CLI_FAILURE;
    if (inputs->count > 0)
        return CLI_OK;
    if (lists.count > 0)
        return cli_fail("%s: the list names no input files", lists.items[0]);
    return cli_wrong_call("no input files: name them, or give a list with -i");
}

static void complete_options(void) {
    chosen.include = include.items;
    chosen.exclude = exclude.items;
    chosen.once = once.items;
    chosen.stack = stack.items;
    chosen.offsets = offsets.items;
    chosen.indptr = indptr.items;
    chosen.rebase = rebase.items;
    chosen.sum_attributes = summed.items;
    chosen.first_attributes = first.items;
    chosen.key = key.items;
    chosen.sort_by = sort_by.items;
    chosen.axis = axis.items;
    chosen.renumber = renumber.items;
    chosen.ids = ids.items;
    chosen.sum = sum.items;
    chosen.set_attributes = set_attributes.items;
    chosen.source_column = source_column.items;
    chosen.note = take_note;
    if (chosen.dry_run)
        chosen.describe = json ? collect_item : print_item;
}

typedef plait_status library_call(plait_context *context, const char *output, int64_t input_count,
                                  const char *const *inputs, const plait_concat_options *options,
                                  plait_concat_summary *summary);

static int call_and_report(plait_context *context, library_call *call, const char *verb, int count,
                           const char *const *operands) {
    cli_list inputs = {0};
    plait_concat_summary summary = {.size = sizeof summary};
    double start = cli_now();
    complete_options();
    items = json_array();
    notes = json_array();
    int code = gather_inputs(count, operands, &inputs);
    if (code == CLI_OK)
        code = cli_check(context, call(context, output, inputs.count, inputs.items, &chosen, &summary));
    if (code == CLI_OK && json)
        code = print_json_summary(context, &summary, cli_now() - start);
    else if (code == CLI_OK && !cli_shared.quiet)
        print_summary(&summary, verb, cli_now() - start);
    json_decref(items);
    json_decref(notes);
    cli_list_free(&inputs);
    return code;
}

static int run_concat(plait_context *context, int count, const char *const *operands) {
    if (!output && (!chosen.dry_run || chosen.append))
        return cli_wrong_call("no output file: name it with -o");
    const char *verb = chosen.append ? "appended to" : "joined";
    verifies = chosen.verify && !chosen.dry_run;
    if (verifies)
        verb = chosen.append ? "appended to and verified" : "joined and verified";
    if (chosen.dry_run)
        verb = chosen.append ? "would append to" : "would join";
    else
        cli_will_change_files();
    return call_and_report(context, plait_concat, verb, count, operands);
}

static int run_verify(plait_context *context, int count, const char *const *operands) {
    if (chosen.dry_run)
        return cli_wrong_call("--dry-run would verify nothing");
    verifies = true;
    if (output)
        return call_and_report(context, plait_verify, "verified", count, operands);
    if (count == 0)
        return cli_wrong_call("no file to verify: name it before its inputs");
    output = operands[0];
    return call_and_report(context, plait_verify, "verified", count - 1, operands + 1);
}

const cli_command cli_concat = {
    .name = "concat",
    .operands = "-o OUT [INPUT...] [-i LIST]",
    .most = INT_MAX,
    .summary = "join HDF5 files along an axis, or assemble their tiles",
    .details = "Datasets are matched by path and joined in the order of the inputs, by default along their first axis "
               "or their unlimited netCDF dimension. FMS and NEMO tiles are recognised, in any order. OUT appears "
               "whole and synced, or "
               "not at all.\n"
               "A GLOB matches paths such as /group/dataset, and a matching group takes its contents along; quote it "
               "against the shell. Options that take a GLOB may be repeated. In a LIST, blank lines and lines that "
               "start with # are skipped, and paths are relative to the working folder.",
    .examples = "plait concat -o all.h5 --verify run_*.h5\n"
                "mpiexec -n 64 plait concat -o all.h5 -i list.txt --key /spill/evt\n"
                "plait concat -o all.h5 --once '/setup/*' --exclude /debug --dry-run run_*.h5\n"
                "plait concat -o all.h5 --append tonight.h5\n"
                "plait concat -o all.h5 --axis signal=1 --once channel part_*.h5\n"
                "plait concat -o ocean.nc ocean.nc.????\n",
    .options = options,
    .run = run_concat,
};

const cli_command cli_verify = {
    .name = "verify",
    .operands = "OUT [INPUT...] [-i LIST]",
    .most = INT_MAX,
    .summary = "prove that a joined file holds the values of its inputs",
    .details =
        "Proves that OUT holds every object, link, attribute and value that joining the inputs gives, holds nothing "
        "else, and needs no other file. Keys and indices that plait added later pass if they fit OUT's rows. "
        "HDF5 itself says where each chunk lies, and decodes at least one of each dataset in each file; plait decodes "
        "the rest, on all threads. It names the first difference.\n"
        "It does not prove that the inputs are the right ones or in the right order, and does not look at what "
        "--include or --exclude leaves out. Of attributes and scalars that differ among the inputs, OUT has only "
        "the first: read the warnings before you delete anything.\n"
        "Give the options of the run that is checked: its command line works with `verify` in place of `concat`. "
        "For a file that was appended to, name all of its inputs.",
    .examples = "plait verify all.h5 run_*.h5\n"
                "mpiexec -n 64 plait verify all.h5 -i list.txt --key /spill/evt\n",
    .options = options,
    .run = run_verify,
};
