/* `plait lime list`, `extract` and `verify`. */
#include "cli.h"

#include <inttypes.h>
#include <plait/lime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    EXTRACT_STEP = 1 << 20
};

static int json;
static int64_t site_size;

static plait_lime_record record_at(const plait_lime *lime, int64_t index) {
    plait_lime_record record = {.size = sizeof record};
    plait_lime_get_record(lime, index, &record);
    return record;
}

/* A type comes from the file, so it may hold anything. */
static void print_type(const char *type) {
    for (const unsigned char *at = (const unsigned char *)type; *at; at++)
        cli_print(*at >= ' ' && *at <= '~' ? "%c" : "\\x%02x", *at);
}

static int list_as_json(const plait_lime *lime) {
    json_t *records = json_array();
    for (int64_t i = 0; records && i < plait_lime_record_count(lime); i++) {
        plait_lime_record record = record_at(lime, i);
        json_t *item = json_pack("{sI sI so sI sI sb sb}", "record", (json_int_t)i, "message",
                                 (json_int_t)record.message, "type", cli_json_text(record.type), "offset",
                                 (json_int_t)record.offset, "bytes", (json_int_t)record.bytes, "begins_message",
                                 record.begins_message, "ends_message", record.ends_message);
        records = cli_json_append(records, item);
    }
    return cli_print_json(json_pack("{so}", "records", records));
}

static int list_as_table(const plait_lime *lime) {
    if (plait_lime_record_count(lime) > 0)
        cli_print("record message flags       offset        bytes  type\n");
    for (int64_t i = 0; i < plait_lime_record_count(lime); i++) {
        plait_lime_record record = record_at(lime, i);
        cli_print("%6" PRId64 " %7" PRId64 " %2s %2s %12" PRId64 " %12" PRId64 "  ", i, record.message,
                  record.begins_message ? "MB" : "", record.ends_message ? "ME" : "", record.offset, record.bytes);
        print_type(record.type);
        cli_print("\n");
    }
    return CLI_OK;
}

static int list(plait_context *context, int count, const char *const *operands) {
    (void)count;
    plait_lime *lime = NULL;
    int code = cli_check(context, plait_lime_salvage(context, operands[0], NULL, &lime));
    if (code == CLI_OK)
        code = json ? list_as_json(lime) : list_as_table(lime);
    if (code == CLI_OK && plait_lime_damage(lime))
        code = cli_fail("%s: %s", operands[0], plait_lime_damage(lime));
    plait_lime_destroy(lime);
    return code;
}

static int choose_record(const plait_lime *lime, const char *path, const char *name, int64_t *index) {
    int64_t count = plait_lime_record_count(lime);
    if (!cli_parse_integer(name, 0, INT64_MAX, index)) {
        *index = plait_lime_find(lime, name, 0);
        int64_t other = plait_lime_find(lime, name, *index + 1);
        if (other >= 0)
            return cli_fail("%s: records %" PRId64 " and %" PRId64 " are both of type %s; give a number", path, *index,
                            other, name);
    }
    if (*index >= 0 && *index < count)
        return CLI_OK;
    if (plait_lime_damage(lime))
        return cli_fail("%s: no whole record %s: %s", path, name, plait_lime_damage(lime));
    return cli_fail("%s: no record %s; `plait lime list` shows its %" PRId64 " records", path, name, count);
}

static int print_payload(plait_context *context, plait_lime *lime, int64_t index) {
    int64_t bytes = record_at(lime, index).bytes;
    char *buffer = cli_resize(NULL, EXTRACT_STEP, 1);
    int code = CLI_OK;
    for (int64_t done = 0; done < bytes && code == CLI_OK && !cli_agree(ferror(stdout)); done += EXTRACT_STEP) {
        int64_t part = bytes - done < EXTRACT_STEP ? bytes - done : EXTRACT_STEP;
        code = cli_check(context, plait_lime_read(lime, index, done, part, buffer));
        if (code == CLI_OK && cli_rank() == 0)
            fwrite(buffer, 1, (size_t)part, stdout);
    }
    free(buffer);
    return code;
}

static int extract(plait_context *context, int count, const char *const *operands) {
    (void)count;
    plait_lime *lime = NULL;
    int64_t index = 0;
    int code = cli_check(context, plait_lime_salvage(context, operands[0], NULL, &lime));
    if (code == CLI_OK)
        code = choose_record(lime, operands[0], operands[1], &index);
    if (code == CLI_OK && plait_lime_damage(lime))
        cli_warn("%s: %s", operands[0], plait_lime_damage(lime));
    if (code == CLI_OK)
        code = print_payload(context, lime, index);
    plait_lime_destroy(lime);
    return code;
}

static void print_field(const char *path, const plait_lime_field *field) {
    cli_print("%s: record %" PRId64 ", %s", path, field->record, field->format == PLAIT_LIME_ILDG ? "ILDG" : "SciDAC");
    for (int64_t axis = field->axes - 1; axis >= 0; axis--)
        cli_print(axis == field->axes - 1 ? ", %" PRId64 : "x%" PRId64, field->shape[axis]);
    if (field->stored_type != PLAIT_TYPE_STORED)
        cli_print(", %zu-bit", 8 * plait_type_size(field->stored_type));
    cli_print(": ");
}

static int verify_field(plait_context *context, plait_lime *lime, const char *path, int64_t index) {
    plait_lime_field field = {.size = sizeof field};
    if (cli_check(context, plait_lime_get_field(lime, index, &field)))
        return CLI_FAILURE;
    if (field.checksum_record < 0 && field.site_size == 0 && site_size == 0) {
        print_field(path, &field);
        cli_print("no checksum is stored, and none can be computed without --site-size\n");
        return CLI_OK;
    }
    uint32_t sums[2] = {0};
    plait_status status = plait_lime_verify_field(lime, index, site_size, sums);
    if (status == PLAIT_OK || status == PLAIT_ERROR_DATA) {
        print_field(path, &field);
        const char *verdict = field.checksum_record < 0 ? "no checksum is stored" : "equal to the stored checksum";
        cli_print("suma %08" PRIx32 " sumb %08" PRIx32 ", %s\n", sums[0], sums[1], status ? "MISMATCH" : verdict);
    }
    return cli_check(context, status);
}

static bool announces_field(const plait_lime *lime) {
    static const char *const types[] = {"scidac-private-file-xml", "ildg-format",       "xlf-info", "propagator-type",
                                        "etmc-propagator-format",  "etmc-source-format"};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (plait_lime_find(lime, types[i], 0) >= 0)
            return true;
    return false;
}

/* A file cut between two records shows it only by a missing field, or a message that does not end. Some writers leave
 * the flag out, so let that pass after a checksum, and on a lone record. */
static int check_ending(const plait_lime *lime, const char *path) {
    int64_t last = plait_lime_record_count(lime) - 1;
    plait_lime_record record = record_at(lime, last);
    if (plait_lime_field_count(lime) == 0 && announces_field(lime))
        return cli_fail("%s: the file is cut off after record %" PRId64 ": it describes a field, but holds none", path,
                        last);
    if (record.ends_message || strcmp(record.type, "scidac-checksum") == 0 ||
        (last == 0 && plait_lime_field_count(lime) == 1))
        return CLI_OK;
    return cli_fail("%s: the file is cut off after record %" PRId64 ", or its writer did not end the last message",
                    path, last);
}

static int verify_file(plait_context *context, const char *path) {
    plait_lime *lime = NULL;
    if (cli_check(context, plait_lime_salvage(context, path, NULL, &lime)))
        return CLI_FAILURE;
    int code = CLI_OK;
    if (plait_lime_damage(lime))
        code = cli_fail("%s: %s", path, plait_lime_damage(lime));
    else
        code = check_ending(lime, path);
    if (code == CLI_OK && plait_lime_field_count(lime) == 0)
        cli_print("%s: the records are whole, but hold no field, and no checksum is stored\n", path);
    for (int64_t field = 0; field < plait_lime_field_count(lime); field++)
        code |= verify_field(context, lime, path, field);
    plait_lime_destroy(lime);
    return code;
}

static int verify(plait_context *context, int count, const char *const *operands) {
    int code = CLI_OK;
    for (int i = 0; i < count; i++)
        code |= verify_file(context, operands[i]);
    return code;
}

static const cli_option list_options[] = {{"json", .help = "print JSON", .flag = &json}, {0}};

static const cli_option verify_options[] = {
    {"site-size", .value = "BYTES", .help = "bytes in a site, for a field that does not say", .size = &site_size}, {0}};

const cli_command cli_lime_list = {
    .name = "lime list",
    .operands = "FILE",
    .least = 1,
    .most = 1,
    .summary = "list the records of a LIME file",
    .details = "Records and messages are numbered from 0. MB and ME mark where a message begins and ends. "
               "Of a damaged file it lists the whole records, and then fails.",
    .examples = "plait lime list conf.1000\n",
    .options = list_options,
    .run = list};

const cli_command cli_lime_extract = {
    .name = "lime extract",
    .operands = "FILE RECORD",
    .least = 2,
    .most = 2,
    .summary = "write a LIME record to standard output",
    .details = "RECORD is a number from `plait lime list`, or a type that only one record has.",
    .examples = "plait lime extract conf.1000 ildg-format\nplait lime extract conf.1000 2 > links.bin\n",
    .run = extract};

const cli_command cli_lime_verify = {
    .name = "lime verify",
    .operands = "FILE...",
    .least = 1,
    .most = INT_MAX,
    .summary = "check the SciDAC checksums of LIME files",
    .details = "Prints suma and sumb of every ILDG or SciDAC field, and says so if no checksum is stored. "
               "Fails on a mismatch, and on a file that is cut off.",
    .examples = "plait lime verify conf.1000\nmpiexec -n 8 plait lime verify conf.*\n",
    .options = verify_options,
    .run = verify};
