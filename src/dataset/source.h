/* One stored dataset in one file, and where its bytes lie. */
#ifndef PL_DATASET_SOURCE_H
#define PL_DATASET_SOURCE_H

#include "file/spool.h"
#include "h5/read/reader.h"

/* What is known of where the bytes lie. */
typedef enum pl_access {
    PL_BY_HDF5,    /* nothing */
    PL_BY_ADDRESS, /* contiguous in `file` from `address` on, or never written */
    PL_BY_CHUNKS,  /* in the `chunk_count` chunks that are listed in `spool` from `address` on, by rising index */
    PL_IN_MEMORY,  /* computed or already read, and all at `values` */
    PL_BY_SPOOL    /* computed, and contiguous in `spool` from `address` on */
} pl_access;

typedef struct pl_source {
    const pl_spec *spec;
    const char *path;
    int64_t input; /* in pl_open_files: the file in which `path` starts */
    int64_t file;  /* in pl_inputs: the file that holds the bytes, another one behind an external link; or -1 */
    int64_t rows;
    int64_t header; /* as in pl_object */
    union {
        const pl_spool *spool;
        const void *values;
    };
    int64_t address, chunk_count;
    int64_t heap_base;                    /* as in pl_object */
    const struct pl_bundle_grid *bundles; /* if it is read through the chunk cache */
    pl_access access;
    bool has_holes; /* among the located rows */
} pl_source;

/* A dataset as HDF5 reads it. `path` must outlive the source. */
static inline pl_source pl_source_of(const pl_object *dataset, const char *path, int64_t input) {
    return (pl_source){.spec = dataset->spec,
                       .path = path,
                       .input = input,
                       .file = dataset->file,
                       .rows = dataset->rows,
                       .header = dataset->header,
                       .address = dataset->address,
                       .heap_base = dataset->heap_base};
}

/* Any box of it reads as its fill value. In these two, `input` is only for order and for messages. */
static inline pl_source pl_unwritten_source(const pl_spec *spec, const char *path, int64_t input) {
    return (pl_source){.spec = spec,
                       .path = path,
                       .input = input,
                       .file = -1,
                       .address = -1,
                       .access = PL_BY_ADDRESS,
                       .has_holes = true};
}

static inline pl_source pl_source_in_memory(const pl_spec *spec, const char *path, int64_t input, int64_t rows,
                                            const void *values) {
    return (pl_source){
        .spec = spec, .path = path, .input = input, .file = -1, .rows = rows, .values = values, .access = PL_IN_MEMORY};
}

static inline bool pl_source_is_in_file(const pl_source *source) {
    return source->file >= 0;
}

/* Whether plait can read the values without HDF5, once they are located. */
bool pl_source_can_be_native(const pl_source *source);
/* Whether it can read them now. */
bool pl_source_is_native(const pl_source *source);

/* Whether plait itself follows the source's descriptors into its file's heap. */
static inline bool pl_source_reads_heap(const pl_source *source) {
    return pl_source_is_in_file(source) && !pl_type_is_flat(source->spec->type) && pl_source_is_native(source);
}

/* A source with variable-length values, seen as the flat one that holds their stored form. Not to be copied. */
typedef struct pl_stored_source {
    pl_source source;
    pl_spec spec;
    pl_type type;
    pl_filter filters[32];
    unsigned width;
} pl_stored_source;

/* Returns `&out->source`. */
pl_source *pl_source_as_stored(const pl_source *source, pl_stored_source *out);

/* Learns where some rows lie, if the dataset is contiguous or chunked, and its type is flat or uses a heap that plait
 * can read; then only those rows may be read. Its chunks are listed in `spool`. Returns the rows' stored size, without
 * what they point to. Only for the calling thread. */
int64_t pl_source_locate(pl_source *source, pl_h5_file *file, const pl_object *dataset, pl_range rows, pl_spool *spool);

/* The two ways to be told instead. The stored chunks that hold any of `rows` are the last `count` in the spool. */
void pl_source_set_address(pl_source *source, int64_t address);
void pl_source_set_chunks(pl_source *source, pl_range rows, const pl_spool *spool, int64_t count);

/* What follows runs on any thread. */

/* Copies a range of the list of chunks. */
void pl_source_get_chunks(const pl_source *source, pl_range listed, pl_chunk *out);

/* The first listed chunk whose index is `index` or more. Returns its place in the list, or else the list's length. */
int64_t pl_seek_chunk(const pl_source *source, int64_t index, pl_chunk *out);

/* A walk over the stored chunks that a box touches. Its time follows those chunks, however large the box. */
typedef struct pl_chunk_walk {
    const pl_source *source;
    pl_box grid, touched; /* in chunks */
    int outer_axes;       /* the other axes of `touched` make a run of consecutive indices */
    int64_t run_length, point[PL_MAX_RANK];
    bool ended;
    pl_range listed; /* the current step's chunks, in the source's list */
} pl_chunk_walk;

void pl_chunk_walk_start(pl_chunk_walk *walk, const pl_source *source, const pl_box *box);
bool pl_chunk_walk_next(pl_chunk_walk *walk);

/* Whether any stored chunk touches the box, which may reach past the source. */
bool pl_has_chunks_in(const pl_source *source, const pl_box *box);

#endif
