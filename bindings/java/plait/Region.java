package plait;

import static plait.PlaitException.given;
import static plait.PlaitException.mistake;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.Arrays;

/** The bytes from a direct buffer's position to its limit, and the checks that make them safe to hand to C. */
final class Region {
    final long address, size;
    final int elementSize;
    final ByteOrder order;
    private final Buffer slice; // keeps the memory alive, and its bounds still
    private final String name;

    private record Element(int size, ByteOrder order) {
    }

    Region(Buffer buffer, String name) {
        if (!given(buffer, name).isDirect())
            throw mistake(name + " is not direct; Plait.allocate makes one that is");
        Element element = elementOf(buffer);
        this.name = name;
        slice = buffer.slice();
        elementSize = element.size;
        order = element.order;
        address = Native.addressOf(slice);
        size = (long)slice.capacity() * elementSize;
        if (elementSize > 1)
            requireNativeOrder();
    }

    private static Element elementOf(Buffer buffer) {
        if (buffer instanceof DoubleBuffer view)
            return new Element(Double.BYTES, view.order());
        if (buffer instanceof LongBuffer view)
            return new Element(Long.BYTES, view.order());
        if (buffer instanceof FloatBuffer view)
            return new Element(Float.BYTES, view.order());
        if (buffer instanceof IntBuffer view)
            return new Element(Integer.BYTES, view.order());
        if (buffer instanceof ShortBuffer view)
            return new Element(Short.BYTES, view.order());
        if (buffer instanceof CharBuffer view)
            return new Element(Character.BYTES, view.order());
        return new Element(1, ((ByteBuffer)buffer).order());
    }

    private void requireNativeOrder() {
        if (order != ByteOrder.nativeOrder())
            throw mistake(name + " has the byte order " + order + ", but this machine's is " + ByteOrder.nativeOrder());
    }

    static long product(long... lengths) {
        try {
            return Arrays.stream(lengths).reduce(1, Math::multiplyExact);
        } catch (ArithmeticException overflow) {
            throw mistake("the product of " + Arrays.toString(lengths) + " overflows a size");
        }
    }

    Region writable() {
        if (slice.isReadOnly())
            throw mistake(name + " is read-only");
        return this;
    }

    /** Requires room for `count` items of `itemSize` bytes. */
    Region holding(long count, long itemSize) {
        if (count < 0 || itemSize < 0)
            throw mistake("a count or a size is negative");
        if (itemSize > 0 && count > size / itemSize)
            throw mistake(name + " has " + size + " bytes from its position to its limit, too few for " + count +
                          " items of " + itemSize + " bytes");
        return this;
    }

    /** Requires that C can take the bytes as values of `type`. */
    Region of(Type type) {
        if (given(type, "the type").view == null)
            throw mistake("strings do not lie in buffers: use readStrings or appendStrings");
        if (elementSize > 1 && !type.view.isInstance(slice))
            throw mistake(name + " must be a " + type.view.getSimpleName() + " or plain bytes to hold " + type);
        long alignment = Math.min(type.size(), Long.BYTES);
        if (alignment > 1)
            requireNativeOrder();
        if (alignment > 1 && size > 0 && address % alignment != 0)
            throw mistake(name + " must start at a multiple of " + alignment + " bytes to hold " + type);
        return this;
    }
}
