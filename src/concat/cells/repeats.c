/* Finding names that several cells share, such as the barcodes of different samples. Names are compared by their
 * hashes. Of a great many only those with certain hashes are, so that memory is bounded and a repeat of such a name is
 * still found wherever it is. */
#include "concat/cells/cells.h"

#include "concat/plan/label_keys.h"
#include "core/collective.h"
#include "core/radix.h"
#include "key/tuples.h"

#include <inttypes.h>
#include <string.h>

static const int64_t MOST_COMPARED = 1 << 20;

typedef struct sample {
    plait_context *context;
    int64_t divisor; /* of the hashes that are kept */
    PL_LIST(int64_t) hashes;
} sample;

static uint64_t hash_of(const pl_buffer *key) {
    int64_t pair[2] = {0};
    for (int64_t at = 0; at < key->count; at += (int64_t)sizeof *pair) {
        pair[1] = 0;
        memcpy(&pair[1], key->items + at, (size_t)pl_min(key->count - at, sizeof *pair));
        pair[0] = (int64_t)pl_tuple_hash(pair, 2);
    }
    return (uint64_t)pair[0];
}

static void take_name(void *state, pl_buffer *key) {
    sample *names = state;
    uint64_t hash = hash_of(key) >> 1U;
    if (hash % (uint64_t)names->divisor == 0)
        (void)PL_PUSH(names->context, &names->hashes, (int64_t)hash);
}

static void pack(void *state, pl_buffer *bytes) {
    const sample *names = state;
    PL_EACH(hash, names->hashes)
        pl_put_int(names->context, bytes, *hash);
}

static void absorb(void *state, pl_cursor *bytes) {
    sample *names = state;
    while (bytes->left && pl_ok(names->context))
        (void)PL_PUSH(names->context, &names->hashes, pl_take_int(bytes));
}

static int64_t count_repeats(sample *names) {
    int64_t repeats = 0, *hashes = names->hashes.items;
    pl_sort_records(names->context, hashes, names->hashes.count, sizeof *hashes);
    for (int64_t at = 1; at < names->hashes.count; at++)
        repeats += hashes[at] == hashes[at - 1];
    return repeats * names->divisor;
}

plait_status pl_note_repeated_names(pl_job *job, const pl_cells *cells, const char *path) {
    sample names = {job->context, .divisor = pl_max(pl_divide_up(cells->count, MOST_COMPARED), 1)};
    PL_EACH(share, job->shares) {
        pl_object list;
        pl_h5_file *file =
            share->start <= 0 ? pl_find_labels(job, &(pl_label_place){.path = path}, share->input, &list) : NULL;
        if (file)
            pl_each_label_key(job->context, file, &list, NULL, take_name, &names);
    }
    bool has_all = !pl_agree(job->context) && !pl_merge(job->context, &names, pack, absorb) && job->context->rank == 0;
    int64_t repeats = has_all ? count_repeats(&names) : 0;
    if (repeats)
        pl_job_note(job,
                    "%s: %s%" PRId64 " of %" PRId64
                    " cells have the name of an earlier one; they stay apart, in the order of the inputs",
                    path, names.divisor > 1 ? "about " : "", repeats, cells->count);
    free(names.hashes.items);
    return pl_agree(job->context);
}
