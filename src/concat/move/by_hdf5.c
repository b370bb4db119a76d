/* Supplying the datasets and edges that go through HDF5: rank 0 collects their placements, and reads them itself. */
#include "concat/move/values.h"
#include "concat/plan/growth.h"
#include "concat/steps.h"
#include "core/collective.h"
#include "core/radix.h"
#include "exchange/mail.h"

#include <string.h>

/* A placement is sent as it is, after its entry's number, and before what it points to. Rank 0 finds a source that is
 * in a file anew, and is the only rank that has any in memory. */
typedef struct arrival {
    int64_t entry; /* to sort by */
    pl_cursor bytes;
} arrival;

static int64_t tile_size(const pl_job_entry *entry) {
    return 3 * (int64_t)sizeof(int64_t) * entry->spec->rank;
}

/* False if none of the dataset goes through HDF5. */
static bool find_part(const pl_job_entry *entry, pl_box *out) {
    pl_entry_box(entry, out);
    if (pl_has_edge_through_hdf5(entry))
        pl_box_set_range(out, entry->axis, (pl_range){pl_first_written(entry), pl_first_stored(entry)});
    return entry->method == PL_THROUGH_HDF5 || pl_has_edge_through_hdf5(entry);
}

static void store_placement(pl_job *job, const pl_job_entry *entry, const pl_placement *placement) {
    const pl_type *type = entry->spec->type;
    bool is_old = pl_is_appended_to(job, placement->source.input) && pl_source_is_in_file(&placement->source) &&
                  entry->old_spec && !entry->replaces;
    pl_store_column column = pl_entry_column(entry);
    column.is_old = is_old && !pl_drops_edge(entry);

    pl_counterpart unwritten = {.spec = entry->spec};
    pl_box whole, placed;
    pl_blocks blocks;
    find_part(entry, &whole);
    pl_placement_start_blocks(placement, &whole, &job->open_files, type,
                              entry->fills_holes || is_old ? NULL : &unwritten, &blocks);
    while (pl_blocks_next(&blocks)) {
        void *values = pl_arena_allocate(job->context, &blocks.arena, pl_box_volume(&blocks.box), (size_t)type->size);
        if (values)
            pl_read_placed(job, 0, entry, placement, &blocks.box, type, &blocks.arena, values);
        pl_placement_to_output(placement, &blocks.box, &placed);
        if (pl_ok(job->context))
            pl_store_block(job->context, job->output, job->writer, &column, &placed, values);
    }
}

static void find_anew(pl_job *job, const char *path, pl_source *source) {
    pl_h5_file *file = pl_open_input(&job->open_files, source->input);
    pl_object found;
    if (!file || pl_h5_find(file, path, &found))
        return;
    if (found.kind != PL_DATASET)
        pl_refuse(job, source->input, &(pl_job_entry){.path = path}, "there is no such dataset");
    *source = pl_source_of(&found, path, source->input);
}

static void store_arrival(pl_job *job, arrival sent) {
    const pl_job_entry *entry = &job->entries.items[sent.entry];
    pl_arena arena = {0};
    pl_placement placement;
    memcpy(&placement, pl_take(&sent.bytes, sizeof placement), sizeof placement);
    if (placement.tile)
        placement.tile = pl_arena_copy(job->context, &arena, pl_take(&sent.bytes, tile_size(entry)), tile_size(entry));
    placement.changes = pl_changes_unpack(job->context, &arena, &sent.bytes);
    if (pl_source_is_in_file(&placement.source)) {
        find_anew(job, pl_take_text(&sent.bytes), &placement.source);
    } else {
        placement.source.spec = pl_catalog_unpack_spec(&job->catalog, &sent.bytes);
        placement.source.path = entry->path;
    }
    if (placement.source.access == PL_BY_SPOOL)
        placement.source = pl_source_in_memory(placement.source.spec, entry->path, placement.source.input,
                                               placement.source.rows, sent.bytes.at);
    if (pl_ok(job->context))
        store_placement(job, entry, &placement);
    pl_arena_clear(&arena);
}

static void store_arrivals(pl_job *job, pl_cursor bytes) {
    PL_LIST(arrival) all = {0};
    while (bytes.left && pl_ok(job->context)) {
        int64_t entry = pl_take_int(&bytes), size = pl_take_int(&bytes);
        (void)PL_PUSH(job->context, &all, (arrival){entry, {.at = pl_take(&bytes, size), .left = size}});
    }
    /* They come rank by rank, so each entry's are then in the order of the inputs. */
    pl_sort_records(job->context, all.items, all.count, sizeof *all.items);
    for (int64_t at = 0; at < all.count && pl_ok(job->context); at++) {
        pl_progress(job->context, "write", 0, job->summary.value_bytes);
        store_arrival(job, all.items[at]);
    }
    free(all.items);
}

static void pack_placement(pl_job *job, const pl_job_entry *entry, const pl_placement *placement, pl_buffer *bytes) {
    const pl_source *source = &placement->source;
    pl_put(job->context, bytes, placement, sizeof *placement);
    pl_put(job->context, bytes, placement->tile, placement->tile ? tile_size(entry) : 0);
    pl_changes_pack(job->context, placement->changes, bytes);
    if (pl_source_is_in_file(source))
        pl_put_text(job->context, bytes, source->path);
    else
        pl_catalog_pack_spec(&job->catalog, source->spec, bytes);
    int64_t size = source->access == PL_BY_SPOOL ? source->rows * pl_spec_row_size(source->spec) : 0;
    void *values = size ? pl_buffer_extend(job->context, bytes, size) : NULL;
    if (values)
        pl_spool_read(source->spool, source->address, size, values);
}

static void put_placements(pl_job *job, const pl_job_entry *entry, pl_buffer *bytes) {
    pl_buffer packed = {0};
    pl_box whole, part;
    if (!find_part(entry, &whole))
        return;
    PL_EACH(placement, entry->placements) {
        if (!pl_placement_clip(placement, &whole, &part))
            continue;
        packed.count = 0;
        pack_placement(job, entry, placement, &packed);
        pl_put_int(job->context, bytes, entry - job->entries.items);
        pl_put_int(job->context, bytes, packed.count);
        pl_put(job->context, bytes, packed.items, packed.count);
    }
    free(packed.items);
}

plait_status pl_write_by_hdf5(pl_job *job) {
    pl_mail mail = {0};
    PL_EACH(entry, job->entries)
        if (entry->kind == PL_DATASET)
            put_placements(job, entry, &mail.outgoing);
    pl_mail_address(job->context, &mail, 0);
    if (!pl_mail_send(job->context, &mail))
        store_arrivals(job, pl_mail_cursor(&mail));
    pl_mail_clear(&mail);
    return pl_agree(job->context);
}
