/* Listing chunks from a fixed or an extensible array, which newer files use for a dataset with no or one unlimited
 * axis.
 *
 * Both have a slot for every chunk of the dataset's largest shape, in C order but with the unlimited axis first. Blocks
 * and pages that were never written are skipped whole, where HDF5 would step through each of their slots. */
#include "h5/parse/parse.h"

#include "core/radix.h"

enum {
    FIXED_HEADER_SIZE = 28,
    EXTENSIBLE_HEADER_SIZE = 72,
    BLOCK_PREFIX = 14, /* signature, version, kind and the header's address */
    CHECKSUM_SIZE = 4,
    MOST_BITS = 48 /* of a slot's number */
};

#define MOST_SLOTS ((int64_t)1 << MOST_BITS)

typedef struct array {
    pl_h5_listing *listing;
    int axes[PL_MAX_RANK];        /* slowest first */
    int64_t lengths[PL_MAX_RANK]; /* in chunks, of axes[1] onward */
    pl_range wanted;              /* slots */
    int64_t entry_size, page_slots;
    int64_t data_prefix; /* bytes before a data block's entries */
    pl_buffer header, index_block, super_block, data;
} array;

/* Slots that are stored together. If they fill several pages, bits from `first_bit` on say which were written. */
typedef struct data_block {
    uint64_t address;
    pl_range slots;
    const unsigned char *bitmap;
    int64_t first_bit;
} data_block;

static bool order_axes(array *index, int unlimited_count) {
    const pl_h5_layout *layout = &index->listing->layout;
    const pl_h5_grid *grid = index->listing->grid;
    int first = grid->spec->unlimited ? __builtin_ctz(grid->spec->unlimited) : 0;
    int64_t step = 1;
    index->axes[0] = first;
    for (int i = 1; i < layout->rank; i++) {
        int axis = index->axes[i] = i <= first ? i - 1 : i;
        if (layout->most[axis] < 1 || layout->most[axis] > MOST_SLOTS)
            return false;
        index->lengths[i] = pl_divide_up((int64_t)layout->most[axis], grid->spec->chunk[axis]);
        if (!pl_multiply(step, index->lengths[i], &step))
            return false;
    }
    pl_range bands = first == 0 ? grid->bands : (pl_range){0, grid->counts[first]};
    return __builtin_popcount(grid->spec->unlimited) == unlimited_count &&
           pl_multiply(bands.start, step, &index->wanted.start) && pl_multiply(bands.end, step, &index->wanted.end);
}

static bool is_wanted(const array *index, pl_range slots) {
    return pl_length(pl_overlap(slots, index->wanted)) > 0;
}

static bool list_entries(array *index, const unsigned char *entries, pl_range slots) {
    pl_range part = pl_overlap(slots, index->wanted);
    for (int64_t slot = part.start; slot < part.end; slot++) {
        pl_h5_chunk_record entry =
            pl_h5_record_parse(index->listing, entries + (slot - slots.start) * index->entry_size, index->entry_size);
        if (entry.address == PL_H5_UNDEFINED)
            continue;
        uint64_t cell[PL_MAX_RANK];
        int64_t rest = slot;
        for (int i = index->listing->layout.rank - 1; i > 0; rest /= index->lengths[i--])
            cell[index->axes[i]] = (uint64_t)(rest % index->lengths[i]);
        cell[index->axes[0]] = (uint64_t)rest;
        if (!pl_h5_listing_add(index->listing, cell, entry))
            return false;
    }
    return true;
}

static bool load_header(array *index, int64_t size, const char *signature) {
    const pl_h5_listing *listing = index->listing;
    if (!pl_h5_load_signed(listing->container, listing->layout.address, (uint64_t)size, signature, listing->filtered,
                           &index->header))
        return false;
    index->entry_size = index->header.items[6];
    return pl_h5_record_size_fits(listing, index->entry_size);
}

/* `size` leaves out the checksum. */
static bool load_block(array *index, uint64_t address, int64_t size, const char *signature, pl_buffer *out) {
    const pl_h5_listing *listing = index->listing;
    return pl_h5_load_signed(listing->container, address, (uint64_t)size + CHECKSUM_SIZE, signature, listing->filtered,
                             out) &&
           pl_h5_number(out->items + 6, 8) == listing->layout.address;
}

static int64_t page_count(const array *index, int64_t slots) {
    return slots > index->page_slots ? pl_divide_up(slots, index->page_slots) : 0;
}

static bool list_pages(array *index, data_block block) {
    pl_range part = pl_overlap(block.slots, index->wanted);
    int64_t page_size = index->page_slots * index->entry_size + CHECKSUM_SIZE;
    for (int64_t page = (part.start - block.slots.start) / index->page_slots;; page++) {
        int64_t start = block.slots.start + page * index->page_slots, bit = block.first_bit + page;
        if (start >= part.end)
            return true;
        if (!(block.bitmap[bit / 8] & (0x80 >> bit % 8)))
            continue;
        pl_range slots = {start, pl_min(start + index->page_slots, block.slots.end)};
        if (!pl_h5_load(index->listing->container,
                        block.address + (uint64_t)(index->data_prefix + CHECKSUM_SIZE + page * page_size),
                        (uint64_t)(pl_length(slots) * index->entry_size + CHECKSUM_SIZE), &index->data) ||
            !pl_h5_checksum_holds(index->data.items, index->data.count) ||
            !list_entries(index, index->data.items, slots))
            return false;
    }
}

static bool list_data_block(array *index, data_block block, const char *signature) {
    int64_t count = pl_length(block.slots);
    if (block.address == PL_H5_UNDEFINED || !is_wanted(index, block.slots))
        return true;
    if (page_count(index, count) > 0)
        return block.bitmap && load_block(index, block.address, index->data_prefix, signature, &index->data) &&
               list_pages(index, block);
    return load_block(index, block.address, index->data_prefix + count * index->entry_size, signature, &index->data) &&
           list_entries(index, index->data.items + index->data_prefix, block.slots);
}

/* It has one data block, which holds its own bitmap. */
static bool list_fixed(array *index) {
    if (!order_axes(index, 0) || !load_header(index, FIXED_HEADER_SIZE, "FAHD"))
        return false;
    int page_bits = index->header.items[7];
    uint64_t count = pl_h5_number(index->header.items + 8, 8);
    if (page_bits > MOST_BITS || count > MOST_SLOTS || count < (uint64_t)index->wanted.end)
        return false;
    index->page_slots = (int64_t)1 << page_bits;
    int64_t bitmap_size = pl_divide_up(page_count(index, (int64_t)count), 8);
    index->data_prefix = BLOCK_PREFIX + bitmap_size;

    data_block block = {.address = pl_h5_number(index->header.items + 16, 8), .slots = {0, (int64_t)count}};
    if (bitmap_size > 0 && block.address != PL_H5_UNDEFINED) {
        if (!load_block(index, block.address, index->data_prefix, "FADB", &index->index_block))
            return false;
        block.bitmap = index->index_block.items + BLOCK_PREFIX;
    }
    return list_data_block(index, block, "FADB");
}

/* After the index block's own slots, an extensible array has tiers of equal data blocks; each tier doubles the number
 * of blocks or their size, in turn. */
typedef struct tier {
    int64_t start, block_count, block_slots;
} tier;

static bool list_tier(array *index, tier blocks, const unsigned char *addresses, const unsigned char *bitmap) {
    for (int64_t i = 0; i < blocks.block_count; i++) {
        int64_t start = blocks.start + i * blocks.block_slots;
        data_block block = {pl_h5_number(addresses + 8 * i, 8),
                            {start, start + blocks.block_slots},
                            bitmap,
                            i * page_count(index, blocks.block_slots)};
        if (!list_data_block(index, block, "EADB"))
            return false;
    }
    return true;
}

static bool list_super_block(array *index, tier blocks, uint64_t address) {
    if (address == PL_H5_UNDEFINED ||
        !is_wanted(index, (pl_range){blocks.start, blocks.start + blocks.block_count * blocks.block_slots}))
        return true;
    int64_t bitmap_size = blocks.block_count * pl_divide_up(page_count(index, blocks.block_slots), 8);
    if (!load_block(index, address, index->data_prefix + bitmap_size + 8 * blocks.block_count, "EASB",
                    &index->super_block))
        return false;
    const unsigned char *bitmap = index->super_block.items + index->data_prefix;
    return list_tier(index, blocks, bitmap + bitmap_size, bitmap);
}

static bool is_power_of_two(int number) {
    return __builtin_popcount((unsigned)number) == 1;
}

/* The index block points to the data blocks of the first tiers, and to a super block for each later one. */
static bool list_tiers(array *index, uint64_t address, int64_t own_slots, int least_slots, int least_blocks, int bits) {
    int tiers = 1 + bits - __builtin_ctz((unsigned)least_slots), own_tiers = 2 * __builtin_ctz((unsigned)least_blocks);
    int64_t pointer_count = 2 * ((int64_t)least_blocks - 1) + tiers - own_tiers,
            entries_size = own_slots * index->entry_size;
    if (tiers < own_tiers ||
        !load_block(index, address, BLOCK_PREFIX + entries_size + 8 * pointer_count, "EAIB", &index->index_block) ||
        !list_entries(index, index->index_block.items + BLOCK_PREFIX, (pl_range){0, own_slots}))
        return false;

    const unsigned char *pointer = index->index_block.items + BLOCK_PREFIX + entries_size;
    int64_t start = own_slots;
    for (int i = 0; i < tiers; i++) {
        tier blocks = {start, (int64_t)1 << i / 2, (int64_t)least_slots << (i + 1) / 2};
        bool sound = i < own_tiers ? list_tier(index, blocks, pointer, NULL)
                                   : list_super_block(index, blocks, pl_h5_number(pointer, 8));
        if (!sound)
            return false;
        pointer += 8 * (i < own_tiers ? blocks.block_count : 1);
        start += blocks.block_count * blocks.block_slots;
    }
    return true;
}

static bool list_extensible(array *index) {
    if (!order_axes(index, 1) || !load_header(index, EXTENSIBLE_HEADER_SIZE, "EAHD"))
        return false;
    const unsigned char *header = index->header.items;
    int bits = header[7], own_slots = header[8], least_slots = header[9], least_blocks = header[10],
        page_bits = header[11];
    uint64_t slots_used = pl_h5_number(header + 44, 8), address = pl_h5_number(header + 60, 8);
    if (bits > MOST_BITS || page_bits > bits || slots_used > (uint64_t)1 << bits || !is_power_of_two(least_slots) ||
        !is_power_of_two(least_blocks))
        return false;
    index->page_slots = (int64_t)1 << page_bits;
    index->data_prefix = BLOCK_PREFIX + pl_divide_up(bits, 8);
    index->wanted.end = pl_min(index->wanted.end, (int64_t)slots_used);
    return address == PL_H5_UNDEFINED || list_tiers(index, address, own_slots, least_slots, least_blocks, bits);
}

bool pl_h5_list_array(pl_h5_listing *listing) {
    array index = {.listing = listing};
    bool sound = listing->layout.index == PL_H5_FIXED_ARRAY ? list_fixed(&index) : list_extensible(&index);
    if (sound && index.axes[0] != 0)
        sound = pl_sort_records(listing->container->context, listing->chunks->items, listing->chunks->count,
                                sizeof(pl_chunk));
    free(index.header.items);
    free(index.index_block.items);
    free(index.super_block.items);
    free(index.data.items);
    return sound;
}
