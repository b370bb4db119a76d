/* HDF5's datatypes to and from pl_type. */
#include "h5/types.h"

#include "h5/library.h"
#include "type/scalars.h"

#include <stdio.h>

_Static_assert(sizeof(hobj_ref_t) == sizeof(char *), "a path takes the place of a reference");
_Static_assert(sizeof(hvl_t) == sizeof(pl_sequence) && offsetof(hvl_t, p) == offsetof(pl_sequence, items),
               "HDF5 reads and writes a pl_sequence as it is");

/* Passes a type on if the step that changed it worked, and closes it otherwise. */
static hid_t keep_if(bool ok, hid_t id) {
    if (ok)
        return id;
    pl_h5_release(id);
    return H5I_INVALID_HID;
}

static hid_t export_number(const pl_type *type) {
    size_t size = (size_t)type->size;
    hid_t id = H5I_INVALID_HID;
    if (type->kind == PL_INTEGER) {
        id = H5Tcopy(type->is_signed ? H5T_STD_I64LE : H5T_STD_U64LE);
        id = keep_if(H5Tset_size(id, size) >= 0, id);
    } else {
        id = H5Tcopy(size == 8 ? H5T_IEEE_F64LE : H5T_IEEE_F32LE);
        if (size == 2)
            id = keep_if(
                H5Tset_fields(id, 15, 10, 5, 0, 10) >= 0 && H5Tset_size(id, 2) >= 0 && H5Tset_ebias(id, 15) >= 0, id);
    }
    return keep_if(H5Tset_order(id, type->big_endian ? H5T_ORDER_BE : H5T_ORDER_LE) >= 0, id);
}

static hid_t export_string(const pl_type *type) {
    static const H5T_str_t paddings[] = {[PL_NUL_TERMINATED] = H5T_STR_NULLTERM,
                                         [PL_NUL_PADDED] = H5T_STR_NULLPAD,
                                         [PL_SPACE_PADDED] = H5T_STR_SPACEPAD};
    hid_t id = H5Tcopy(H5T_C_S1);
    return keep_if(H5Tset_size(id, type->kind == PL_STRING ? H5T_VARIABLE : (size_t)type->size) >= 0 &&
                       H5Tset_strpad(id, paddings[type->padding]) >= 0 &&
                       H5Tset_cset(id, type->utf8 ? H5T_CSET_UTF8 : H5T_CSET_ASCII) >= 0,
                   id);
}

static hid_t export_compound(plait_context *context, const pl_type *type) {
    hid_t id = H5Tcreate(H5T_COMPOUND, (size_t)type->size);
    for (int at = 0; id >= 0 && at < type->member_count; at++) {
        const pl_member *member = &type->members[at];
        hid_t part = pl_h5_type_export(context, member->type);
        id = keep_if(part >= 0 && H5Tinsert(id, member->name, (size_t)member->offset, part) >= 0, id);
        pl_h5_release(part);
    }
    return id;
}

static hid_t export_enum(const pl_type *type, hid_t base) {
    hid_t id = H5Tenum_create(base);
    for (int at = 0; id >= 0 && at < type->member_count; at++) {
        unsigned char value[8];
        pl_store_integer(type->base, type->members[at].value, value);
        id = keep_if(H5Tenum_insert(id, type->members[at].name, value) >= 0, id);
    }
    return id;
}

static hid_t export_derived(plait_context *context, const pl_type *type) {
    hid_t base = pl_h5_type_export(context, type->base);
    if (base < 0)
        return base;
    hid_t id = type->kind == PL_ENUM    ? export_enum(type, base)
               : type->kind == PL_ARRAY ? H5Tarray_create2(base, (unsigned)type->rank, pl_h5_sizes(type->shape))
                                        : H5Tvlen_create(base);
    pl_h5_release(base);
    return id;
}

static hid_t export_other(const pl_type *type) {
    if (pl_type_is_long_double(type))
        return H5Tcopy(H5T_NATIVE_LDOUBLE);
#if H5_VERSION_GE(2, 0, 0)
    return H5Tdecode2(type->encoded, (size_t)type->encoded_size);
#else
    return H5Tdecode(type->encoded);
#endif
}

static hid_t export_any(plait_context *context, const pl_type *type) {
    switch (type->kind) {
    case PL_INTEGER:
    case PL_FLOAT:
        return export_number(type);
    case PL_FIXED_STRING:
    case PL_STRING:
        return export_string(type);
    case PL_COMPOUND:
        return export_compound(context, type);
    case PL_ENUM:
    case PL_ARRAY:
    case PL_SEQUENCE:
        return export_derived(context, type);
    case PL_REFERENCE:
        return H5Tcopy(pl_type_is_region(type) ? H5T_STD_REF_DSETREG : H5T_STD_REF_OBJ);
    case PL_OTHER:
        return export_other(type);
    default:
        pl_fail(context, PLAIT_ERROR_UNSUPPORTED, "values of type %s are not supported", type->description);
        return H5I_INVALID_HID;
    }
}

hid_t pl_h5_type_export(plait_context *context, const pl_type *type) {
    hid_t id = export_any(context, type);
    if (id < 0) {
        char text[PL_TYPE_TEXT_SIZE];
        pl_fail(context, PLAIT_ERROR_UNSUPPORTED, "HDF5 cannot make the type %s", pl_type_describe(type, text));
    }
    return id;
}

typedef struct importer {
    plait_context *context;
    pl_arena *arena;
    int depth;
} importer;

static const pl_type *import_any(importer *in, hid_t stored);

/* Imports a type that HDF5 has just handed out, and closes it. */
static const pl_type *import_part(importer *in, hid_t part) {
    in->depth++;
    const pl_type *type = import_any(in, part);
    in->depth--;
    pl_h5_release(part);
    return type;
}

/* Moves a name that HDF5 has just handed out into the arena. */
static const char *import_name(const importer *in, char *name) {
    const char *copy = name ? pl_arena_text(in->context, in->arena, name) : NULL;
    H5free_memory(name);
    return copy;
}

static void describe_other(hid_t stored, char text[PL_TYPE_TEXT_SIZE]) {
    H5T_class_t class = H5Tget_class(stored);
    size_t size = H5Tget_size(stored);
    if (class == H5T_OPAQUE) {
        char *tag = H5Tget_tag(stored);
        (void)snprintf(text, PL_TYPE_TEXT_SIZE, "opaque[%zu]%s%s", size, tag && *tag ? " " : "", tag ? tag : "");
        H5free_memory(tag);
        return;
    }
    const char *order = H5Tget_order(stored) == H5T_ORDER_BE ? " big-endian" : "";
    const char *name = class == H5T_INTEGER    ? "integer"
                       : class == H5T_FLOAT    ? "float"
                       : class == H5T_BITFIELD ? "bitfield"
                       : class == H5T_ENUM     ? "enum"
                       : class == H5T_TIME     ? "time"
                                               : "complex";
    size_t precision = class == H5T_INTEGER || class == H5T_FLOAT ? H5Tget_precision(stored) : 8 * size;
    if (class == H5T_INTEGER || class == H5T_FLOAT)
        (void)snprintf(text, PL_TYPE_TEXT_SIZE, "%zu-bit %s in %zu bytes%s", precision, name, size, order);
    else
        (void)snprintf(text, PL_TYPE_TEXT_SIZE, "%s%zu%s", name, precision, order);
}

static bool import_other(const importer *in, hid_t stored, pl_type *type) {
    char text[PL_TYPE_TEXT_SIZE];
    describe_other(stored, text);
    *type = (pl_type){.kind = PL_OTHER, .size = type->size, .description = pl_arena_text(in->context, in->arena, text)};
    size_t size = 0;
    hid_t copy = H5Tcopy(stored); /* a named type's encoding would point into its file */
    void *encoded =
        H5Tencode(copy, NULL, &size) < 0 ? NULL : pl_arena_allocate(in->context, in->arena, (int64_t)size, 1);
    bool ok = type->description && encoded && H5Tencode(copy, encoded, &size) >= 0;
    pl_h5_release(copy);
    type->encoded = encoded;
    type->encoded_size = (int64_t)size;
    return ok;
}

/* A number is plain if the type that plait would make for it is the stored one. */
static bool import_number(const importer *in, hid_t stored, pl_kind kind, pl_type *type) {
    type->kind = kind;
    type->big_endian = H5Tget_order(stored) == H5T_ORDER_BE;
    type->is_signed = kind == PL_INTEGER && H5Tget_sign(stored) == H5T_SGN_2;
    if (type->size == 8 || type->size == 4 || type->size == 2 || (type->size == 1 && kind == PL_INTEGER)) {
        hid_t plain = export_number(type);
        htri_t is_plain = H5Tequal(plain, stored);
        pl_h5_release(plain);
        if (is_plain)
            return is_plain > 0;
    }
    if (H5Tequal(stored, H5T_NATIVE_LDOUBLE) <= 0)
        return import_other(in, stored, type);
    *type = *pl_type_native(PLAIT_TYPE_LONG_DOUBLE);
    return true;
}

static bool import_string(hid_t stored, pl_type *type) {
    H5T_str_t padding = H5Tget_strpad(stored);
    type->kind = H5Tis_variable_str(stored) > 0 ? PL_STRING : PL_FIXED_STRING;
    type->utf8 = H5Tget_cset(stored) == H5T_CSET_UTF8;
    type->padding = padding == H5T_STR_NULLPAD    ? PL_NUL_PADDED
                    : padding == H5T_STR_SPACEPAD ? PL_SPACE_PADDED
                                                  : PL_NUL_TERMINATED;
    return type->kind == PL_FIXED_STRING || type->size == sizeof(char *);
}

static bool import_member(importer *in, hid_t stored, unsigned index, const pl_type *type, pl_member *member) {
    member->name = import_name(in, H5Tget_member_name(stored, index));
    if (!member->name)
        return false;
    if (type->kind == PL_ENUM) {
        unsigned char value[8] = {0};
        bool ok = H5Tget_member_value(stored, index, value) >= 0;
        member->value = pl_load_integer(type->base, value);
        return ok;
    }
    member->offset = (int64_t)H5Tget_member_offset(stored, index);
    member->type = import_part(in, H5Tget_member_type(stored, index));
    return member->type && member->offset >= 0 && member->offset <= type->size - member->type->size;
}

static bool import_members(importer *in, hid_t stored, pl_type *type) {
    type->member_count = H5Tget_nmembers(stored);
    pl_member *members =
        type->member_count < 0 ? NULL : pl_arena_allocate(in->context, in->arena, type->member_count, sizeof *members);
    type->members = members;
    for (int at = 0; members && at < type->member_count; at++)
        if (!import_member(in, stored, (unsigned)at, type, &members[at]))
            return false;
    return members != NULL;
}

static bool import_enum(importer *in, hid_t stored, pl_type *type) {
    type->kind = PL_ENUM;
    type->base = import_part(in, H5Tget_super(stored));
    if (!type->base || type->base->size != type->size)
        return false;
    if (type->base->kind != PL_INTEGER)
        return import_other(in, stored, type);
    type->big_endian = type->base->big_endian;
    type->is_signed = type->base->is_signed;
    return import_members(in, stored, type);
}

static bool import_array(importer *in, hid_t stored, pl_type *type) {
    type->kind = PL_ARRAY;
    type->rank = H5Tget_array_ndims(stored);
    hsize_t lengths[PL_MAX_RANK];
    if (type->rank < 1 || type->rank > PL_MAX_RANK || H5Tget_array_dims2(stored, lengths) < 0)
        return false;
    int64_t *shape = pl_arena_allocate(in->context, in->arena, type->rank, sizeof *shape);
    type->shape = shape;
    type->base = import_part(in, H5Tget_super(stored));
    if (!shape || !type->base)
        return false;
    int64_t size = type->base->size;
    for (int axis = 0; axis < type->rank; axis++) {
        shape[axis] = (int64_t)lengths[axis];
        if (!pl_multiply(size, shape[axis], &size))
            return false;
    }
    return size == type->size || pl_type_holds(type->base, PL_UNSUPPORTED);
}

static void import_reference(hid_t stored, pl_type *type) {
    type->kind = H5Tequal(stored, H5T_STD_REF_OBJ) > 0 || H5Tequal(stored, H5T_STD_REF_DSETREG) > 0 ? PL_REFERENCE
                                                                                                    : PL_UNSUPPORTED;
    if (type->kind == PL_UNSUPPORTED)
        type->description = "HDF5 1.12 reference";
}

static bool import_class(importer *in, hid_t stored, pl_type *type) {
    switch (H5Tget_class(stored)) {
    case H5T_NO_CLASS:
        return false;
    case H5T_INTEGER:
        return import_number(in, stored, PL_INTEGER, type);
    case H5T_FLOAT:
        return import_number(in, stored, PL_FLOAT, type);
    case H5T_STRING:
        return import_string(stored, type);
    case H5T_COMPOUND:
        type->kind = PL_COMPOUND;
        return import_members(in, stored, type);
    case H5T_ENUM:
        return import_enum(in, stored, type);
    case H5T_ARRAY:
        return import_array(in, stored, type);
    case H5T_VLEN:
        type->kind = PL_SEQUENCE;
        type->base = import_part(in, H5Tget_super(stored));
        return type->base && type->size == sizeof(pl_sequence);
    case H5T_REFERENCE:
        import_reference(stored, type);
        return true;
    default:
        return import_other(in, stored, type);
    }
}

static const pl_type *import_any(importer *in, hid_t stored) {
    if (in->depth > PL_MAX_NESTING) {
        pl_fail(in->context, PLAIT_ERROR_LIMIT, "its type is nested more than %d deep", PL_MAX_NESTING);
        return NULL;
    }
    pl_type *type = pl_arena_allocate(in->context, in->arena, 1, sizeof *type);
    if (!type)
        return NULL;
    type->size = (int64_t)H5Tget_size(stored);
    if (type->size > 0 && import_class(in, stored, type))
        return type;
    pl_fail(in->context, PLAIT_ERROR_FORMAT, "its type is damaged");
    return NULL;
}

const pl_type *pl_h5_type_import(plait_context *context, pl_arena *arena, hid_t stored) {
    return import_any(&(importer){context, arena, 0}, stored);
}
