package plait;

import static plait.PlaitException.given;
import static plait.PlaitException.mistake;

import java.nio.Buffer;

/**
 * A file of plain bytes that all ranks read and write together. Offsets are in bytes. Each transfer moves all that lies
 * between its buffer's position and limit.
 */
public final class PlainFile extends Handle {
    public enum Mode {
        READ,
        /** Old bytes are read-only, and new ones stay only if committed. */
        APPEND,
        /** Any byte may be written, and nothing is undone. */
        IN_PLACE
    }

    PlainFile(Context context, long file) {
        super(context, context.shared, Native::fileDestroy);
        adopt(file);
    }

    /** Counting all ranks' writes. */
    public long size() {
        return ask("size", call -> {
            long size = call.memory.result();
            call.check(Native.fileSize(call.agree(), size));
            return Memory.longAt(size);
        });
    }

    /** Lets every rank see every rank's writes. */
    public void flush() {
        together("flush", call -> call.check(Native.fileFlush(call.agree())));
    }

    /** As `flush`, and puts the writes on storage, without committing them. */
    public void sync() {
        together("sync", call -> call.check(Native.fileSync(call.agree())));
    }

    /** Puts what was written on storage and in place, and closes the file. */
    public void commit() {
        commitBy(Native::fileCommit);
    }

    /** Not collective. Ranks must keep to different bytes. */
    public void writeAt(long offset, Buffer bytes) {
        alone(call -> {
            Region region = call.memory.region(bytes, "the buffer");
            call.check(Native.fileWriteAt(address(), offset, region.size, region.address));
            return null;
        });
    }

    /** Not collective. */
    public void readAt(long offset, Buffer bytes) {
        alone(call -> {
            Region region = call.memory.region(bytes, "the buffer").writable();
            call.check(Native.fileReadAt(address(), offset, region.size, region.address));
            return null;
        });
    }

    /** Writes the ranks' bytes end to end, in rank order, and returns the offset after the last. */
    public long writeOrdered(long offset, Buffer bytes) {
        return ask("writeOrdered", call -> {
            Region region = call.memory.region(bytes, "the buffer");
            long end = call.memory.result();
            call.check(Native.fileWriteOrdered(call.agree(), offset, region.size, region.address, end));
            return Memory.longAt(end);
        });
    }

    public long readOrdered(long offset, Buffer bytes) {
        return ask("readOrdered", call -> {
            Region region = call.memory.region(bytes, "the buffer").writable();
            long end = call.memory.result();
            call.check(Native.fileReadOrdered(call.agree(), offset, region.size, region.address, end));
            return Memory.longAt(end);
        });
    }

    /**
     * Writes this rank's block of an array of `shape`, which lies at `offset` with its last axis fastest. The blocks
     * cover it exactly once. An element is one of the buffer's, such as a double.
     */
    public void writeBlock(long offset, long[] shape, long[] start, long[] count, Buffer values) {
        together("writeBlock", call -> {
            Region region = call.memory.region(values, "the buffer");
            long block = block(call.memory, shape, start, count, region);
            call.check(Native.fileWriteBlock(call.agree(), offset, block, region.address));
        });
    }

    /** The blocks may lie anywhere in the array. */
    public void readBlock(long offset, long[] shape, long[] start, long[] count, Buffer values) {
        together("readBlock", call -> {
            Region region = call.memory.region(values, "the buffer").writable();
            long block = block(call.memory, shape, start, count, region);
            call.check(Native.fileReadBlock(call.agree(), offset, block, region.address));
        });
    }

    private static long block(Memory memory, long[] shape, long[] start, long[] count, Region values) {
        long[] lengths = given(count, "count").clone();
        if (given(shape, "shape").length != lengths.length || given(start, "start").length != lengths.length)
            throw mistake("shape, start and count differ in length");
        long elements = Region.product(lengths);
        if (values.holding(elements, values.elementSize).size > elements * values.elementSize)
            throw mistake("the buffer holds more than the block's " + elements + " elements of " + values.elementSize +
                          " bytes; set its limit, or pass a view of the elements' type");
        Struct block = new Struct("file_block", memory);
        block.setLong("axes", lengths.length);
        block.setLong("element_size", values.elementSize);
        block.setLong("shape", memory.longs(shape));
        block.setLong("start", memory.longs(start));
        block.setLong("count", memory.longs(lengths));
        return block.address;
    }
}
