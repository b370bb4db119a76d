package plait;

import static plait.PlaitException.mistake;

import java.nio.Buffer;

/** Who sends which items to whom. Items arrive ordered by source rank, and within a source in the sender's order. */
public final class Plan extends Handle {
    private interface Exchange {
        int run(long plan, long itemSize, long send, long receive);
    }

    private final long itemCount, receivedCount;
    private final int[] sources;
    private final long[] sourceOffsets;

    Plan(Context context, long plan) {
        super(context, context.shared, Native::planDestroy);
        adopt(plan);
        itemCount = Native.planItemCount(plan);
        receivedCount = Native.planReceivedCount(plan);
        sources = new int[Native.planSourceCount(plan)];
        Memory.at(Native.planSources(plan), (long)sources.length * Integer.BYTES).asIntBuffer().get(sources);
        sourceOffsets = Memory.longsAt(Native.planSourceOffsets(plan), sources.length + 1L);
    }

    /** Not collective. How many items this rank gave the plan, dropped ones included. */
    public long itemCount() {
        return itemCount;
    }

    /** Not collective. */
    public long receivedCount() {
        return receivedCount;
    }

    /** Not collective. The ranks that send this one at least one item, ascending. */
    public int[] sources() {
        return sources.clone();
    }

    /** Not collective. Source i's items are those from offsets[i] up to offsets[i + 1]. */
    public long[] sourceOffsets() {
        return sourceOffsets.clone();
    }

    /** Sends items of `itemSize` bytes. */
    public void exchange(long itemSize, Buffer send, Buffer receive) {
        move("exchange", Native::exchange, itemSize, send, itemCount, receive, receivedCount);
    }

    /** Sends a reply to each received item, which lands at that item's position. Dropped positions are left alone. */
    public void reverse(long itemSize, Buffer send, Buffer receive) {
        move("reverse", Native::exchangeReverse, itemSize, send, receivedCount, receive, itemCount);
    }

    /** C does not agree on an exchange's mistakes, so all are caught here. */
    private void move(String name, Exchange exchange, long size, Buffer send, long sent, Buffer receive,
                      long received) {
        together(name, call -> {
            Region from = call.memory.region(send, "the send buffer").holding(sent, size);
            Region to = call.memory.region(receive, "the receive buffer").writable().holding(received, size);
            if (size % from.elementSize != 0 || size % to.elementSize != 0)
                throw mistake("an item's size is in bytes, and " + size + " are not whole elements of the buffers");
            if (from.order != to.order)
                throw mistake("the two buffers differ in byte order");
            if (Math.max(from.address, to.address) < Math.min(from.address + sent * size, to.address + received * size))
                throw mistake("the two buffers overlap");
            call.check(exchange.run(call.agree(Long.toString(size)), size, from.address, to.address));
        });
    }
}
