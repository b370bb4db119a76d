/* The virtual file driver. It offers no data sieving, which would copy the marker instead of passing it on. */
#include "h5/driver.h"

#include "core/memory.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#if H5_VERSION_GE(1, 13, 0)
#include <H5FDdevelop.h>
#endif

/* HDF5 hands the driver a whole chunk or contiguous dataset in one call, and does not touch it. So the marker may be
 * shorter than what it stands for, and a huge dataset needs no more address space than `ulimit -v` allows. */
enum {
    MARKER_SIZE = 16 << 20
};

struct pl_h5_driver {
    plait_context *context;
    pl_h5_storage storage;
    hid_t access;
    int64_t users;   /* its creator and each open file */
    bool discarding; /* after a failed write all later ones are dropped, so that HDF5 can close the file */
    bool destroyed;
    char *marker;
    pl_range marked;
    bool scattered;
};

typedef struct open_file {
    H5FD_t base;
    pl_h5_driver *driver;
    int64_t number;
    haddr_t allocated, size;
} open_file;

static hid_t driver_id = H5I_INVALID_HID;

static void let_go(pl_h5_driver *driver) {
    if (--driver->users == 0)
        free(driver);
}

static herr_t forget_registration(void) {
    driver_id = H5I_INVALID_HID;
    return 0;
}

/* Access lists hold the driver itself, never a copy. */
static void *settings_of(H5FD_t *base) {
    return ((open_file *)base)->driver;
}

static void *share_settings(const void *driver) {
    return (void *)driver;
}

static herr_t keep_settings(void *driver) {
    (void)driver;
    return 0;
}

static H5FD_t *open_by_name(const char *name, unsigned flags, hid_t access, haddr_t most) {
    (void)flags, (void)most;
    pl_h5_driver *driver = (pl_h5_driver *)H5Pget_driver_info(access);
    if (!driver || driver->destroyed)
        return NULL;
    const pl_h5_storage *storage = &driver->storage;
    int64_t number = storage->open ? storage->open(storage->state, name) : 0;
    open_file *file = number < 0 ? NULL : pl_allocate_zeroed(driver->context, 1, sizeof *file);
    if (!file)
        return NULL;
    file->driver = driver;
    file->number = number;
    file->size = (haddr_t)storage->size(storage->state, number);
    driver->users++;
    return &file->base;
}

static herr_t close_file(H5FD_t *base) {
    let_go(((open_file *)base)->driver);
    free(base);
    return 0;
}

static int compare_files(const H5FD_t *first, const H5FD_t *second) {
    const open_file *a = (const open_file *)first, *b = (const open_file *)second;
    if (a->driver != b->driver)
        return (uintptr_t)a->driver < (uintptr_t)b->driver ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

/* No metadata accumulator: it writes back what it read ahead, which may be room that another rank has since filled.
 * The last feature only lets the end of the file be asked for and moved. */
static herr_t list_features(const H5FD_t *base, unsigned long *features) {
    *features = 0;
    if (base && ((const open_file *)base)->driver->storage.write)
        *features = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_AGGREGATE_SMALLDATA | H5FD_FEAT_SUPPORTS_SWMR_IO;
    return 0;
}

static haddr_t get_allocated(const H5FD_t *base, H5FD_mem_t kind) {
    (void)kind;
    return ((const open_file *)base)->allocated;
}

static herr_t set_allocated(H5FD_t *base, H5FD_mem_t kind, haddr_t end) {
    (void)kind;
    ((open_file *)base)->allocated = end;
    return 0;
}

static haddr_t get_size(const H5FD_t *base, H5FD_mem_t kind) {
    (void)kind;
    return ((const open_file *)base)->size;
}

/* Notes a transfer if its buffer starts in the marker. */
static bool note_marker(pl_h5_driver *driver, const void *bytes, int64_t offset, int64_t size) {
    uintptr_t within = (uintptr_t)bytes - (uintptr_t)driver->marker;
    if (!driver->marker || within >= MARKER_SIZE)
        return false;
    if (driver->marked.start < 0)
        driver->marked = (pl_range){offset, offset};
    if (offset != driver->marked.end || (int64_t)within != pl_length(driver->marked))
        driver->scattered = true;
    driver->marked.end = offset + size;
    return true;
}

static bool is_addressable(haddr_t address, size_t size) {
    return address <= INT64_MAX && size <= INT64_MAX - address;
}

static herr_t read_bytes(H5FD_t *base, H5FD_mem_t kind, hid_t transfer, haddr_t address, size_t size, void *bytes) {
    (void)kind, (void)transfer;
    open_file *file = (open_file *)base;
    pl_h5_driver *driver = file->driver;
    if (driver->destroyed || !is_addressable(address, size))
        return -1;
    if (note_marker(driver, bytes, (int64_t)address, (int64_t)size))
        return 0;
    /* HDF5 reads room that it has allocated and not yet written, and expects zeros. */
    int64_t stored = pl_clamp((int64_t)file->size - (int64_t)address, 0, (int64_t)size);
    memset((char *)bytes + stored, 0, size - (size_t)stored);
    if (stored == 0)
        return 0;
    return driver->storage.read(driver->storage.state, file->number, (int64_t)address, stored, bytes) ? -1 : 0;
}

static herr_t write_bytes(H5FD_t *base, H5FD_mem_t kind, hid_t transfer, haddr_t address, size_t size,
                          const void *bytes) {
    (void)kind, (void)transfer;
    open_file *file = (open_file *)base;
    pl_h5_driver *driver = file->driver;
    if (!driver->storage.write || !is_addressable(address, size))
        return -1;
    if (address + size > file->size)
        file->size = address + size;
    if (note_marker(driver, bytes, (int64_t)address, (int64_t)size) || driver->discarding)
        return 0;
    if (driver->storage.write(driver->storage.state, file->number, (int64_t)address, (int64_t)size, bytes))
        driver->discarding = true;
    return 0;
}

static herr_t fit_size(H5FD_t *base, hid_t transfer, hbool_t closing) {
    (void)transfer, (void)closing;
    open_file *file = (open_file *)base;
    const pl_h5_storage *storage = &file->driver->storage;
    if (storage->resize && !file->driver->discarding) {
        file->size = file->allocated;
        storage->resize(storage->state, file->number, (int64_t)file->size);
    }
    return 0;
}

/* The file layer holds the real lock. Only under a driver that locks does HDF5 refuse a file that is marked as being
 * written, as one is under a SWMR writer or after its writer died. */
static herr_t lock_file(H5FD_t *base, hbool_t writing) {
    (void)base, (void)writing;
    return 0;
}

static herr_t unlock_file(H5FD_t *base) {
    (void)base;
    return 0;
}

static const H5FD_class_t driver_class = {
#if H5_VERSION_GE(1, 13, 2)
    .version = H5FD_CLASS_VERSION,
    .value = 487, /* from the range for private drivers; never stored in a file */
#endif
    .name = "plait",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_WEAK,
    .terminate = forget_registration,
    .fapl_get = settings_of,
    .fapl_copy = share_settings,
    .fapl_free = keep_settings,
    .open = open_by_name,
    .close = close_file,
    .cmp = compare_files,
    .query = list_features,
    .get_eoa = get_allocated,
    .set_eoa = set_allocated,
    .get_eof = get_size,
    .read = read_bytes,
    .write = write_bytes,
    .truncate = fit_size,
    .lock = lock_file,
    .unlock = unlock_file,
    .fl_map = H5FD_FLMAP_DICHOTOMY,
};

plait_status pl_h5_driver_create(plait_context *context, const pl_h5_storage *storage, pl_h5_driver **out) {
    *out = NULL;
    pl_h5_driver *driver = pl_allocate(context, 1, sizeof *driver);
    if (!driver)
        return pl_status(context);
    if (driver_id < 0)
        driver_id = H5FDregister(&driver_class);
    *driver = (pl_h5_driver){.context = context, .storage = *storage, .users = 1, .access = H5Pcreate(H5P_FILE_ACCESS)};
    if (driver->access < 0 || H5Pset_driver(driver->access, driver_id, driver) < 0) {
        pl_h5_fail(context, PLAIT_ERROR_UNSUPPORTED, "cannot set up HDF5");
        pl_h5_driver_destroy(driver);
        return pl_status(context);
    }
    *out = driver;
    return PLAIT_OK;
}

void pl_h5_driver_destroy(pl_h5_driver *driver) {
    if (!driver)
        return;
    driver->discarding = driver->destroyed = true;
    pl_h5_release(driver->access);
    if (driver->marker)
        munmap(driver->marker, MARKER_SIZE);
    let_go(driver);
}

hid_t pl_h5_driver_access(const pl_h5_driver *driver) {
    return driver->access;
}

void *pl_h5_marker(pl_h5_driver *driver) {
    driver->marked = (pl_range){-1, -1};
    driver->scattered = false;
    if (driver->marker)
        return driver->marker;
    void *marker = mmap(NULL, MARKER_SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (marker == MAP_FAILED) {
        pl_fail_errno(driver->context, errno, "cannot reserve %d bytes of address space", MARKER_SIZE);
        return NULL;
    }
    return driver->marker = marker;
}

bool pl_h5_marked(const pl_h5_driver *driver, pl_range *out) {
    *out = driver->marked;
    return driver->marked.start >= 0 && !driver->scattered;
}
