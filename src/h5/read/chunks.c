/* Listing a dataset's stored chunks: by parsing its index, or else by asking HDF5 for each. */
#include "h5/parse/parse.h"

#include "core/radix.h"

/* About how many entries of an index HDF5 steps through in the time that it takes to look for one chunk. */
enum {
    STEPS_PER_PROBE = 64
};

/* Room for so many chunks is taken at once: growing a list is slow in a heap that HDF5 has cut up. */
static const int64_t USUAL_COUNT = 4096;

typedef struct search {
    pl_h5_container *container;
    plait_context *context;
    const pl_h5_grid *grid;
    hid_t id;
    bool plain_edges;       /* chunks that reach past an edge are stored without filters */
    PL_LIST(int64_t) hints; /* indices at which HDF5 says that there are chunks */
} search;

static bool read_into_marker(hid_t dataset, const hsize_t *start, uint32_t *mask, void *marker) {
#if H5_VERSION_GE(2, 0, 0)
    size_t room = SIZE_MAX;
    return H5Dread_chunk2(dataset, H5P_DEFAULT, start, mask, marker, &room) >= 0;
#else
    return H5Dread_chunk(dataset, H5P_DEFAULT, start, mask, marker) >= 0;
#endif
}

/* Adds one chunk to the list. False if HDF5 cannot find it, which it says alike of a hole and of a damaged index. */
static bool probe(search *job, int64_t index, pl_h5_chunks *out) {
    pl_h5_driver *driver = job->container->file->driver;
    pl_box box;
    pl_spec_chunk_box(job->grid->spec, index, &box);

    uint32_t mask = 0;
    pl_range bytes;
    void *marker = pl_h5_marker(driver);
    if (!marker || !read_into_marker(job->id, pl_h5_sizes(box.start), &mask, marker))
        return false;
    if (!pl_h5_marked(driver, &bytes) || pl_length(bytes) == 0 || bytes.end > job->container->size)
        pl_fail(job->context, PLAIT_ERROR_FORMAT, "its index of chunks is damaged: a chunk is not in the file");
    else if (pl_length(bytes) > UINT32_MAX)
        pl_fail(job->context, PLAIT_ERROR_LIMIT, "a chunk is stored in 4 GiB or more");
    if (job->plain_edges)
        mask |= pl_h5_edge_mask(job->grid, index);
    return pl_ok(job->context) &&
           PL_PUSH(job->context, out, (pl_chunk){index, bytes.start, (uint32_t)pl_length(bytes), mask});
}

static bool note_hint(search *job, const hsize_t *start) {
    const pl_h5_grid *grid = job->grid;
    int64_t index = 0;
    for (int axis = 0; axis < grid->spec->rank; axis++) {
        if (start[axis] >= (hsize_t)grid->shape[axis])
            return true;
        index = index * grid->counts[axis] + (int64_t)start[axis] / grid->spec->chunk[axis];
    }
    return PL_PUSH(job->context, &job->hints, index);
}

#if H5_VERSION_GE(1, 14, 2)
static int note_chunk(const hsize_t *start, unsigned mask, haddr_t address, hsize_t size, void *job) {
    (void)mask, (void)address, (void)size;
    return note_hint(job, start) ? H5_ITER_CONT : H5_ITER_STOP;
}

static void gather_hints(search *job, hid_t space, hsize_t count) {
    (void)space, (void)count;
    H5Dchunk_iter(job->id, H5P_DEFAULT, note_chunk, job);
}
#else
/* Each question walks the index from its start, so this pays only for few chunks on a large grid. */
static void gather_hints(search *job, hid_t space, hsize_t count) {
    H5D_chunk_index_t kind = H5D_CHUNK_IDX_BTREE;
    H5Dget_chunk_index_type(job->id, &kind);
    double cells = (double)job->grid->total;
    double steps = kind == H5D_CHUNK_IDX_BTREE || kind == H5D_CHUNK_IDX_BT2 ? (double)count : cells;
    if ((double)count * steps > cells * STEPS_PER_PROBE)
        return;
    hsize_t start[H5S_MAX_RANK], size = 0;
    haddr_t address = HADDR_UNDEF;
    unsigned mask = 0;
    for (hsize_t i = 0; i < count; i++)
        if (H5Dget_chunk_info(job->id, space, i, start, &mask, &address, &size) < 0 || !note_hint(job, start))
            break;
}
#endif

/* HDF5 gives wrong positions for some kinds of index, so its own list only says where to look first. */
static void probe_hints(search *job, pl_h5_chunks *out) {
    pl_sort_records(job->context, job->hints.items, job->hints.count, sizeof(int64_t));
    for (int64_t i = 0; i < job->hints.count && pl_ok(job->context); i++)
        if (i == 0 || job->hints.items[i] != job->hints.items[i - 1])
            probe(job, job->hints.items[i], out);
}

/* A tree's positions are right, so looking at every cell of a huge grid would find nothing more. */
static bool hints_are_complete(const search *job, hsize_t count) {
    H5D_chunk_index_t kind = H5D_CHUNK_IDX_NTYPES;
    H5Dget_chunk_index_type(job->id, &kind);
    return job->hints.count > 0 && (hsize_t)job->hints.count <= count &&
           (kind == H5D_CHUNK_IDX_BTREE || kind == H5D_CHUNK_IDX_BT2);
}

/* The cells at which nothing is found are holes only if as many chunks are found as the index holds. */
static void list_all(search *job, pl_h5_chunks *out) {
    hsize_t count = 0;
    hid_t space = H5Dget_space(job->id);
    if (space < 0 || H5Dget_num_chunks(job->id, space, &count) < 0)
        pl_h5_fail(job->context, PLAIT_ERROR_FORMAT, "its index of chunks is damaged");
    else if (count > 0)
        gather_hints(job, space, count);
    pl_h5_release(space);

    probe_hints(job, out);
    if ((hsize_t)out->count != count && !hints_are_complete(job, count)) {
        out->count = 0;
        for (int64_t index = 0; index < job->grid->total && (hsize_t)out->count < count && pl_ok(job->context); index++)
            probe(job, index, out);
    }
    if ((hsize_t)out->count != count)
        pl_fail(job->context, PLAIT_ERROR_FORMAT, "its index of chunks is damaged: only %lld of %llu can be found",
                (long long)out->count, (unsigned long long)count);
}

static void copy_wanted(plait_context *context, const pl_h5_chunks *all, pl_range wanted, pl_h5_chunks *out) {
    int64_t next = PL_SEARCH(at, 0, all->count, all->items[at].index >= wanted.start);
    out->count = 0;
    while (next < all->count && all->items[next].index < wanted.end && PL_PUSH(context, out, all->items[next]))
        next++;
}

static bool open_search(search *job, pl_h5_place place) {
    unsigned options = 0;
    H5D_chunk_index_t kind = H5D_CHUNK_IDX_NTYPES;
    job->id = pl_h5_hold(place);
    /* The settings are dear, and the layout that has this index has no room for options. */
    if (job->id < 0 || (H5Dget_chunk_index_type(job->id, &kind) >= 0 && kind == H5D_CHUNK_IDX_BTREE))
        return job->id >= 0;
    hid_t settings = H5Dget_create_plist(job->id);
    if (settings < 0 || H5Pget_chunk_opts(settings, &options) < 0)
        pl_h5_fail(job->context, PLAIT_ERROR_FORMAT, "cannot read its settings");
    pl_h5_release(settings);
    job->plain_edges = options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS;
    return pl_ok(job->context);
}

static void ask_hdf5(pl_h5_place place, const pl_h5_grid *grid, pl_h5_chunks *out) {
    pl_h5_file *file = place.container->file;
    if (file->listed.container == place.container && file->listed.address == place.address) {
        copy_wanted(file->context, &file->listed_chunks, grid->wanted, out);
        return;
    }
    pl_h5_handler handler = pl_h5_silence();
    search job = {.container = place.container, .context = file->context, .grid = grid};
    int64_t index = grid->wanted.start;
    if (open_search(&job, place) && PL_RESERVE(file->context, out, pl_min(pl_length(grid->wanted), USUAL_COUNT)))
        while (index < grid->wanted.end && probe(&job, index, out))
            index++;
    if (index < grid->wanted.end && pl_ok(file->context)) {
        file->listed_chunks.count = 0;
        list_all(&job, &file->listed_chunks);
        file->listed = pl_ok(file->context) ? place : (pl_h5_place){0};
        copy_wanted(file->context, &file->listed_chunks, grid->wanted, out);
    }
    free(job.hints.items);
    pl_h5_restore(handler);
}

plait_status pl_h5_list_chunks(pl_h5_file *file, const pl_object *dataset, pl_range rows,
                               void (*visit)(void *state, const pl_chunk *chunk), void *state) {
    plait_context *context = file->context;
    rows = pl_overlap(rows, (pl_range){0, dataset->rows});
    if (!pl_ok(context) || pl_length(rows) == 0 || pl_spec_row_size(dataset->spec) == 0)
        return pl_status(context);

    pl_h5_grid grid;
    pl_h5_grid_lay_out(dataset, rows, &grid);
    pl_h5_chunks chunks = {0};
    pl_h5_place place = {pl_h5_container_get(file, dataset->file), dataset->header};
    if (place.container && !pl_h5_parse_chunks(place, &grid, &chunks) && pl_ok(context)) {
        chunks.count = 0;
        ask_hdf5(place, &grid, &chunks);
    }
    pl_h5_blame(file, dataset->path ? dataset->path : "a dataset");
    for (int64_t i = 0; i < chunks.count && pl_ok(context); i++)
        visit(state, &chunks.items[i]);
    free(chunks.items);
    return pl_status(context);
}

plait_status pl_h5_find_chunks(pl_h5_file *file, const pl_object *dataset, int64_t count, pl_chunk *chunks) {
    pl_h5_container *container = pl_ok(file->context) ? pl_h5_container_get(file, dataset->file) : NULL;
    if (!container)
        return pl_status(file->context);
    pl_h5_handler handler = pl_h5_silence();
    pl_h5_grid grid = {.spec = dataset->spec};
    search job = {.container = container, .context = file->context, .grid = &grid};
    job.id = pl_h5_place_open((pl_h5_place){container, dataset->header});
    pl_h5_chunks found = {0};
    for (int64_t at = 0; at < count && pl_ok(file->context); at++) {
        found.count = 0;
        chunks[at] = probe(&job, chunks[at].index, &found) ? found.items[0] : (pl_chunk){.index = chunks[at].index};
    }
    free(found.items);
    pl_h5_release(job.id);
    pl_h5_restore(handler);
    return pl_h5_blame(file, dataset->path);
}
