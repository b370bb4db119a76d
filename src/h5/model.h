/* What an HDF5 file holds, in plain structs that need no HDF5. */
#ifndef PL_H5_MODEL_H
#define PL_H5_MODEL_H

#include "codec/codec.h"
#include "core/box.h"
#include "type/type.h"

typedef enum pl_space {
    PL_SPACE_SIMPLE,
    PL_SPACE_SCALAR,
    PL_SPACE_NULL
} pl_space;

typedef enum pl_layout {
    PL_CONTIGUOUS,
    PL_CHUNKED,
    PL_COMPACT,
    PL_VIRTUAL,
    PL_EXTERNAL
} pl_layout;

/* All about a dataset but its row count and where its bytes are. */
typedef struct pl_spec {
    const pl_type *type;
    const char *type_path; /* of the named type that it uses, or NULL */
    pl_space space;
    int rank;
    int64_t shape[PL_MAX_RANK]; /* shape[0] is 0: the row count is kept apart */
    int64_t chunk[PL_MAX_RANK]; /* zeros unless chunked */
    uint32_t unlimited;         /* bit i: axis i can grow without limit */
    pl_layout layout;
    pl_pipeline pipeline;    /* of a virtual dataset: each kind of filter that a source has */
    const void *fill;        /* one value that the file's author set, or NULL for zeros: what holes read as */
    const void *unused_fill; /* or one whose fill time is "never", which HDF5 reports but puts in no hole */
} pl_spec;

typedef struct pl_attribute {
    const char *name;
    const pl_type *type;
    pl_space space;
    int rank;
    const int64_t *shape;
    int64_t count;
    const void *values; /* NULL if the type holds PL_UNSUPPORTED */
} pl_attribute;

/* In creation order where the file tracks it, else by name. */
typedef struct pl_attributes {
    int64_t count;
    const pl_attribute *items;
    const char *comment; /* the object's, or NULL */
} pl_attributes;

/* A stored chunk. */
typedef struct pl_chunk {
    int64_t index;   /* in C order over the dataset's grid of chunks */
    int64_t address; /* from the start of the file, user block included */
    uint32_t size;
    uint32_t mask; /* bit i: filter i was skipped, for whatever reason */
} pl_chunk;

/* Bytes in memory of one row, and of one whole chunk. */
int64_t pl_spec_row_size(const pl_spec *spec);
int64_t pl_spec_chunk_size(const pl_spec *spec);
/* The values in one row. */
static inline int64_t pl_spec_row_elements(const pl_spec *spec) {
    int64_t count = 1;
    for (int axis = 1; axis < spec->rank; axis++)
        count *= spec->shape[axis];
    return count;
}
static inline int64_t pl_spec_length(const pl_spec *spec, int64_t rows, int axis) {
    return axis ? spec->shape[axis] : rows;
}
/* Chunks that lie side by side across a row. */
int64_t pl_spec_chunks_across(const pl_spec *spec);
/* The whole dataset, some of its rows, and a whole chunk, which may reach past the dataset's edges. */
void pl_spec_box(const pl_spec *spec, int64_t rows, pl_box *out);
void pl_spec_rows_box(const pl_spec *spec, pl_range rows, pl_box *out);
void pl_spec_chunk_box(const pl_spec *spec, int64_t index, pl_box *out);
/* The index of the chunk that holds a point. */
int64_t pl_spec_chunk_at(const pl_spec *spec, const int64_t *point);
/* A chunk's bytes, up to its last value inside `wanted`. */
int64_t pl_spec_chunk_size_within(const pl_spec *spec, const pl_box *chunk, const pl_box *wanted);
/* The fill value that HDF5 reports, whatever the fill time; NULL for zeros. */
static inline const void *pl_spec_declared_fill(const pl_spec *spec) {
    return spec->fill ? spec->fill : spec->unused_fill;
}

/* Whether a chunk stored under one means the same under the other: equal types, chunk shapes and filters (a deflate
 * level and the filters' flags and names aside), and equal fill values. */
bool pl_spec_shares_chunks(const pl_spec *a, const pl_spec *b);

/* Equal things give equal bytes. Unpacking returns NULL or false on failure. */
void pl_spec_pack(plait_context *context, const pl_spec *spec, pl_buffer *bytes);
const pl_spec *pl_spec_unpack(plait_context *context, pl_arena *arena, pl_cursor *bytes);
/* The same for all of a spec but its type. */
void pl_spec_pack_untyped(plait_context *context, const pl_spec *spec, pl_buffer *bytes);
const pl_spec *pl_spec_unpack_untyped(plait_context *context, pl_arena *arena, const pl_type *type, pl_cursor *bytes);
void pl_attribute_pack(plait_context *context, const pl_attribute *attribute, pl_buffer *bytes);
bool pl_attribute_unpack(plait_context *context, pl_arena *arena, pl_cursor *bytes, pl_attribute *out);
/* A copy that shares nothing with the original. False on failure. */
bool pl_attribute_copy(plait_context *context, pl_arena *arena, const pl_attribute *attribute, pl_attribute *out);

#endif
