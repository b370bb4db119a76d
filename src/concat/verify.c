/* Comparing an output with what its inputs say that it should hold. Both sides are read through HDF5. */
#include "concat/attributes.h"
#include "concat/blocks.h"
#include "core/collective.h"
#include "type/values.h"

#include <inttypes.h>
#include <string.h>

typedef struct verifier {
    pl_job *job;
    pl_h5_file *output;
    int64_t done, own_size; /* bytes of this rank's values */
} verifier;

static void compare_attributes(pl_job *job, const pl_entry *entry, const pl_attributes *found) {
    pl_map names = {0};
    for (int64_t at = 0; at < found->count; at++)
        pl_map_set(job->context, &names, found->items[at].name, strlen(found->items[at].name), at);
    PL_EACH(tally, entry->attributes) {
        const char *name = tally->value.name;
        int64_t at = pl_map_get(&names, name, strlen(name));
        /* plait's own notes hold no input's data, and the order of a scale's users means nothing. */
        if (tally->input == PL_NONE || !strcmp(name, "REFERENCE_LIST"))
            continue;
        if (at < 0 || !pl_attributes_equal(job->context, &tally->value, &found->items[at]))
            pl_refuse(job, PL_NONE, entry, "attribute '%s' %s %s", name,
                      at < 0 ? "is missing, and is in" : "differs from that in", job->inputs[tally->input]);
    }
    pl_map_clear(&names);
}

/* The output may hold the values in a wider type than it needs, as one that was appended to can. */
static void compare_form(pl_job *job, const pl_entry *entry, const pl_object *found) {
    char here[PL_TYPE_TEXT_SIZE], there[PL_TYPE_TEXT_SIZE];
    const pl_type *type = found->form->type, *needed = entry->form->type;
    if (found->rows != entry->rows || (entry->rows && !pl_same_row_shape(found->form, entry->form)))
        pl_refuse(job, PL_NONE, entry, "has shape %s, but the inputs give %s",
                  pl_shape_text(found->form, found->rows, here), pl_shape_text(entry->form, entry->rows, there));
    else if (entry->rows && pl_type_unify(job->context, &job->arena, (const pl_type *[]){type, needed}, 2) != type)
        pl_refuse(job, PL_NONE, entry, "is %s, but the inputs need %s", pl_type_describe(type, here),
                  pl_type_describe(needed, there));
}

static void compare_object(void *state, const pl_object *found) {
    pl_job *job = ((verifier *)state)->job;
    pl_entry *entry = pl_catalog_find(&job->catalog, found->path);
    if (!entry)
        return;
    entry->created = true;
    if (found->kind != entry->kind || (entry->target && strcmp(entry->target, found->target) != 0))
        pl_refuse(job, PL_NONE, entry, "is another kind of object, or leads elsewhere, than in %s",
                  job->inputs[entry->first_input]);
    else if (entry->kind == PL_DATASET)
        compare_form(job, entry, found);
    else if (entry->kind == PL_NAMED_TYPE && !pl_type_equal(found->form->type, entry->largest->type))
        pl_refuse(job, PL_NONE, entry, "is another type than in %s", job->inputs[entry->first_input]);
    if (!entry->target && pl_ok(job->context))
        compare_attributes(job, entry, found->attributes);
}

static pl_admission admit(void *state, const char *path) {
    return pl_catalog_find(&((verifier *)state)->job->catalog, path) ? PL_TAKE : PL_SKIP;
}

static void compare_user_block(pl_job *job, int64_t output, int64_t found_size) {
    const pl_user_block *block = &job->catalog.user_block;
    int64_t input = block->size ? pl_job_file(job, block->input) : 0;
    unsigned char a[512], b[sizeof a];
    for (int64_t at = 0; at < block->size && pl_ok(job->context); at += (int64_t)sizeof a)
        if (found_size != block->size ||
            (!pl_inputs_read(job->files, input, at, sizeof a, a) &&
             !pl_inputs_read(job->files, output, at, sizeof b, b) && memcmp(a, b, sizeof a) != 0))
            pl_fail(job->context, PLAIT_ERROR_DATA, "%s: its user block differs from that of %s", job->output_path,
                    job->inputs[block->input]);
}

static void compare_tree(verifier *verify, int64_t output) {
    pl_job *job = verify->job;
    pl_h5_walk(verify->output, "/", &(pl_visitor){verify, true, admit, .visit = compare_object});
    PL_EACH(entry, job->catalog.entries)
        if (entry->kind != PL_ABSENT && !entry->created)
            pl_refuse(job, PL_NONE, entry, "is missing, and should come from %s", job->inputs[entry->first_input]);
    compare_user_block(job, output, pl_h5_user_block_size(verify->output));
}

static void compare_block(verifier *verify, const pl_entry *entry, const pl_piece *piece, pl_blocks *blocks) {
    pl_job *job = verify->job;
    const pl_type *type = entry->form->type;
    int64_t count = pl_box_volume(&blocks->box);
    char *expected = pl_arena_allocate(job->context, &blocks->arena, 2 * count, (size_t)type->size);
    if (!expected)
        return;
    char *found = expected + count * type->size, here[PL_TYPE_TEXT_SIZE], there[PL_TYPE_TEXT_SIZE];
    pl_box placed = blocks->box;
    placed.start[0] += piece->at - piece->taken.start;
    pl_fetch_piece(job, 0, entry, piece, &blocks->box, &blocks->arena, expected);
    if (!pl_ok(job->context) || pl_h5_read(verify->output, entry->path, &placed, &blocks->arena, found))
        return;
    int64_t same = pl_values_compare(type, count, expected, found);
    if (same < count)
        pl_refuse(job, PL_NONE, entry, "row %" PRId64 " holds %s, but row %" PRId64 " of %s gives %s",
                  pl_row_of_value(&placed, same), pl_values_describe(type, 1, found + same * type->size, here),
                  pl_row_of_value(&blocks->box, same), job->inputs[piece->input],
                  pl_values_describe(type, 1, expected + same * type->size, there));
}

static void compare_piece(pl_job *job, void *state, const pl_entry *entry, const pl_piece *piece) {
    verifier *verify = state;
    pl_object found;
    if (!pl_length(piece->taken) || pl_h5_find(verify->output, entry->path, &found))
        return;
    int64_t size = pl_length(piece->taken) * pl_form_row_size(entry->form), total = job->summary.value_bytes;
    pl_form form = *entry->form;
    pl_entry as_found = *entry;
    form.type = found.form->type;
    as_found.form = &form;
    pl_blocks blocks;
    pl_blocks_start(job, piece, form.type, piece->taken, &blocks);
    pl_blocks_skip_holes(job, entry, piece, verify->output, piece->at - piece->taken.start, &blocks);
    while (pl_blocks_next(job, &blocks)) {
        compare_block(verify, &as_found, piece, &blocks);
        /* Shares are even, so this rank's progress stands for all. */
        int64_t left = pl_length(blocks.rows) * pl_form_row_size(entry->form);
        pl_progress(job->context, "verify",
                    (int64_t)((double)(verify->done + size - left) / (double)verify->own_size * (double)total), total);
    }
    verify->done += size;
}

static bool always(const pl_entry *entry) {
    (void)entry;
    return true;
}

plait_status pl_compare_output(pl_job *job) {
    plait_context *context = job->context;
    verifier verify = {.job = job};
    int64_t output = pl_inputs_add(job->files, job->output_path);
    if (output >= 0 && !pl_h5_open(job->reader, output, &verify.output) && context->rank == 0)
        compare_tree(&verify, output);
    PL_EACH(entry, job->catalog.entries)
        verify.own_size += entry->kind == PL_DATASET ? pl_length(entry->mine) * pl_form_row_size(entry->form) : 0;
    if (!pl_agree(context))
        pl_each_piece_by_input(job, always, compare_piece, &verify);
    if (verify.output)
        pl_h5_close(verify.output);
    if (pl_ok(context))
        pl_inputs_check(job->files);
    return pl_agree(context);
}
