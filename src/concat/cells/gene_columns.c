/* Columns with a value for each gene. They are compared gene by gene and by what they mean, so that inputs may have
 * them in any order and encoding: plain, as codes into categories, or with a mask.
 *
 * Each rank collects a label's key for each gene of the output, and the ranks' collections merge. A column is written
 * anew only if the output's genes are not the first input's. */
#include "concat/cells/genes.h"

#include "concat/plan/computed.h"
#include "concat/plan/label_keys.h"
#include "core/collective.h"
#include "type/scalars.h"
#include "type/values.h"

#include <string.h>

static const char REASON[] = "a value for each gene";

/* A missing value has a key of no bytes. */
typedef struct key_list {
    pl_buffer bytes;
    PL_LIST(pl_range) keys; /* in `bytes`; UNKNOWN until an input has the gene */
} key_list;

static const pl_range UNKNOWN = {PL_NONE, PL_NONE};

typedef struct column {
    const pl_shared_part *part;
    key_list genes;
    bool differs;
} column;

typedef struct collector {
    pl_job *job;
    const pl_genes *genes;
    PL_LIST(column) columns;
} collector;

/* The paths of a column's datasets. It has at most one of the last two. */
typedef struct encoding {
    const char *labels, *codes, *mask;
} encoding;

static void clear_keys(key_list *list) {
    free(list->bytes.items);
    free(list->keys.items);
    *list = (key_list){0};
}

static pl_cursor key_at(const key_list *list, int64_t at) {
    pl_range key = list->keys.items[at];
    return (pl_cursor){.at = pl_length(key) ? list->bytes.items + key.start : NULL, .left = pl_length(key)};
}

static pl_range add_bytes(plait_context *context, key_list *list, pl_cursor key) {
    int64_t start = list->bytes.count;
    if (key.left)
        pl_put(context, &list->bytes, key.at, key.left);
    return (pl_range){start, list->bytes.count};
}

static const char *child(pl_job *job, const char *group, const char *name) {
    return pl_child_path(job->context, &job->arena, group, name, "");
}

/* Where AnnData 0.7 keeps them. */
static const char *old_categories(pl_job *job, const char *path) {
    const char *frame = pl_parent_path(job->context, &job->arena, path);
    return frame ? pl_child_path(job->context, &job->arena, frame, "__categories/", pl_last_name(path)) : NULL;
}

static bool has_dataset(pl_h5_file *file, const char *path) {
    pl_object found;
    return path && !pl_h5_find(file, path, &found) && found.kind == PL_DATASET;
}

static encoding find_encoding(pl_job *job, pl_h5_file *file, const char *path) {
    pl_object found;
    if (!file || pl_h5_find(file, path, &found))
        return (encoding){0};
    if (found.kind == PL_DATASET && pl_find_attribute(found.attributes, "categories"))
        return (encoding){old_categories(job, path), .codes = path};
    if (found.kind != PL_GROUP)
        return (encoding){.labels = path};
    const char *codes = child(job, path, "codes"), *mask = child(job, path, "mask");
    if (has_dataset(file, codes))
        return (encoding){pl_find_list(job, file, child(job, path, "categories"), &found), .codes = codes};
    return (encoding){child(job, path, "values"), .mask = has_dataset(file, mask) ? mask : NULL};
}

/* Reading. */

typedef struct key_reader {
    plait_context *context;
    key_list *list;
    bool nan_is_missing;
} key_reader;

static void take_key(void *state, pl_buffer *key) {
    const key_reader *read = state;
    pl_cursor bytes = {.at = key->items, .left = read->nan_is_missing && pl_is_key_of_nan(key) ? 0 : key->count};
    (void)PL_PUSH(read->context, &read->list->keys, add_bytes(read->context, read->list, bytes));
}

static bool find_list(pl_h5_file *file, const char *path, pl_object *out) {
    if (!path || pl_h5_find(file, path, out) || out->kind != PL_DATASET)
        return false;
    out->path = path;
    return pl_label_type(out, NULL) != NULL;
}

static bool read_keys(pl_job *job, pl_h5_file *file, const char *path, key_list *out) {
    pl_object list;
    if (!find_list(file, path, &list))
        return false;
    pl_each_label_key(job->context, file, &list, NULL, take_key, &(key_reader){job->context, .list = out});
    return pl_ok(job->context);
}

static void merge_key(plait_context *context, column *into, int64_t gene, pl_cursor key) {
    pl_cursor known = key_at(&into->genes, gene);
    if (into->genes.keys.items[gene].start == UNKNOWN.start)
        into->genes.keys.items[gene] = add_bytes(context, &into->genes, key);
    else if (known.left != key.left || (known.at && key.at && memcmp(known.at, key.at, (size_t)key.left) != 0))
        into->differs = true;
}

static bool is_dropped(const column *each) {
    return each->differs && each->part->sharing == PL_GENE_COLUMN;
}

/* False if the input has no such column. */
static bool read_column(const collector *all, column *into, int64_t input, const pl_label_table *own) {
    pl_job *job = all->job;
    pl_h5_file *file = pl_open_input(&job->open_files, input);
    encoding stored = find_encoding(job, file, into->part->path);
    pl_label_place place = {stored.codes ? stored.codes : stored.labels, .mask = stored.mask};
    pl_object list;
    if (!find_list(file, stored.labels, &list) || !find_list(file, place.path, &list) || list.rows != own->count)
        return false;
    key_list labels = {0};
    pl_read_labels(job, &place, input, take_key, &(key_reader){job->context, &labels, stored.codes || stored.mask});
    for (int64_t gene = 0; gene < labels.keys.count && pl_ok(job->context); gene++) {
        int64_t in_output = pl_gene_place(all->genes, own, gene);
        if (in_output != PL_NONE)
            merge_key(job->context, into, in_output, key_at(&labels, gene));
    }
    clear_keys(&labels);
    return true;
}

static void read_own_inputs(const collector *all) {
    pl_job *job = all->job;
    PL_EACH(share, job->shares) {
        const pl_label_table *own = pl_labels_in(job, &all->genes->names, share->input);
        PL_EACH(each, all->columns) {
            bool is_wanted = each->part->sharing != PL_GENE_NAMES && !is_dropped(each);
            if (!own || share->start > 0 || !is_wanted || !pl_ok(job->context))
                continue;
            if (!read_column(all, each, share->input, own) && each->part->sharing == PL_GENE_COLUMN)
                each->differs = true;
        }
        pl_progress_again(job->context);
    }
}

/* Merging the ranks' collections. */

static void pack(void *state, pl_buffer *bytes) {
    const collector *all = state;
    plait_context *context = all->job->context;
    PL_EACH(each, all->columns) {
        pl_put_int(context, bytes, each->differs);
        for (int64_t gene = 0; !is_dropped(each) && gene < all->genes->count; gene++) {
            pl_cursor key = key_at(&each->genes, gene);
            pl_put_int(context, bytes, each->genes.keys.items[gene].start == UNKNOWN.start ? PL_NONE : key.left);
            if (key.left)
                pl_put(context, bytes, key.at, key.left);
        }
    }
}

static void absorb(void *state, pl_cursor *bytes) {
    const collector *all = state;
    PL_EACH(each, all->columns) {
        column later = {each->part, .differs = pl_take_int(bytes)};
        each->differs |= later.differs;
        for (int64_t gene = 0; !is_dropped(&later) && gene < all->genes->count; gene++) {
            int64_t size = pl_take_int(bytes);
            if (size != PL_NONE)
                merge_key(all->job->context, each, gene, (pl_cursor){.at = pl_take(bytes, size), .left = size});
        }
    }
}

static void forget_keys(column *each) {
    each->genes.bytes.count = 0;
    PL_EACH(key, each->genes.keys)
        *key = UNKNOWN;
}

/* Collective. */
static plait_status merge_ranks(collector *all) {
    plait_context *context = all->job->context;
    pl_buffer merged = {0};
    if (pl_agree(context) || context->size == 1)
        return pl_status(context);
    if (!pl_merge_and_broadcast(context, all, pack, absorb, &merged)) {
        PL_EACH(each, all->columns)
            forget_keys(each);
        absorb(all, &(pl_cursor){.at = merged.items, .left = merged.count});
    }
    free(merged.items);
    return pl_agree(context);
}

/* Writing. */

static void take_names(const collector *all, column *into) {
    const pl_labels *names = &all->genes->names;
    for (int64_t code = 0; code < names->count; code++) {
        int64_t place = all->genes->places ? all->genes->places[code] : code, start = into->genes.bytes.count;
        if (place == PL_NONE)
            continue;
        const char *name = (const char *)names->values + code * names->type->size;
        pl_put_label_key(all->job->context, names->type, name, &into->genes.bytes);
        into->genes.keys.items[place] = (pl_range){start, into->genes.bytes.count};
    }
}

static const pl_type *widened_text(pl_job *job, const pl_type *type, const key_list *labels) {
    pl_type wider = *type;
    PL_EACH(key, labels->keys)
        wider.size = pl_max(wider.size, pl_length(*key) - (type->padding != PL_NUL_TERMINATED));
    return pl_arena_copy(job->context, &job->arena, &wider, sizeof wider);
}

/* False if the type does not hold them. A missing value becomes zero, or an empty string. */
static bool set_labels_as(pl_job *job, pl_job_entry *entry, const key_list *labels, const pl_type *type) {
    char *values = type ? pl_arena_allocate(job->context, &job->arena, labels->keys.count, (size_t)type->size) : NULL;
    for (int64_t at = 0; values && at < labels->keys.count; at++) {
        pl_cursor key = key_at(labels, at);
        char *value = values + at * type->size;
        if (key.left && !pl_label_from_key(job->context, &job->arena, key, type, value))
            return false;
        if (!key.left && type->kind == PL_STRING)
            pl_store_text("", value);
    }
    if (values)
        pl_set_values(job, entry, REASON, type, 1, &labels->keys.count, values);
    return values != NULL;
}

static bool set_labels(pl_job *job, const char *path, const key_list *labels) {
    pl_job_entry *entry = path ? pl_job_find(job, path) : NULL;
    if (!entry || entry->kind != PL_DATASET)
        return false;
    const pl_type *type = entry->seen->largest->type;
    if (pl_type_is_text(type))
        return set_labels_as(job, entry, labels, type->kind == PL_STRING ? type : widened_text(job, type, labels));
    return set_labels_as(job, entry, labels, type) ||
           set_labels_as(job, entry, labels, pl_type_native(PLAIT_TYPE_INT64)) ||
           set_labels_as(job, entry, labels, pl_type_native(PLAIT_TYPE_FLOAT64)) ||
           set_labels_as(job, entry, labels, pl_type_native(PLAIT_TYPE_STRING));
}

static bool set_numbers(pl_job *job, const char *path, int64_t count, const int64_t *numbers) {
    plait_context *context = job->context;
    pl_job_entry *entry = pl_job_find(job, path);
    const pl_type *wide = pl_type_native(PLAIT_TYPE_INT64);
    void *values = pl_arena_allocate(context, &job->arena, count, sizeof *numbers);
    if (!values || !entry || entry->kind != PL_DATASET)
        return false;
    const pl_type *type = entry->seen->largest->type;
    if (type->size > wide->size || pl_convert(context, NULL, count, wide, numbers, type, values) < count) {
        type = wide;
        memcpy(values, numbers, (size_t)count * sizeof *numbers);
    }
    pl_set_values(job, entry, REASON, type, 1, &count, values);
    return true;
}

/* Adds the genes' labels to the categories that the first input has. */
static void encode(plait_context *context, const key_list *genes, key_list *categories, int64_t *codes) {
    pl_map by_key = {0};
    for (int64_t code = 0; code < categories->keys.count; code++) {
        pl_cursor key = key_at(categories, code);
        pl_map_set(context, &by_key, key.at, (size_t)key.left, code);
    }
    for (int64_t gene = 0; gene < genes->keys.count && pl_ok(context); gene++) {
        pl_cursor key = key_at(genes, gene);
        codes[gene] = key.left ? pl_map_get(&by_key, key.at, (size_t)key.left) : PL_NONE;
        if (!key.left || codes[gene] != PL_NONE)
            continue;
        codes[gene] = categories->keys.count;
        pl_map_set(context, &by_key, key.at, (size_t)key.left, codes[gene]);
        (void)PL_PUSH(context, &categories->keys, add_bytes(context, categories, key));
    }
    pl_map_clear(&by_key);
}

static bool write_codes(pl_job *job, pl_h5_file *file, encoding stored, const key_list *genes, int64_t *codes) {
    key_list categories = {0};
    bool written = read_keys(job, file, stored.labels, &categories);
    int64_t known = categories.keys.count;
    encode(job->context, genes, &categories, codes);
    written = written && pl_ok(job->context) && set_numbers(job, stored.codes, genes->keys.count, codes) &&
              (categories.keys.count == known || set_labels(job, stored.labels, &categories));
    clear_keys(&categories);
    return written;
}

/* In the encoding of the first input that has it. False if that cannot hold the values. */
static bool write_column(pl_job *job, const column *each, int64_t first_input) {
    pl_h5_file *file = pl_open_input(&job->open_files, first_input);
    encoding stored = find_encoding(job, file, each->part->path);
    int64_t count = each->genes.keys.count, *numbers = pl_allocate(job->context, count, sizeof *numbers);
    bool has_missing = false, written = false;
    for (int64_t gene = 0; numbers && gene < count; gene++) {
        numbers[gene] = !pl_length(each->genes.keys.items[gene]);
        has_missing |= numbers[gene];
    }
    if (numbers && stored.codes)
        written = write_codes(job, file, stored, &each->genes, numbers);
    else if (numbers && stored.mask)
        written = set_labels(job, stored.labels, &each->genes) && set_numbers(job, stored.mask, count, numbers);
    else if (numbers && (!has_missing || each->part->sharing != PL_GENE_COLUMN))
        written = set_labels(job, stored.labels, &each->genes);
    free(numbers);
    return written;
}

static void keep_column(const collector *all, column *each, pl_names *left_out) {
    pl_job *job = all->job;
    const char *path = each->part->path, *categories_path = old_categories(job, path);
    pl_job_entry *entry = pl_job_find(job, path),
                 *categories = categories_path ? pl_job_find(job, categories_path) : NULL;
    if (!entry)
        return;
    int64_t first = entry->seen->first_input;
    pl_keep_as_in(job, entry, first);
    if (categories)
        pl_keep_as_in(job, categories, first);
    bool stays = all->genes->are_the_firsts && first == all->genes->names.first_input;
    if (!stays && each->part->sharing == PL_GENE_NAMES)
        take_names(all, each);
    if (!is_dropped(each) && (stays || write_column(job, each, first))) {
        if (each->differs)
            pl_job_note(job, "%s differs among the inputs, and each gene keeps its first value", path);
        return;
    }
    if (each->part->sharing != PL_GENE_COLUMN)
        pl_refuse(job, first, entry, "cannot hold the values that the other inputs have there");
    pl_leave_out_part(job, entry, left_out);
    if (categories)
        pl_leave_out(job, categories, true);
}

static void add_column(collector *all, const pl_shared_part *part) {
    column added = {.part = part};
    if (PL_RESERVE(all->job->context, &added.genes.keys, all->genes->count))
        added.genes.keys.count = all->genes->count;
    forget_keys(&added);
    if (!PL_PUSH(all->job->context, &all->columns, added))
        clear_keys(&added.genes);
}

plait_status pl_keep_gene_columns(pl_job *job, const pl_genes *genes, const pl_shared_parts *parts,
                                  pl_names *left_out) {
    collector all = {.job = job, .genes = genes};
    PL_EACH(part, *parts)
        if (part->sharing < PL_BY_GENE)
            add_column(&all, part);
    if (job->input_count > 1)
        read_own_inputs(&all);
    plait_status status = merge_ranks(&all);
    PL_EACH(each, all.columns) {
        if (!status && pl_ok(job->context))
            keep_column(&all, each, left_out);
        clear_keys(&each->genes);
    }
    free(all.columns.items);
    return pl_status(job->context);
}
