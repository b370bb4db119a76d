package plait;

import static plait.PlaitException.given;
import static plait.PlaitException.mistake;

import java.lang.ref.Reference;
import java.net.URLDecoder;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongConsumer;
import java.util.function.ToLongFunction;

/** Puts one call's arguments in C's memory, and gives their addresses, which are valid until the call ends. */
final class Memory {
    private final List<Runnable> releases = new ArrayList<>();
    private final List<Region> regions = new ArrayList<>();

    void release() {
        releases.forEach(Runnable::run);
        Reference.reachabilityFence(regions);
    }

    long allocate(long size) {
        long address = Native.allocate(size);
        if (address == 0)
            throw new PlaitException(PlaitException.Status.MEMORY, "cannot allocate " + size + " bytes");
        return own(address, Native::free);
    }

    long own(long address, LongConsumer destroy) {
        releases.add(() -> destroy.accept(address));
        return address;
    }

    /** Room that a buffer can span. */
    long array(long count, int itemSize) {
        return allocate(bufferSize(Region.product(count, itemSize)));
    }

    /** Room for a pointer or a long that C returns. */
    long result() {
        return allocate(Long.BYTES);
    }

    Region region(Buffer buffer, String name) {
        Region region = new Region(buffer, name);
        regions.add(region);
        return region;
    }

    long longs(long... values) {
        long address = array(values.length, Long.BYTES);
        at(address, (long)values.length * Long.BYTES).asLongBuffer().put(values);
        return address;
    }

    long ints(int[] values) {
        long address = array(values.length, Integer.BYTES);
        at(address, (long)values.length * Integer.BYTES).asIntBuffer().put(values);
        return address;
    }

    /** As UTF-8. JNI's own conversion gives other bytes for NUL and beyond U+FFFF. */
    long text(String text) {
        if (given(text, "a text").codePoints().anyMatch(c -> c == 0 || Character.getType(c) == Character.SURROGATE))
            throw mistake("a text holds a NUL character, or half of a surrogate pair");
        return message(text);
    }

    /** As `text`, but refuses nothing: a message may quote what was refused. */
    long message(String text) {
        return terminated(text.getBytes(StandardCharsets.UTF_8));
    }

    /** As the bytes that Java itself gives the system. Beyond ASCII, only a URI tells those whatever the locale. */
    long path(Path path) {
        if (given(path, "a path").getFileSystem() != FileSystems.getDefault())
            throw mistake(path.toUri() + " is not in the system's own file system");
        if (path.toString().chars().allMatch(c -> c < 128))
            return text(path.toString());
        String escaped = path.toUri().getRawPath().replace("+", "%2B");
        return terminated(
            URLDecoder.decode(escaped, StandardCharsets.ISO_8859_1).getBytes(StandardCharsets.ISO_8859_1));
    }

    /** A pointer for each item, and then NULL. */
    <T> long pointers(List<T> items, ToLongFunction<T> place) {
        long[] addresses = new long[items.size() + 1];
        int filled = 0;
        for (T item : items)
            addresses[filled++] = place.applyAsLong(item);
        return longs(addresses);
    }

    private long terminated(byte[] bytes) {
        long address = allocate(bytes.length + 1L);
        at(address, bytes.length).put(bytes);
        return address;
    }

    static int bufferSize(long size) {
        if (size < 0)
            throw mistake("a buffer cannot hold " + size + " bytes");
        if (size > Integer.MAX_VALUE)
            throw new PlaitException(PlaitException.Status.LIMIT, size + " bytes are more than a Java buffer holds");
        return (int)size;
    }

    static ByteBuffer at(long address, long size) {
        ByteBuffer bytes = size == 0 ? ByteBuffer.allocate(0) : Native.wrap(address, bufferSize(size));
        return bytes.order(ByteOrder.nativeOrder());
    }

    static long longAt(long address) {
        return at(address, Long.BYTES).getLong();
    }

    static long[] longsAt(long address, long count) {
        ByteBuffer bytes = at(address, count * Long.BYTES);
        long[] values = new long[(int)count];
        bytes.asLongBuffer().get(values);
        return values;
    }

    /** Bytes that are not UTF-8 become U+FFFD. */
    static String textAt(long address) {
        return StandardCharsets.UTF_8.decode(at(address, Native.length(address))).toString();
    }

    static String[] textsAt(long address, long count) {
        long[] pointers = longsAt(address, count);
        String[] texts = new String[pointers.length];
        for (int i = 0; i < texts.length; i++)
            texts[i] = textAt(pointers[i]);
        return texts;
    }
}
