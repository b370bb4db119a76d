/* C's memory and plait's calls, passed through as they are. Java has checked every argument. */
#include "native.h"

#include <stdlib.h>
#include <string.h>

jlong NATIVE(allocate, jlong size) {
    return (jlong)calloc(size ? size : 1, 1);
}

void NATIVE(free, jlong address) {
    free(AT(address));
}

jlong NATIVE(addressOf, jobject buffer) {
    return (jlong)(*env)->GetDirectBufferAddress(env, buffer);
}

jobject NATIVE(wrap, jlong address, jint size) {
    return (*env)->NewDirectByteBuffer(env, AT(address), size);
}

jlong NATIVE(length, jlong text) {
    return (jlong)strlen(AT(text));
}

jint NATIVE(contextCreate, jboolean on_world, jlong options, jlong out) {
    set_callbacks(AT(options));
    return on_world ? plait_context_create_f(plait_mpi_world(), AT(options), AT(out))
                    : plait_context_create_local(AT(options), AT(out));
}

jlong NATIVE(version) {
    return (jlong)plait_version();
}

jlong NATIVE(typeSize, jint type) {
    return (jlong)plait_type_size(type);
}

jlong NATIVE(blockStart, jlong count, jint parts, jint part) {
    return plait_block_start(count, parts, part);
}

jint NATIVE(contextAgree, jlong context, jint status, jlong message, jlong match) {
    return plait_context_agree(AT(context), status, AT(message), AT(match));
}

jlong NATIVE(contextError, jlong context) {
    return (jlong)plait_context_error(AT(context));
}

jint NATIVE(contextRank, jlong context) {
    return plait_context_rank(AT(context));
}

jint NATIVE(contextSize, jlong context) {
    return plait_context_size(AT(context));
}

void NATIVE(contextDestroy, jlong context) {
    plait_context_destroy(AT(context));
}

jint NATIVE(planCreate, jlong context, jlong count, jlong destinations, jlong out) {
    return plait_plan_create(AT(context), count, AT(destinations), AT(out));
}

jint NATIVE(planCreateBatches, jlong context, jlong count, jlong destinations, jlong counts, jlong out) {
    return plait_plan_create_batches(AT(context), count, AT(destinations), AT(counts), AT(out));
}

jlong NATIVE(planItemCount, jlong plan) {
    return plait_plan_item_count(AT(plan));
}

jlong NATIVE(planReceivedCount, jlong plan) {
    return plait_plan_received_count(AT(plan));
}

jint NATIVE(planSourceCount, jlong plan) {
    return plait_plan_source_count(AT(plan));
}

jlong NATIVE(planSources, jlong plan) {
    return (jlong)plait_plan_sources(AT(plan));
}

jlong NATIVE(planSourceOffsets, jlong plan) {
    return (jlong)plait_plan_source_offsets(AT(plan));
}

jint NATIVE(exchange, jlong plan, jlong size, jlong send, jlong receive) {
    return plait_exchange(AT(plan), size, AT(send), AT(receive));
}

jint NATIVE(exchangeReverse, jlong plan, jlong size, jlong send, jlong receive) {
    return plait_exchange_reverse(AT(plan), size, AT(send), AT(receive));
}

void NATIVE(planDestroy, jlong plan) {
    plait_plan_destroy(AT(plan));
}

jint NATIVE(fileCreate, jlong context, jlong path, jlong options, jlong out) {
    return plait_file_create(AT(context), AT(path), AT(options), AT(out));
}

jint NATIVE(fileOpen, jlong context, jlong path, jint mode, jlong options, jlong out) {
    return plait_file_open(AT(context), AT(path), mode, AT(options), AT(out));
}

jint NATIVE(fileSize, jlong file, jlong size) {
    return plait_file_size(AT(file), AT(size));
}

jint NATIVE(fileFlush, jlong file) {
    return plait_file_flush(AT(file));
}

jint NATIVE(fileSync, jlong file) {
    return plait_file_sync(AT(file));
}

jint NATIVE(fileCommit, jlong file) {
    return plait_file_commit(AT(file));
}

jint NATIVE(fileWriteAt, jlong file, jlong offset, jlong size, jlong bytes) {
    return plait_file_write_at(AT(file), offset, size, AT(bytes));
}

jint NATIVE(fileReadAt, jlong file, jlong offset, jlong size, jlong bytes) {
    return plait_file_read_at(AT(file), offset, size, AT(bytes));
}

jint NATIVE(fileWriteOrdered, jlong file, jlong offset, jlong size, jlong bytes, jlong end) {
    return plait_file_write_ordered(AT(file), offset, size, AT(bytes), AT(end));
}

jint NATIVE(fileReadOrdered, jlong file, jlong offset, jlong size, jlong bytes, jlong end) {
    return plait_file_read_ordered(AT(file), offset, size, AT(bytes), AT(end));
}

jint NATIVE(fileWriteBlock, jlong file, jlong offset, jlong block, jlong values) {
    return plait_file_write_block(AT(file), offset, AT(block), AT(values));
}

jint NATIVE(fileReadBlock, jlong file, jlong offset, jlong block, jlong values) {
    return plait_file_read_block(AT(file), offset, AT(block), AT(values));
}

void NATIVE(fileDestroy, jlong file) {
    plait_file_destroy(AT(file));
}

jint NATIVE(selectionCreate, jlong context, jlong count, jlong ranges, jlong out) {
    return plait_selection_create(AT(context), count, AT(ranges), AT(out));
}

jlong NATIVE(selectionRowCount, jlong selection) {
    return plait_selection_row_count(AT(selection));
}

void NATIVE(selectionDestroy, jlong selection) {
    plait_selection_destroy(AT(selection));
}

jint NATIVE(tableOpen, jlong context, jlong count, jlong paths, jlong out) {
    return plait_table_open(AT(context), count, AT(paths), AT(out));
}

jint NATIVE(tableList, jlong table, jlong group, jint recursive, jlong count, jlong entries) {
    return plait_table_list(AT(table), AT(group), recursive, AT(count), AT(entries));
}

jint NATIVE(tableDescribe, jlong table, jlong path, jlong out) {
    return plait_table_describe(AT(table), AT(path), AT(out));
}

jint NATIVE(tableRead, jlong table, jlong selection, jlong path, jint type, jlong values) {
    return plait_table_read(AT(table), AT(selection), AT(path), type, AT(values));
}

jint NATIVE(tableReadAttribute, jlong table, jlong path, jlong name, jint type, jlong count, jlong values) {
    return plait_table_read_attribute(AT(table), AT(path), AT(name), type, AT(count), AT(values));
}

void NATIVE(tableDestroy, jlong table) {
    plait_table_destroy(AT(table));
}

jint NATIVE(writerCreate, jlong context, jlong path, jlong options, jlong out) {
    return plait_writer_create(AT(context), AT(path), AT(options), AT(out));
}

jint NATIVE(writerAddDataset, jlong writer, jlong path, jint type, jlong options) {
    return plait_writer_add_dataset(AT(writer), AT(path), type, AT(options));
}

jint NATIVE(writerAppend, jlong writer, jlong path, jint type, jlong count, jlong values) {
    return plait_writer_append(AT(writer), AT(path), type, count, AT(values));
}

jint NATIVE(writerSetAttribute, jlong writer, jlong path, jlong name, jint type, jint rank, jlong shape, jlong values) {
    return plait_writer_set_attribute(AT(writer), AT(path), AT(name), type, rank, AT(shape), AT(values));
}

jint NATIVE(writerCommit, jlong writer) {
    return plait_writer_commit(AT(writer));
}

void NATIVE(writerDestroy, jlong writer) {
    plait_writer_destroy(AT(writer));
}

jint NATIVE(concat, jlong context, jlong output, jlong count, jlong inputs, jlong options, jlong summary) {
    return plait_concat(AT(context), AT(output), count, AT(inputs), AT(options), AT(summary));
}

jint NATIVE(verify, jlong context, jlong output, jlong count, jlong inputs, jlong options, jlong summary) {
    return plait_verify(AT(context), AT(output), count, AT(inputs), AT(options), AT(summary));
}
