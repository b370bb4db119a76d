/* Parsing HDF5's commonest structures without HDF5, which is many times faster.
 *
 * These calls answer only what they are sure of. At anything unusual or damaged they return false, record no failure
 * (but for a failed read or allocation), and leave the question to HDF5. Addresses and lengths are 8 bytes wide in
 * every container that they are used on. Names follow the HDF5 File Format Specification, version 3.0. */
#ifndef PL_H5_PARSE_PARSE_H
#define PL_H5_PARSE_PARSE_H

#include "h5/read/state.h"

#include <endian.h>
#include <string.h>

#define PL_H5_UNDEFINED UINT64_MAX

/* A little-endian number of at most 8 bytes. */
static inline uint64_t pl_h5_number(const unsigned char *bytes, int size) {
    uint64_t number = 0;
    memcpy(&number, bytes, (size_t)size);
    return le64toh(number);
}

/* 0 past the end. */
static inline uint64_t pl_h5_take(pl_cursor *cursor, int size) {
    const unsigned char *bytes = pl_take(cursor, size);
    return bytes ? pl_h5_number(bytes, size) : 0;
}

/* Whether the file has `size` bytes at an address that it gives. */
static inline bool pl_h5_holds(const pl_h5_container *container, uint64_t address, uint64_t size) {
    uint64_t end = (uint64_t)(container->size - container->base);
    return address <= end && size <= end - address;
}

/* bytes.c */

/* Replaces the buffer's contents. */
bool pl_h5_load(pl_h5_container *container, uint64_t address, uint64_t size, pl_buffer *out);
/* Whether the last four bytes are the checksum of the others. */
bool pl_h5_checksum_holds(const unsigned char *bytes, int64_t size);

/* header.c */

typedef enum pl_h5_message_type {
    PL_H5_NIL = 0,
    PL_H5_DATASPACE = 1,
    PL_H5_LINK_INFO = 2,
    PL_H5_DATATYPE = 3,
    PL_H5_OLD_FILL = 4,
    PL_H5_FILL = 5,
    PL_H5_LINK = 6,
    PL_H5_LAYOUT = 8,
    PL_H5_GROUP_INFO = 10,
    PL_H5_FILTERS = 11,
    PL_H5_ATTRIBUTE = 12,
    PL_H5_COMMENT = 13,
    PL_H5_OLD_TIME = 14,
    PL_H5_CONTINUATION = 16,
    PL_H5_SYMBOL_TABLE = 17,
    PL_H5_TIME = 18,
    PL_H5_ATTRIBUTE_INFO = 21,
    PL_H5_NAME_COUNT = 22,
    PL_H5_MESSAGE_TYPES
} pl_h5_message_type;

typedef struct pl_h5_message {
    pl_h5_message_type type;
    bool shared; /* it only says where the real one is */
    int order;   /* of creation, for an attribute */
    int start, size;
} pl_h5_message;

typedef struct pl_h5_header {
    pl_h5_place place; /* no container unless the header is sound */
    int version;
    bool tracks_order; /* of attributes */
    int64_t name_count;
    pl_buffer bytes;
    PL_LIST(pl_h5_message) messages;
    int first[PL_H5_MESSAGE_TYPES]; /* the first message of each type, or -1 */
    pl_buffer block, key;           /* scratch */
} pl_h5_header;

/* Valid until the next call for another place in the same pl_h5_file. NULL in doubt. */
pl_h5_header *pl_h5_header_load(pl_h5_place place);
void pl_h5_header_destroy(pl_h5_header *header);

static inline bool pl_h5_header_has(const pl_h5_header *header, pl_h5_message_type type) {
    return header->first[type] >= 0;
}

static inline pl_cursor pl_h5_message_bytes(const pl_h5_header *header, const pl_h5_message *message) {
    return (pl_cursor){.at = header->bytes.items + message->start, .left = message->size};
}

/* The bytes of the only message of a type; an overrun cursor if it is missing or shared. */
pl_cursor pl_h5_header_find(const pl_h5_header *header, pl_h5_message_type type);

/* layout.c */

typedef enum pl_h5_index_kind {
    PL_H5_TREE_1 = 0,
    PL_H5_SINGLE_CHUNK = 1,
    PL_H5_IMPLICIT = 2,
    PL_H5_FIXED_ARRAY = 3,
    PL_H5_EXTENSIBLE_ARRAY = 4,
    PL_H5_TREE_2 = 5
} pl_h5_index_kind;

/* What a dataset's dataspace and layout messages say. */
typedef struct pl_h5_layout {
    int rank;
    uint64_t shape[PL_MAX_RANK], most[PL_MAX_RANK];
    uint64_t element_size; /* as stored */
    bool chunked;          /* else contiguous */
    uint64_t address;      /* of the data or the index */
    uint64_t size;         /* of contiguous data, or of a single filtered chunk */
    uint32_t mask;         /* of a single filtered chunk */
    pl_h5_index_kind index;
    bool plain_edges;
    int version;      /* of the layout message */
    pl_cursor common; /* the part of it that datasets of one kind share */
} pl_h5_layout;

bool pl_h5_layout_parse(const pl_h5_header *header, pl_h5_layout *out);

/* object.c */

/* Fills in what the header and earlier headers like it tell; true if that is everything. Attributes that `out` has
 * already are left alone. */
bool pl_h5_recall_object(pl_h5_place place, pl_object *out);
/* Notes what HDF5 has made of this header. */
void pl_h5_remember_object(pl_h5_place place, const pl_object *object, bool attributes);

/* links.c */

bool pl_h5_parse_links(pl_h5_place group, pl_h5_links *out);

/* chunks.c */

/* A dataset's grid of chunks, and the part of it that is wanted. */
typedef struct pl_h5_grid {
    const pl_spec *spec;
    int64_t shape[PL_MAX_RANK];  /* in elements */
    int64_t counts[PL_MAX_RANK]; /* in chunks */
    int64_t total;
    pl_range bands;  /* positions on the first axis */
    pl_range wanted; /* the indices in them */
} pl_h5_grid;

void pl_h5_grid_lay_out(const pl_object *dataset, pl_range rows, pl_h5_grid *out);

/* All filters, if the chunk reaches past an edge of the dataset. */
uint32_t pl_h5_edge_mask(const pl_h5_grid *grid, int64_t index);

bool pl_h5_parse_chunks(pl_h5_place dataset, const pl_h5_grid *grid, pl_h5_chunks *out);

typedef struct pl_h5_listing {
    pl_h5_container *container;
    const pl_h5_grid *grid;
    pl_h5_layout layout;
    bool filtered;
    uint64_t plain_size; /* of a chunk without filters */
    pl_h5_chunks *chunks;
} pl_h5_listing;

/* What an index says of one chunk. */
typedef struct pl_h5_chunk_record {
    uint64_t address, size;
    uint32_t mask;
} pl_h5_chunk_record;

/* Checks the chunk at a position on the grid, and keeps it if it is wanted. */
bool pl_h5_listing_add(pl_h5_listing *listing, const uint64_t *cell, pl_h5_chunk_record entry);

/* Loads a structure that starts with the signature, version 0 and `kind`, and ends with its checksum. */
bool pl_h5_load_signed(pl_h5_container *container, uint64_t address, uint64_t size, const char *signature, int kind,
                       pl_buffer *out);

/* Every index but the version 1 B-tree writes an entry as an address and, if there are filters, a size and a mask. */
bool pl_h5_record_size_fits(const pl_h5_listing *listing, int64_t size);
pl_h5_chunk_record pl_h5_record_parse(const pl_h5_listing *listing, const unsigned char *bytes, int64_t size);

/* tree1.c, tree2.c, arrays.c */

bool pl_h5_list_tree_1(pl_h5_listing *listing);
bool pl_h5_list_tree_2(pl_h5_listing *listing);
bool pl_h5_list_array(pl_h5_listing *listing);

#endif
