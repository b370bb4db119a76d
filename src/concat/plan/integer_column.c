/* Windows on a column, and finding ids that inputs share by sorting them. */
#include "concat/plan/integer_column.h"

#include "core/collective.h"
#include "sort/sorter.h"

#include <float.h>
#include <inttypes.h>

enum {
    WINDOW_ROWS = 1 << 16,
    LARGEST_WINDOW_ROWS = 1 << 20 /* up to here a window grows to hold a whole chunk */
};

/* The words of a sorted record. */
enum {
    ID,
    INPUT,
    WORDS
};

pl_integer_column pl_input_integer_column(pl_job *job, int64_t input, const char *path) {
    pl_integer_column column = {job->context, .reader = job->box_reader};
    pl_object found = {0};
    if (!pl_ok(job->context) || pl_find_in_input(job, input, path, &found) || found.kind != PL_DATASET || !found.rows)
        return column;
    if (!found.spec->rank || pl_spec_row_elements(found.spec) != 1 || !pl_type_is_numeric(found.spec->type)) {
        pl_refuse(job, input, &(pl_job_entry){.path = path}, "should hold one number in each row");
        return column;
    }
    column.source = pl_source_of(&found, found.path, input);
    pl_h5_file *file = job->verifying ? NULL : pl_open_input(&job->open_files, input);
    if (file)
        pl_source_locate(&column.source, file, &found, (pl_range){0, found.rows}, job->chunk_lists);
    return column;
}

bool pl_move_integer_window(pl_integer_column *column, int64_t row) {
    plait_context *context = column->context;
    const pl_source *source = &column->source;
    if (!pl_ok(context) || row >= source->rows)
        return false;
    int64_t chunk = pl_clamp(source->spec->chunk[0], 1, LARGEST_WINDOW_ROWS), height = pl_round_up(WINDOW_ROWS, chunk);
    pl_range window = {row - row % height, pl_min(row - row % height + height, source->rows)};
    /* For the chance to be stopped: these rows are not among the bytes that are counted. */
    pl_progress(context, "check", 0, 0);
    if (!column->values)
        column->values = pl_allocate(context, pl_min(height, source->rows), sizeof *column->values);
    pl_box box;
    pl_spec_rows_box(source->spec, window, &box);
    if (column->values)
        pl_read_box(column->reader, 0, source, &box, pl_type_native(PLAIT_TYPE_INT64), NULL, column->values);
    column->window = pl_ok(context) ? window : (pl_range){0};
    return pl_ok(context);
}

static int64_t exact_bits(const pl_type *type) {
    if (type->kind == PL_INTEGER)
        return 8 * type->size - type->is_signed;
    return type->size >= (int64_t)sizeof(double) ? DBL_MANT_DIG : type->size == sizeof(float) ? FLT_MANT_DIG : 0;
}

void pl_make_room_for(pl_job_entry *entry, int64_t largest) {
    pl_spec *spec = entry->spec;
    if (exact_bits(spec->type) < 63 && largest >> exact_bits(spec->type)) {
        plait_type integer = spec->type->is_signed ? PLAIT_TYPE_INT64 : PLAIT_TYPE_UINT64;
        spec->type = pl_type_native(spec->type->kind == PL_INTEGER ? integer : PLAIT_TYPE_FLOAT64);
        spec->type_path = NULL;
    }
    entry->rewrites |= entry->old_spec && !pl_type_equal(entry->old_spec->type, spec->type);
}

/* How far this rank has got through its slabs. */
typedef struct id_walk {
    int64_t next_slab;
    pl_range left; /* of the slab before that */
    pl_integer_column column;
} id_walk;

/* Returns how many rows it has passed; 0 at the end. */
static int64_t put_ids(pl_job *job, const pl_job_entry *entry, id_walk *walk, pl_sorter *sorter) {
    int64_t most = pl_sorter_batch(job->context, WORDS), count = 0;
    while (count < most && pl_ok(job->context) &&
           (pl_length(walk->left) || walk->next_slab < entry->placements.count)) {
        if (pl_length(walk->left)) {
            int64_t record[WORDS] = {pl_integer_at(&walk->column, walk->left.start++), walk->column.source.input};
            if (record[ID] >= 0)
                pl_sorter_put(sorter, (int)(record[ID] % job->context->size), record);
            count++;
            continue;
        }
        const pl_placement *slab = &entry->placements.items[walk->next_slab++];
        free(walk->column.values);
        walk->column = pl_input_integer_column(job, slab->source.input, entry->path);
        walk->left = pl_overlap(slab->taken, (pl_range){0, walk->column.source.rows});
    }
    return count;
}

static void find_shared_id(pl_job *job, const pl_job_entry *entry, pl_sorter *sorter, const char *advice) {
    int64_t id = PL_NONE, input = PL_NONE;
    for (const int64_t *record = NULL; pl_ok(job->context) && (record = pl_sorter_next(sorter));) {
        if (record[ID] == id && record[INPUT] != input)
            pl_refuse(job, pl_max(input, record[INPUT]), entry, "has the id %" PRId64 ", as %s does; %s", id,
                      job->inputs[pl_min(input, record[INPUT])], advice);
        id = record[ID];
        input = record[INPUT];
    }
}

plait_status pl_refuse_shared_ids(pl_job *job, const pl_job_entry *entry, const char *advice) {
    plait_context *context = job->context;
    pl_sorter *sorter = pl_sorter_create(context, WORDS);
    id_walk walk = {0};
    int64_t count = 1;
    for (plait_status status = pl_agree(context); !status && count;) {
        count = put_ids(job, entry, &walk, sorter);
        status = pl_agree_max(context, &count) ? pl_status(context) : pl_sorter_send(sorter);
    }
    if (pl_ok(context))
        find_shared_id(job, entry, sorter, advice);
    free(walk.column.values);
    pl_sorter_destroy(sorter);
    return pl_agree(context);
}
