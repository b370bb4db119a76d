/* Fields as redev stores them: one array X, ordered by receiver and then by sender, and with the first send X_offsets,
 * where each receiver's part starts, and X_srcRanks, where each sender's items start in each part. */
#include "couple/adios2/link.h"

#include "core/collective.h"
#include "core/sizes.h"
#include "exchange/plan.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum {
    VARIABLE_NAME_SIZE = PL_LONGEST_NAME + sizeof PL_SOURCES_SUFFIX
};

static const adios2_type stored_types[] = {
    [PLAIT_TYPE_INT8] = adios2_type_int8_t,
    [PLAIT_TYPE_INT16] = adios2_type_int16_t,
    [PLAIT_TYPE_INT32] = adios2_type_int32_t,
    [PLAIT_TYPE_INT64] = adios2_type_int64_t,
    [PLAIT_TYPE_UINT8] = adios2_type_uint8_t,
    [PLAIT_TYPE_UINT16] = adios2_type_uint16_t,
    [PLAIT_TYPE_UINT32] = adios2_type_uint32_t,
    [PLAIT_TYPE_UINT64] = adios2_type_uint64_t,
    [PLAIT_TYPE_FLOAT32] = adios2_type_float,
    [PLAIT_TYPE_FLOAT64] = adios2_type_double,
    [PLAIT_TYPE_LONG_DOUBLE] = adios2_type_long_double,
    [PLAIT_TYPE_COMPLEX128] = adios2_type_double_complex,
};

static const char *suffixed(char room[VARIABLE_NAME_SIZE], const char *name, const char *suffix) {
    (void)snprintf(room, VARIABLE_NAME_SIZE, "%s%s", name, suffix);
    return room;
}

static bool has_suffix(const char *name, const char *suffix) {
    return strlen(name) >= strlen(suffix) && !strcmp(name + strlen(name) - strlen(suffix), suffix);
}

static pl_adios2_array *find_array(const pl_stream *stream, const char *name) {
    PL_EACH(array, stream->arrays)
        if (!strcmp(array->name, name))
            return array;
    return NULL;
}

/* Takes over the reference to `layout`. */
static pl_adios2_array *add_array(plait_channel *channel, pl_stream *stream, const char *name, plait_layout *layout) {
    pl_adios2_array array = {.layout = layout};
    (void)snprintf(array.name, sizeof array.name, "%s", name);
    if (layout && PL_PUSH(channel->context, &stream->arrays, array))
        return &stream->arrays.items[stream->arrays.count - 1];
    plait_layout_destroy(layout);
    return NULL;
}

/* Copies between a layout's own order and that of its peers. `cursors` has room for each of the peer's ranks. */
static void regroup(const plait_layout *layout, size_t size, char *own, char *grouped, int64_t *cursors, bool to_own) {
    int64_t at = 0;
    PL_EACH(peer, layout->peers) {
        cursors[peer->rank] = at;
        at += peer->count;
    }
    for (int64_t i = 0; i < layout->batch_count; i++) {
        int64_t count = layout->counts ? layout->counts[i] : 1;
        size_t bytes = (size_t)count * size;
        if (layout->destinations[i] >= 0 && count) {
            int64_t *cursor = &cursors[layout->destinations[i]];
            char *place = grouped + (size_t)*cursor * size;
            memcpy(to_own ? own : place, to_own ? place : own, bytes);
            *cursor += count;
        }
        own += bytes;
    }
}

static int64_t shared_items(const plait_layout *layout) {
    int64_t count = 0;
    PL_EACH(peer, layout->peers)
        count += peer->count;
    return count;
}

/* Writes or reads a range of a global array. */
static void transfer(plait_channel *channel, const pl_stream *stream, adios2_variable *variable, int64_t start,
                     int64_t count, void *values, adios2_mode mode) {
    bool reading = stream == pl_stream_in(channel);
    if (!pl_ok(channel->context) || (reading && !count))
        return;
    adios2_error code = adios2_set_selection(variable, 1, &(size_t){(size_t)start}, &(size_t){(size_t)count});
    if (code == adios2_error_none)
        code = reading ? adios2_get(stream->engine, variable, values, mode)
                       : adios2_put(stream->engine, variable, values, mode);
    pl_adios2_check(channel, code, stream, reading ? "read" : "write to");
}

/* ---- sending ---- */

static bool is_offsets_of(const char *name, const char *field) {
    return !strncmp(name, field, strlen(field)) && !strcmp(name + strlen(field), PL_OFFSETS_SUFFIX);
}

static void check_apart(plait_channel *channel, const char *name, const char *other) {
    if (is_offsets_of(name, other) || is_offsets_of(other, name))
        pl_fail(channel->context, PLAIT_ERROR_UNSUPPORTED, "in redev's protocol, field '%s' would clash with '%s'",
                name, other);
}

void pl_fields_admit(plait_channel *channel, const pl_field *field) {
    const pl_stream *out = pl_stream_out(channel);
    const pl_adios2_array *array = find_array(out, field->name);
    if (field->type > PLAIT_TYPE_COMPLEX128)
        pl_fail(channel->context, PLAIT_ERROR_UNSUPPORTED,
                "field '%s': only the MPI transport carries bool, float16 and complex64", field->name);
    if (array && (array->type != field->type || !pl_layout_same_peers(array->layout, field->layout)))
        pl_fail(channel->context, PLAIT_ERROR_UNSUPPORTED,
                "field '%s' cannot change its %s in redev's protocol: use a new name, or the MPI transport",
                field->name, array->type != field->type ? "type" : "layout");
    for (int64_t i = 0; !array && i < out->arrays.count; i++)
        check_apart(channel, field->name, out->arrays.items[i].name);
    for (int64_t i = 0; !array && i < channel->fields.count; i++)
        check_apart(channel, field->name, channel->fields.items[i].name);
    if (has_suffix(field->name, PL_SOURCES_SUFFIX) ||
        !fnmatch("@(redev|plait|rcb partition|class partition) *", field->name, FNM_EXTMATCH))
        pl_fail(channel->context, PLAIT_ERROR_UNSUPPORTED, "redev's protocol reserves names like '%s'", field->name);
}

static adios2_variable *define_array(const pl_stream *out, const char *name, adios2_type type, int64_t length) {
    size_t shape = (size_t)length, zero = 0;
    return adios2_define_variable(out->io, name, type, 1, &shape, &zero, &zero, adios2_constant_dims_false);
}

/* `before` has, for each receiver, what the lower ranks send it, and `offsets` what all ranks do. */
static void write_layout(plait_channel *channel, pl_adios2_array *array, int64_t *before, int64_t *offsets) {
    const plait_context *context = channel->context;
    const pl_stream *out = pl_stream_out(channel);
    int64_t receivers = channel->peer_ranks;
    for (int64_t rank = 0; rank <= receivers; rank++) {
        int64_t count = offsets[rank];
        offsets[rank] = array->total;
        if (!pl_add(array->total, count, &array->total) || count < 0)
            pl_fail(channel->context, PLAIT_ERROR_LIMIT, "field '%s' has too many items", array->name);
    }
    for (int64_t i = 0; i < array->layout->peers.count; i++)
        array->starts[i] = offsets[array->layout->peers.items[i].rank] + before[array->layout->peers.items[i].rank];
    char name[VARIABLE_NAME_SIZE];
    define_array(out, array->name, stored_types[array->type], array->total);
    adios2_variable *variable = define_array(out, suffixed(name, array->name, PL_SOURCES_SUFFIX), adios2_type_int64_t,
                                             context->size * receivers);
    transfer(channel, out, variable, context->rank * receivers, receivers, before, adios2_mode_sync);
    if (context->rank == 0) {
        variable =
            define_array(out, suffixed(name, array->name, PL_OFFSETS_SUFFIX), adios2_type_int64_t, receivers + 1);
        transfer(channel, out, variable, 0, receivers + 1, offsets, adios2_mode_sync);
    }
}

static void introduce(plait_channel *channel, const pl_field *field) {
    plait_context *context = channel->context;
    const plait_layout *layout = field->layout;
    pl_adios2_array *array = add_array(channel, pl_stream_out(channel), field->name, pl_layout_keep(field->layout));
    int64_t *before = pl_allocate_zeroed(context, channel->peer_ranks, sizeof *before);
    int64_t *offsets = pl_allocate_zeroed(context, channel->peer_ranks + 1, sizeof *offsets);
    if (array) {
        array->type = field->type;
        array->starts = pl_allocate(context, layout->peers.count, sizeof *array->starts);
    }
    if (!pl_agree(context) && array) {
        PL_EACH(peer, layout->peers)
            before[peer->rank] = peer->count;
        if (!pl_prefix_sum_total(context, before, offsets, channel->peer_ranks))
            write_layout(channel, array, before, offsets);
    }
    free(before);
    free(offsets);
    pl_agree(context);
}

static void write_field(plait_channel *channel, const pl_field *field) {
    const pl_stream *out = pl_stream_out(channel);
    const pl_adios2_array *array = find_array(out, field->name);
    const plait_layout *layout = field->layout;
    adios2_variable *variable = adios2_inquire_variable(out->io, field->name);
    size_t size = plait_type_size(field->type);
    char *packed = layout->grouped ? NULL : pl_allocate(channel->context, shared_items(layout), size);
    int64_t *cursors = packed ? pl_allocate(channel->context, channel->peer_ranks, sizeof *cursors) : NULL;
    if (cursors)
        regroup(layout, size, field->values, packed, cursors, false);
    char *values = packed ? packed : field->values;
    for (int64_t i = 0; i < layout->peers.count; i++) {
        transfer(channel, out, variable, array->starts[i], layout->peers.items[i].count, values,
                 packed ? adios2_mode_sync : adios2_mode_deferred);
        values += (size_t)layout->peers.items[i].count * size;
    }
    /* Without a block the array would be missing from the step. */
    if (!array->total && channel->context->rank == 0)
        transfer(channel, out, variable, 0, 0, &(max_align_t){0}, adios2_mode_sync);
    free(packed);
    free(cursors);
}

void pl_fields_write(plait_channel *channel) {
    const pl_stream *out = pl_stream_out(channel);
    pl_agree(channel->context);
    for (int64_t i = 0; i < channel->fields.count && pl_ok(channel->context); i++)
        if (!find_array(out, channel->fields.items[i].name))
            introduce(channel, &channel->fields.items[i]);
    for (int64_t i = 0; i < channel->fields.count && pl_ok(channel->context); i++)
        write_field(channel, &channel->fields.items[i]);
}

/* ---- receiving ---- */

/* Fails unless the step has a global array of this type and length. */
static adios2_variable *expect_array(plait_channel *channel, const char *name, adios2_type type, int64_t length) {
    const pl_stream *in = pl_stream_in(channel);
    adios2_variable *variable = adios2_inquire_variable(in->io, name);
    adios2_type found = adios2_type_unknown;
    adios2_shapeid kind = adios2_shapeid_unknown;
    size_t dimensions = 0, shape = 0;
    bool known = variable && !adios2_variable_type(&found, variable) && !adios2_variable_shapeid(&kind, variable) &&
                 !adios2_variable_ndims(&dimensions, variable);
    bool fits = known && found == type && kind == adios2_shapeid_global_array && dimensions == 1;
    if (fits && !adios2_variable_shape(&shape, variable) && shape == (size_t)length)
        return variable;
    pl_fail(channel->context, PLAIT_ERROR_FORMAT, "in %s, '%s' is missing or does not fit its layout", in->path, name);
    return NULL;
}

/* Collective. Gives `starts` this rank's column of X_srcRanks. Each rank reads some rows and they are transposed, so
 * that none reads or holds the whole matrix. */
static void read_sender_starts(plait_channel *channel, const char *field, int64_t *starts) {
    plait_context *context = channel->context;
    const pl_stream *in = pl_stream_in(channel);
    int64_t first = plait_block_start(channel->peer_ranks, context->size, context->rank) * context->size;
    int64_t count = plait_block_start(channel->peer_ranks, context->size, context->rank + 1) * context->size - first;
    int64_t *rows = pl_allocate(context, count, sizeof *rows);
    int *destinations = pl_allocate(context, count, sizeof *destinations);
    char name[VARIABLE_NAME_SIZE];
    adios2_variable *variable = expect_array(channel, suffixed(name, field, PL_SOURCES_SUFFIX), adios2_type_int64_t,
                                             (int64_t)channel->peer_ranks * context->size);
    transfer(channel, in, variable, first, count, rows, adios2_mode_sync);
    for (int64_t i = 0; destinations && i < count; i++)
        destinations[i] = (int)(i % context->size);
    plait_plan *plan = NULL;
    if (!pl_plan_create(context, pl_ok(context) ? count : 0, destinations, &plan))
        pl_exchange(plan, sizeof *rows, rows, starts);
    plait_plan_destroy(plan);
    free(rows);
    free(destinations);
}

static void learn(plait_channel *channel, const char *field) {
    plait_context *context = channel->context;
    pl_stream *in = pl_stream_in(channel);
    int64_t senders = channel->peer_ranks, part[2] = {0}, total = 0;
    char name[VARIABLE_NAME_SIZE];
    adios2_variable *offsets =
        expect_array(channel, suffixed(name, field, PL_OFFSETS_SUFFIX), adios2_type_int64_t, context->size + 1);
    transfer(channel, in, offsets, context->rank, 2, part, adios2_mode_sync);
    transfer(channel, in, offsets, context->size, 1, &total, adios2_mode_sync);
    int64_t *starts = pl_allocate_zeroed(context, senders + 1, sizeof *starts);
    pl_adios2_array *array = add_array(channel, in, field, pl_layout_new(channel, false, in->arrays.count));
    read_sender_starts(channel, field, starts);
    if (pl_ok(context) && array) {
        bool sound = !starts[0] && 0 <= part[0] && part[0] <= part[1] && part[1] <= total;
        starts[senders] = sound ? part[1] - part[0] : 0;
        for (int64_t rank = 0; rank < senders; rank++)
            sound = sound && starts[rank] <= starts[rank + 1];
        for (int64_t rank = 0; sound && rank < senders; rank++)
            pl_layout_add_peer(array->layout, rank, starts[rank + 1] - starts[rank]);
        if (!sound)
            pl_fail(context, PLAIT_ERROR_FORMAT, "in %s, the layout of '%s' is out of order", in->path, field);
        array->start = part[0];
        array->total = total;
    }
    free(starts);
    pl_agree(context);
}

/* ADIOS2 lists the variables by name, so all ranks meet the new fields in one order. */
static void learn_new_fields(plait_channel *channel) {
    const pl_stream *in = pl_stream_in(channel);
    adios2_variable **variables = NULL;
    size_t count = 0;
    pl_adios2_check(channel, adios2_inquire_all_variables(&variables, &count, in->io), in, "read");
    pl_agree(channel->context);
    for (size_t i = 0; i < count && pl_ok(channel->context); i++) {
        char name[VARIABLE_NAME_SIZE] = "";
        size_t length = 0;
        if (!variables[i] || adios2_variable_name(NULL, &length, variables[i]))
            continue;
        if (length >= sizeof name)
            pl_fail(channel->context, PLAIT_ERROR_LIMIT, "in %s, a field's name is too long", in->path);
        else if (!adios2_variable_name(name, &length, variables[i]) && has_suffix(name, PL_SOURCES_SUFFIX)) {
            name[length - strlen(PL_SOURCES_SUFFIX)] = '\0';
            if (!find_array(in, name))
                learn(channel, name);
        }
    }
    free(variables);
}

static plait_type type_of(plait_channel *channel, const pl_adios2_array *array, const adios2_variable *variable) {
    adios2_type stored = adios2_type_unknown;
    adios2_variable_type(&stored, variable);
    for (plait_type type = PLAIT_TYPE_INT8; type <= PLAIT_TYPE_COMPLEX128; type++)
        if (stored_types[type] == stored && (!array->total || expect_array(channel, array->name, stored, array->total)))
            return type;
    pl_fail(channel->context, PLAIT_ERROR_UNSUPPORTED, "field '%s' has a type that plait lacks", array->name);
    return PLAIT_TYPE_STORED;
}

void pl_fields_list(plait_channel *channel) {
    const pl_stream *in = pl_stream_in(channel);
    learn_new_fields(channel);
    for (int64_t i = 0; i < in->arrays.count && pl_ok(channel->context); i++) {
        const pl_adios2_array *array = &in->arrays.items[i];
        const adios2_variable *variable = adios2_inquire_variable(in->io, array->name);
        pl_field field = {.arrival = array->layout, .type = variable ? type_of(channel, array, variable) : 0};
        memcpy(field.name, array->name, sizeof field.name);
        /* redev writes nothing for a field without items, so such a field may be in any step. */
        if (variable || (!array->total && channel->options.redev))
            pl_phase_add(channel, &field);
    }
}

static void read_field(plait_channel *channel, const pl_field *field) {
    const pl_stream *in = pl_stream_in(channel);
    const pl_adios2_array *array = find_array(in, field->name);
    adios2_variable *variable = adios2_inquire_variable(in->io, field->name);
    int64_t count = array->layout->count;
    if (field->layout->grouped) {
        transfer(channel, in, variable, array->start, count, field->values, adios2_mode_deferred);
        return;
    }
    size_t size = plait_type_size(field->type);
    char *packed = pl_allocate(channel->context, count, size);
    int64_t *cursors = pl_allocate(channel->context, channel->peer_ranks, sizeof *cursors);
    transfer(channel, in, variable, array->start, count, packed, adios2_mode_sync);
    if (pl_ok(channel->context))
        regroup(field->layout, size, field->values, packed, cursors, true);
    free(packed);
    free(cursors);
}

void pl_fields_read(plait_channel *channel) {
    PL_EACH(field, channel->fields)
        if (field->type)
            read_field(channel, field);
}
