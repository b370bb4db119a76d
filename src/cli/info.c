/* `plait info`: a file's tree, with each dataset's shape, type and storage, and each group's totals. */
#include "cli.h"

#include <inttypes.h>
#include <plait/table.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHAPE_TEXT_SIZE = 32 * 24,
    WIDEST_NAME = 48,
    WIDEST_TYPE = 24
};

typedef struct item {
    plait_table_entry entry;
    plait_dataset_info dataset; /* zeroed for anything else, links and datasets with missing sources included */
    int64_t parent;
    int depth;
    int64_t datasets, size, stored_size; /* of a group: all below it */
} item;

static int json;

static int64_t add_capped(int64_t a, int64_t b) {
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

static plait_status measure(plait_context *context, plait_table *table, item *it) {
    it->dataset.size = sizeof it->dataset;
    plait_status status = plait_table_describe(table, it->entry.path, &it->dataset);
    if (status == PLAIT_ERROR_NOT_FOUND) {
        cli_warn("%s", plait_context_error(context));
        it->dataset.size = 0;
        return PLAIT_OK;
    }
    it->datasets = 1;
    it->size = it->dataset.rows * it->dataset.row_elements * it->dataset.element_size;
    return status ? status : plait_table_stored_size(table, it->entry.path, &it->stored_size);
}

/* Item 0 is the root. */
static plait_status survey(plait_context *context, plait_table *table, const plait_table_entry *entries, int64_t count,
                           item *items) {
    items[0] = (item){.entry = {"/", NULL, PLAIT_ENTRY_GROUP}};
    for (int64_t i = 1; i <= count; i++) {
        item *it = &items[i];
        *it = (item){.entry = entries[i - 1], .parent = i - 1};
        for (const char *at = it->entry.path; *at; at++)
            it->depth += *at == '/';
        while (items[it->parent].depth >= it->depth)
            it->parent = items[it->parent].parent;
        plait_status status =
            it->entry.kind == PLAIT_ENTRY_DATASET && !it->entry.link ? measure(context, table, it) : PLAIT_OK;
        if (status)
            return status;
    }
    for (int64_t i = count; i > 0; i--) {
        item *parent = &items[items[i].parent];
        parent->datasets += items[i].datasets;
        parent->size = add_capped(parent->size, items[i].size);
        parent->stored_size = add_capped(parent->stored_size, items[i].stored_size);
    }
    return PLAIT_OK;
}

static const char *name_of(const item *it) {
    return strrchr(it->entry.path, '/') + 1;
}

static int longer(int width, size_t length, int most) {
    return (int)length > width && length <= (size_t)most ? (int)length : width;
}

static void print_sizes(const item *it) {
    cli_print("%s, stored in %s", cli_size(it->size).text, cli_size(it->stored_size).text);
    if (it->stored_size && it->stored_size != it->size)
        cli_print(" (%.2fx)", (double)it->size / (double)it->stored_size);
    cli_print("\n");
}

static void print_dataset(const item *it, int shape_width, int type_width) {
    const plait_dataset_info *dataset = &it->dataset;
    cli_print("  %*s  %-*s  ", shape_width, cli_shape(dataset->rank, dataset->shape).text, type_width,
              dataset->type_name);
    if (dataset->chunk)
        cli_print("chunks of %s, %s, ", cli_shape(dataset->rank, dataset->chunk).text,
                  strcmp(dataset->filters, "none") ? dataset->filters : "uncompressed");
    else
        cli_print("%s, ", dataset->layout);
    print_sizes(it);
}

static int print_tree(const item *items, int64_t count) {
    int name_width = 0, shape_width = 0, type_width = 0;
    for (const item *it = items; it < items + count; it++) {
        if (!it->dataset.size)
            continue;
        name_width = longer(name_width, 2 * (size_t)it->depth + strlen(name_of(it)), WIDEST_NAME);
        shape_width = longer(shape_width, strlen(cli_shape(it->dataset.rank, it->dataset.shape).text), WIDEST_TYPE);
        type_width = longer(type_width, strlen(it->dataset.type_name), WIDEST_TYPE);
    }
    for (const item *it = items; it < items + count; it++) {
        int indent = 2 * it->depth, padded = it->dataset.size && name_width > indent ? name_width - indent : 0;
        cli_print("%*s%-*s", indent, "", padded, name_of(it));
        if (it->entry.link) {
            cli_print(" -> %s%s\n", it->entry.link,
                      it->entry.kind == PLAIT_ENTRY_OTHER ? "  (no group or dataset)" : "");
        } else if (it->dataset.size) {
            print_dataset(it, shape_width, type_width);
        } else if (it->entry.kind == PLAIT_ENTRY_DATASET) {
            cli_print("  dataset whose source is missing\n");
        } else if (it->entry.kind == PLAIT_ENTRY_GROUP) {
            cli_print("/  %" PRId64 " dataset%s, ", it->datasets, cli_plural(it->datasets));
            print_sizes(it);
        } else {
            cli_print("  named type\n");
        }
    }
    return CLI_OK;
}

/* Returns which list it belongs in, or NULL. */
static const char *json_item(const item *it, json_t **out) {
    const plait_dataset_info *dataset = &it->dataset;
    json_int_t size = it->size, stored_size = it->stored_size;
    if (it->entry.link) {
        *out = json_pack("{so so}", "path", cli_json_text(it->entry.path), "target", cli_json_text(it->entry.link));
        return "links";
    }
    if (it->entry.kind == PLAIT_ENTRY_GROUP) {
        *out = json_pack("{so sI sI sI}", "path", cli_json_text(it->entry.path), "datasets", (json_int_t)it->datasets,
                         "bytes", size, "stored_bytes", stored_size);
        return "groups";
    }
    if (!dataset->size)
        return NULL;
    *out = json_pack("{so so so ss so so sI sI}", "path", cli_json_text(it->entry.path), "shape",
                     cli_json_shape(dataset->rank, dataset->shape), "type", cli_json_text(dataset->type_name), "layout",
                     dataset->layout, "chunks", cli_json_shape(dataset->rank, dataset->chunk), "filters",
                     cli_json_text(dataset->filters), "bytes", size, "stored_bytes", stored_size);
    return "datasets";
}

static int print_json(const char *path, const item *items, int64_t count) {
    json_t *report = json_pack("{so s[] s[] s[]}", "file", cli_json_text(path), "groups", "datasets", "links");
    for (int64_t i = 0; report && i < count; i++) {
        json_t *value = NULL;
        const char *list = json_item(&items[i], &value);
        if (list && json_array_append_new(json_object_get(report, list), value)) {
            json_decref(report);
            report = NULL;
        }
    }
    return cli_print_json(report);
}

static int run(plait_context *context, int count, const char *const *operands) {
    plait_table *table = NULL;
    const plait_table_entry *entries = NULL;
    int64_t entry_count = 0;
    plait_status status = plait_table_open(context, count, operands, &table);
    if (!status)
        status = plait_table_list(table, NULL, 1, &entry_count, &entries);
    item *items = cli_resize(NULL, (size_t)entry_count + 1, sizeof *items);
    int code = cli_check(context, status ? status : survey(context, table, entries, entry_count, items));
    if (!code)
        code = json ? print_json(operands[0], items, entry_count + 1) : print_tree(items, entry_count + 1);
    free(items);
    plait_table_destroy(table);
    return code;
}

static const cli_option options[] = {{"json", .help = "print JSON", .flag = &json}, {0}};

const cli_command cli_info = {
    .name = "info",
    .operands = "FILE",
    .least = 1,
    .most = 1,
    .summary = "show an HDF5 file's tree, with shapes, types, chunks, compression and sizes",
    .details =
        "A group's sizes are those of all datasets below it. What variable-length values point to is not counted.",
    .examples = "plait info run.h5\n",
    .options = options,
    .run = run};
