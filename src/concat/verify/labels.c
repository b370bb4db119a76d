/* Both sides' codes and labels are read through HDF5, and none of the plan's tables is used. */
#include "concat/verify/labels.h"

#include "concat/plan/label_keys.h"
#include "type/scalars.h"

#include <inttypes.h>

static const int64_t BLOCK_SIZE = PL_MIB;

/* A file's column of codes, and its labels. */
typedef struct side {
    plait_context *context;
    pl_h5_file *file;
    bool has_label_for_each_row; /* and no codes */
    pl_object codes;
    const pl_type *code_type;
    int64_t offset;    /* of the code in an element */
    pl_buffer block;   /* of elements */
    int64_t first_row; /* of the block */
    pl_buffer keys;
    pl_ranges labels; /* in `keys` */
} side;

static void keep_key(void *state, pl_buffer *key) {
    side *own = state;
    int64_t size = pl_is_key_of_nan(key) ? 0 : key->count;
    (void)PL_PUSH(own->context, &own->labels, (pl_range){own->keys.count, own->keys.count + size});
    pl_put(own->context, &own->keys, key->items, key->count);
}

/* False if the file has no column of integers there. */
static bool find_codes(side *own, const char *path, const char *member) {
    if (pl_h5_find(own->file, path, &own->codes) || own->codes.kind != PL_DATASET)
        return false;
    own->codes.path = path;
    own->code_type = pl_column_type(own->codes.spec->type, member, &own->offset);
    return own->code_type && own->code_type->kind == PL_INTEGER && own->codes.spec->rank == 1;
}

static void read_codes(side *own, int64_t row, int64_t count) {
    pl_box box = {.rank = 1, .start = {row}, .count = {count}};
    pl_arena unused = {0};
    own->first_row = row;
    if (!own->has_label_for_each_row && pl_buffer_reuse(own->context, &own->block, count * own->codes.spec->type->size))
        pl_h5_read(own->file, own->codes.path, &box, &unused, own->block.items);
    pl_arena_clear(&unused);
}

static int64_t code_at(const side *own, int64_t at) {
    if (own->has_label_for_each_row)
        return own->first_row + at;
    return pl_load_integer(own->code_type, own->block.items + at * own->codes.spec->type->size + own->offset);
}

/* The key of a row of the block. It is empty if the row has no label, and false if its code is past the labels. */
static bool label_at(const side *own, int64_t at, pl_cursor *key) {
    int64_t code = code_at(own, at);
    *key = (pl_cursor){.at = (const unsigned char *)""};
    if (code < 0 || code >= own->labels.count)
        return code < 0;
    key->at = own->keys.items + own->labels.items[code].start;
    key->left = pl_length(own->labels.items[code]);
    return true;
}

static bool have_same_label(const side *input, const side *output, int64_t at) {
    pl_cursor expected, found;
    return label_at(input, at, &expected) && label_at(output, at, &found) && expected.left == found.left &&
           !memcmp(expected.at, found.at, (size_t)found.left);
}

static void compare_rows(pl_job *job, const pl_job_entry *entry, const pl_placement *slab, side *input, side *output) {
    int64_t step = pl_max(BLOCK_SIZE / output->codes.spec->type->size, 1);
    int64_t end = pl_min(slab->taken.end, input->codes.rows), shift = slab->at - slab->taken.start;
    for (int64_t row = slab->taken.start; row < end && pl_ok(job->context); row += step) {
        int64_t count = pl_min(step, end - row);
        pl_progress(job->context, "check", 0, 0);
        read_codes(input, row, count);
        read_codes(output, row + shift, count);
        for (int64_t at = 0; at < count && pl_ok(job->context); at++)
            if (!have_same_label(input, output, at))
                pl_refuse(job, PL_NONE, entry, "row %" PRId64 " has another label than row %" PRId64 " of %s",
                          row + shift + at, row + at, job->inputs[slab->source.input]);
    }
}

/* False if the input has no labels, as where rows fill a gap. */
static bool open_input(pl_job *job, const pl_placement *slab, const char *member, const pl_label_place *place,
                       side *input) {
    input->keys.count = input->labels.count = 0;
    if (!pl_length(slab->taken) || !pl_read_labels(job, place, slab->source.input, keep_key, input))
        return false;
    input->file = pl_open_input(&job->open_files, slab->source.input);
    input->has_label_for_each_row = !pl_source_is_in_file(&slab->source);
    input->codes.rows = input->labels.count;
    if (input->has_label_for_each_row)
        return slab->source.access == PL_BY_SPOOL;
    return input->file && find_codes(input, slab->source.path, member);
}

static bool open_output(pl_job *job, const pl_job_entry *codes, const char *member, const pl_label_place *place,
                        side *output) {
    pl_object labels;
    if (!find_codes(output, codes->path, member) || output->codes.rows != codes->rows) {
        pl_refuse(job, PL_NONE, codes, "is not the inputs' column of codes");
        return false;
    }
    if (pl_h5_find(output->file, place->path, &labels) || labels.kind != PL_DATASET ||
        !pl_label_type(&labels, place->member)) {
        pl_refuse(job, PL_NONE, codes, "lacks its labels, %s", place->path);
        return false;
    }
    labels.path = place->path;
    pl_each_label_key(job->context, output->file, &labels, place->member, keep_key, output);
    return true;
}

static void clear_side(side *own) {
    free(own->block.items);
    free(own->keys.items);
    free(own->labels.items);
}

void pl_verify_labels(pl_verifier *verify, const pl_job_entry *codes, const char *member,
                      const pl_label_place *labels) {
    pl_job *job = verify->job;
    side input = {.context = job->context}, output = {.context = job->context, .file = verify->output};
    bool is_open = codes->placements.count && pl_ok(job->context) && open_output(job, codes, member, labels, &output);
    PL_EACH(slab, codes->placements)
        if (is_open && pl_ok(job->context) && open_input(job, slab, member, labels, &input))
            compare_rows(job, codes, slab, &input, &output);
    clear_side(&input);
    clear_side(&output);
}
