/* A value costs a look-up by index and one copy. Its room is cut from a slab that many values share, and is taken only
 * once the heap has confirmed its size. Values that jump among more collections than the cache holds are postponed, and
 * then read by address, so that each collection is loaded once for all of them. */
#include "dataset/heap_reader.h"

#include "core/radix.h"
#include "type/scalars.h"
#include "type/values.h"

#include <stdalign.h>

enum {
    LARGEST_SLAB = 256 << 10,
    LARGEST_IN_SLAB = LARGEST_SLAB / 16
};

/* In the first slot of a hole. It is NULL but for its index, which no file gives a NULL value. */
static const pl_descriptor HOLE = {.index = 0x484f4c45};

typedef struct pl_postponed_value {
    int64_t address; /* the key of a sort */
    const pl_slot *slot;
    const unsigned char *stored;
    char *value;
} postponed_value;

/* One read under way. */
typedef struct reading {
    pl_heap_reader *reader;
    const pl_source *source;
    pl_arena *arena;
    const pl_collection *collection; /* of the last value */
    int64_t expected;                /* bytes that later slabs must hold, if the descriptors are right */
    char *slab;
    int64_t slab_used, slab_size;
} reading;

/* The bytes that a value of this size takes in memory: a string has a NUL, and the next items must be aligned. */
static int64_t room_for(const pl_slot *slot, int64_t size, bool is_mixed) {
    int64_t room = size + (slot->type->kind == PL_STRING);
    return is_mixed ? pl_round_up(room, alignof(max_align_t)) : room;
}

static bool is_mixed(const pl_heap_reader *reader) {
    return reader->slots.count > 1;
}

static uint64_t size_of(pl_descriptor descriptor, const pl_slot *slot) {
    return descriptor.count * (uint64_t)slot->item_size;
}

/* Adds the values' sizes to what was asked for, and returns the room that they take in slabs. */
static int64_t measure(pl_heap_reader *reader, int64_t count, const unsigned char *stored, int64_t step) {
    const uint64_t most = INT64_MAX / 2; /* damaged descriptors may claim anything */
    int64_t total = 0;
    uint64_t asked = (uint64_t)reader->asked;
    PL_EACH(slot, reader->slots)
        for (int64_t at = 0; at < count; at++) {
            uint64_t size = size_of(pl_load_descriptor(stored + at * step + slot->stored_offset), slot);
            total += size <= LARGEST_IN_SLAB ? room_for(slot, (int64_t)size, is_mixed(reader)) : 0;
            asked = size < most - asked ? asked + size : most;
        }
    reader->asked = (int64_t)asked;
    return total;
}

static char *take_room(reading *read, const pl_slot *slot, int64_t size) {
    plait_context *context = read->reader->context;
    int64_t room = room_for(slot, size, is_mixed(read->reader));
    if (size > LARGEST_IN_SLAB)
        return pl_arena_reserve(context, read->arena, room);
    if (read->slab_used + room > read->slab_size) {
        read->slab_size = pl_min(read->expected, LARGEST_SLAB);
        read->slab_used = 0;
        read->slab = pl_arena_reserve(context, read->arena, read->slab_size);
        if (!read->slab)
            return NULL;
    }
    read->expected -= room;
    read->slab_used += room;
    return read->slab + read->slab_used - room;
}

/* The object that a descriptor names in the current collection. NULL on failure. */
static const pl_heap_object *find_object(const reading *read, const pl_slot *slot, pl_descriptor descriptor) {
    const pl_collection *from = read->collection;
    const char *fault = NULL;
    if (descriptor.index >= from->objects.count || !from->objects.items[descriptor.index].offset)
        fault = "a value's object is missing";
    else if ((uint64_t)from->objects.items[descriptor.index].size != size_of(descriptor, slot))
        fault = "a value and its object differ in size";
    if (fault)
        pl_collection_fail(read->reader->collections, read->source, descriptor.address, fault);
    return fault ? NULL : &from->objects.items[descriptor.index];
}

static bool copy_object(const reading *read, const pl_heap_object *object, char *bytes) {
    const pl_collection *from = read->collection;
    if (!from->bytes.count) {
        int64_t offset = read->source->heap_base + (int64_t)from->address + object->offset;
        return !pl_inputs_read(read->reader->inputs, from->file, offset, object->size, bytes);
    }
    memcpy(bytes, from->bytes.items + object->offset, (size_t)object->size);
    return true;
}

/* From the current collection. As in HDF5, an empty sequence points nowhere and an empty string does. */
static inline bool read_value(reading *read, const pl_slot *slot, pl_descriptor descriptor, char *value) {
    const pl_heap_object *object = find_object(read, slot, descriptor);
    bool is_string = slot->type->kind == PL_STRING;
    if (!object || (!object->size && !is_string))
        return object;
    char *bytes = take_room(read, slot, object->size);
    if (!bytes || !copy_object(read, object, bytes))
        return false;
    if (is_string) {
        bytes[object->size] = 0;
        pl_store_text(bytes, value);
    } else {
        memcpy(value, &(pl_sequence){descriptor.count, bytes}, sizeof(pl_sequence));
    }
    return true;
}

static bool is_current(const reading *read, uint64_t address) {
    return read->collection && read->collection->address == address;
}

static bool turn_to(reading *read, uint64_t address) {
    pl_collections *cache = read->reader->collections;
    read->collection = pl_collection_find(cache, read->source, address);
    if (!read->collection)
        read->collection = pl_collection_load(cache, read->source, address);
    return read->collection;
}

static bool must_wait(const reading *read, uint64_t address) {
    const pl_collections *cache = read->reader->collections;
    return address <= INT64_MAX && !pl_collection_find(cache, read->source, address) &&
           pl_collection_was_crowded_out(cache, read->source, address);
}

static bool read_or_postpone(reading *read, const pl_slot *slot, const unsigned char *stored, char *value) {
    pl_heap_reader *reader = read->reader;
    pl_descriptor descriptor = pl_load_descriptor(stored);
    if (!descriptor.address)
        return true;
    if (!is_current(read, descriptor.address)) {
        if (must_wait(read, descriptor.address))
            return PL_PUSH(reader->context, &reader->postponed,
                           (postponed_value){(int64_t)descriptor.address, slot, stored, value});
        if (!turn_to(read, descriptor.address))
            return false;
    }
    return read_value(read, slot, descriptor, value);
}

static void read_postponed(reading *read) {
    pl_heap_reader *reader = read->reader;
    if (!pl_sort_records(reader->context, reader->postponed.items, reader->postponed.count, sizeof(postponed_value)))
        return;
    PL_EACH(waiting, reader->postponed) {
        pl_descriptor descriptor = pl_load_descriptor(waiting->stored);
        if (!(is_current(read, descriptor.address) || turn_to(read, descriptor.address)) ||
            !read_value(read, waiting->slot, descriptor, waiting->value))
            return;
    }
}

/* What lies around the slots of one value. */
static void copy_flat_parts(const pl_slots *slots, int64_t size, const unsigned char *stored, char *value) {
    int64_t from = 0, to = 0;
    PL_EACH(slot, *slots) {
        memcpy(value + to, stored + from, (size_t)(slot->offset - to));
        from = slot->stored_offset + PL_DESCRIPTOR_SIZE;
        to = slot->offset + slot->type->size;
    }
    memcpy(value + to, stored + from, (size_t)(size - to));
}

const void *pl_heap_hole(pl_heap_reader *reader, const pl_source *source) {
    const pl_type *type = source->spec->type;
    unsigned char *hole = pl_buffer_reuse(reader->context, &reader->hole, pl_type_stored_size(type));
    if (!hole || !pl_list_slots(reader->context, type, &reader->slots))
        return NULL;
    memset(hole, 0, (size_t)reader->hole.count);
    pl_store_descriptor(HOLE, hole + reader->slots.items->stored_offset);
    return hole;
}

static bool is_hole(const pl_heap_reader *reader, const unsigned char *stored) {
    pl_descriptor first = pl_load_descriptor(stored + reader->slots.items->stored_offset);
    return !first.address && first.index == HOLE.index;
}

void pl_heap_read(pl_heap_reader *reader, const pl_source *source, int64_t count, const void *stored, pl_arena *arena,
                  void *values) {
    const pl_type *type = source->spec->type;
    if (!reader->collections)
        reader->collections = pl_collections_create(reader->context, reader->inputs);
    if (!pl_list_slots(reader->context, type, &reader->slots))
        return;
    int64_t step = pl_type_stored_size(type);
    bool has_flat_parts = step > reader->slots.count * PL_DESCRIPTOR_SIZE;
    reading read = {reader, source, arena, .expected = measure(reader, count, stored, step)};
    reader->postponed.count = 0;
    memset(values, 0, (size_t)(count * type->size));
    bool declines = reader->limit && reader->asked > reader->limit;
    for (int64_t at = 0; at < count; at++) {
        const unsigned char *from = (const unsigned char *)stored + at * step;
        char *to = (char *)values + at * type->size;
        if (source->spec->fill && is_hole(reader, from)) {
            pl_convert(reader->context, arena, 1, type, source->spec->fill, type, to);
            continue;
        }
        if (has_flat_parts)
            copy_flat_parts(&reader->slots, type->size, from, to);
        PL_EACH(slot, reader->slots)
            if (!declines && !read_or_postpone(&read, slot, from + slot->stored_offset, to + slot->offset))
                return;
    }
    read_postponed(&read);
}

void pl_heap_reader_clear(pl_heap_reader *reader) {
    pl_collections_destroy(reader->collections);
    free(reader->slots.items);
    free(reader->hole.items);
    free(reader->postponed.items);
}
