/* Until they are relocated, descriptors hold the offset of their collection in the packer's buffer. */
#include "dataset/store/packer.h"

#include "type/scalars.h"

/* HDF5 reads and parses a whole collection for one value, so they stay small. One that is below the least size takes
 * a larger value too, unless that would make its own values slow to read. */
static const int64_t COLLECTION_SIZE = 32 * PL_KIB, LARGEST_COMPANION = 256 * PL_KIB;

/* Descriptors that lie a step apart. */
typedef struct pl_packed_run {
    unsigned char *first;
    int64_t count, step;
} packed_run;

static void put_header(unsigned char *bytes, int64_t index, int64_t size) {
    uint64_t words[] = {htole64((uint64_t)index), htole64((uint64_t)size)};
    memcpy(bytes, words, sizeof words);
}

void pl_packer_finish(pl_packer *packer) {
    if (!packer->last_index)
        return;
    int64_t spare = pl_max(packer->start + PL_LEAST_COLLECTION - packer->bytes.count, 0);
    unsigned char *free_space = pl_buffer_extend(packer->context, &packer->bytes, spare);
    if (!free_space)
        return;
    memset(free_space, 0, (size_t)spare);
    if (spare >= PL_HEAP_HEADER_SIZE)
        put_header(free_space, 0, spare);
    put_header(packer->bytes.items + packer->start, 0, packer->bytes.count - packer->start);
    memcpy(packer->bytes.items + packer->start, PL_COLLECTION_START, sizeof PL_COLLECTION_START - 1);
    packer->last_index = 0;
}

/* The slow way to room for an object: it may need a new collection, or a larger buffer. */
static bool make_room(pl_packer *packer, int64_t room) {
    int64_t used = packer->bytes.count - packer->start;
    if (used + room > COLLECTION_SIZE && (used >= PL_LEAST_COLLECTION || room > LARGEST_COMPANION))
        pl_packer_finish(packer);
    if (!PL_RESERVE(packer->context, &packer->bytes, packer->bytes.count + PL_HEAP_HEADER_SIZE + room))
        return false;
    if (!packer->last_index) {
        packer->start = packer->bytes.count;
        packer->bytes.count += PL_HEAP_HEADER_SIZE;
    }
    return pl_ok(packer->context);
}

static inline bool add_object(pl_packer *packer, const void *items, int64_t size) {
    int64_t room = pl_heap_object_room(size), end = packer->bytes.count + room;
    bool fits = packer->last_index && end <= packer->start + COLLECTION_SIZE && end <= packer->bytes.capacity;
    if (!fits && !make_room(packer, room))
        return false;
    unsigned char *object = packer->bytes.items + packer->bytes.count;
    packer->bytes.count += room;
    memset(object + room - 8, 0, 8);
    put_header(object, ++packer->last_index, size);
    memcpy(object + PL_HEAP_HEADER_SIZE, items, (size_t)size);
    return true;
}

/* What a slot points to. As in HDF5, an empty string is an object, and an empty sequence is not. */
static inline pl_sequence content_of(const pl_slot *slot, const char *value) {
    if (slot->type->kind == PL_STRING) {
        char *text = pl_load_text(value + slot->offset);
        return (pl_sequence){text ? strlen(text) : 0, text};
    }
    pl_sequence sequence = pl_load_sequence(value + slot->offset);
    return sequence.count && sequence.items ? sequence : (pl_sequence){0};
}

static inline bool pack_slot(pl_packer *packer, const pl_slot *slot, pl_sequence content, unsigned char *stored) {
    pl_descriptor descriptor = {0};
    if (content.count > UINT32_MAX) {
        pl_fail(packer->context, PLAIT_ERROR_LIMIT, "HDF5 cannot store a value of length %zu", content.count);
        return false;
    }
    if (content.items) {
        if (!add_object(packer, content.items, (int64_t)content.count * slot->item_size))
            return false;
        descriptor = (pl_descriptor){(uint32_t)content.count, (uint32_t)packer->last_index, (uint64_t)packer->start};
    }
    pl_store_descriptor(descriptor, stored);
    return true;
}

/* A value that is a string or a sequence, and nothing more. */
static inline bool pack_simple(pl_packer *packer, const char *value, unsigned char *stored, int64_t most) {
    const pl_slot *slot = packer->slots.items;
    pl_sequence content = content_of(slot, value);
    return content.count * (size_t)slot->item_size <= (size_t)most && pack_slot(packer, slot, content, stored);
}

static bool pack_composite(pl_packer *packer, int64_t size, const char *value, unsigned char *stored, int64_t most) {
    size_t pointed_to = 0;
    PL_EACH(slot, packer->slots)
        pointed_to += content_of(slot, value).count * (size_t)slot->item_size;
    if (pointed_to > (size_t)most)
        return false;
    int64_t from = 0, to = 0;
    PL_EACH(slot, packer->slots) {
        memcpy(stored + to, value + from, (size_t)(slot->offset - from));
        if (!pack_slot(packer, slot, content_of(slot, value), stored + slot->stored_offset))
            return false;
        from = slot->offset + slot->type->size;
        to = slot->stored_offset + PL_DESCRIPTOR_SIZE;
    }
    memcpy(stored + to, value + from, (size_t)(size - from));
    return true;
}

int64_t pl_packer_add(pl_packer *packer, const pl_type *type, int64_t count, const void *values, unsigned char *stored,
                      pl_pack_limits limits) {
    if (!pl_list_slots(packer->context, type, &packer->slots))
        return 0;
    int64_t step = pl_type_stored_size(type), done = 0;
    for (; done < count && packer->bytes.count < limits.total; done++) {
        const char *value = (const char *)values + done * type->size;
        if (!(step == PL_DESCRIPTOR_SIZE
                  ? pack_simple(packer, value, stored + done * step, limits.value)
                  : pack_composite(packer, type->size, value, stored + done * step, limits.value)))
            break;
    }
    PL_EACH(slot, packer->slots)
        (void)PL_PUSH(packer->context, &packer->runs, (packed_run){stored + slot->stored_offset, done, step});
    return done;
}

void pl_packer_relocate(const pl_packer *packer, int64_t address) {
    PL_EACH(run, packer->runs)
        for (int64_t at = 0; at < run->count; at++) {
            pl_descriptor descriptor = pl_load_descriptor(run->first + at * run->step);
            descriptor.address += descriptor.index ? (uint64_t)address : 0;
            pl_store_descriptor(descriptor, run->first + at * run->step);
        }
}

void pl_packer_reset(pl_packer *packer, int64_t most) {
    packer->bytes.count = packer->runs.count = packer->last_index = 0;
    if (packer->bytes.capacity > most) {
        free(packer->bytes.items);
        packer->bytes = (pl_buffer){0};
    }
}

void pl_packer_clear(pl_packer *packer) {
    free(packer->bytes.items);
    free(packer->slots.items);
    free(packer->runs.items);
}
