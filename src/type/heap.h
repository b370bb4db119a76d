/* How variable-length values are stored, in a file whose addresses and lengths are 8 bytes wide.
 *
 * A stored value is the value in memory with a descriptor in place of each string and sequence; what follows a string
 * moves back to make room. A descriptor names an object in a collection of the global heap. A collection is a header
 * and then objects, each a header and its bytes, padded to a multiple of 8. Object 0 is the free space at the end. Its
 * size includes its header, and it is left out if even that does not fit. */
#ifndef PL_TYPE_HEAP_H
#define PL_TYPE_HEAP_H

#include "type/type.h"

#include <endian.h>
#include <string.h>

enum {
    PL_DESCRIPTOR_SIZE = 16,
    PL_HEAP_HEADER_SIZE = 16, /* of a collection or an object. Either ends with its size */
    PL_LEAST_COLLECTION = 4096,
    PL_LAST_HEAP_INDEX = 65535
};

/* The signature, the version and three reserved bytes. */
#define PL_COLLECTION_START "GCOL\1\0\0\0"

typedef struct pl_descriptor {
    uint32_t count;   /* of a sequence's items, or of a string's bytes without a NUL */
    uint32_t index;   /* in the collection, from 1 */
    uint64_t address; /* of the collection, not counting a user block. 0 stands for NULL */
} pl_descriptor;

static inline pl_descriptor pl_load_descriptor(const unsigned char *bytes) {
    pl_descriptor stored;
    memcpy(&stored.count, bytes, 4);
    memcpy(&stored.address, bytes + 4, 8);
    memcpy(&stored.index, bytes + 12, 4);
    return (pl_descriptor){le32toh(stored.count), le32toh(stored.index), le64toh(stored.address)};
}

static inline void pl_store_descriptor(pl_descriptor descriptor, unsigned char *bytes) {
    pl_descriptor stored = {htole32(descriptor.count), htole32(descriptor.index), htole64(descriptor.address)};
    memcpy(bytes, &stored.count, 4);
    memcpy(bytes + 4, &stored.address, 8);
    memcpy(bytes + 12, &stored.index, 4);
}

/* What an object of this size takes of its collection. */
static inline int64_t pl_heap_object_room(int64_t size) {
    return PL_HEAP_HEADER_SIZE + (size + 7) / 8 * 8;
}

/* Whether it holds strings or sequences of a flat type, and nothing else that points elsewhere. */
bool pl_type_uses_heap(const pl_type *type);

/* Of one value, without what it points to. */
int64_t pl_type_stored_size(const pl_type *type);

/* A flat type of that size, which stands for the stored form. */
static inline pl_type pl_type_as_stored(const pl_type *type) {
    return (pl_type){.kind = PL_OTHER, .size = pl_type_stored_size(type)};
}

/* A string or a sequence within a value. */
typedef struct pl_slot {
    const pl_type *type;
    int64_t offset, stored_offset;
    int64_t item_size;
} pl_slot;

/* Starts zeroed; free `items`. */
typedef PL_LIST(pl_slot) pl_slots;

/* Replaces the list with the slots of a type that uses the heap, by rising offset. The bytes between them are the same
 * in memory and in the file. False on failure. */
bool pl_list_slots(plait_context *context, const pl_type *type, pl_slots *out);

#endif
