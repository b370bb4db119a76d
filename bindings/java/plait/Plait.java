package plait;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** What needs no {@link Context}. */
public final class Plait {
    private Plait() {
    }

    /** A direct buffer of zeros in this machine's byte order, as plait's calls take it. It holds less than 2 GiB. */
    public static ByteBuffer allocate(long bytes) {
        return ByteBuffer.allocateDirect(Memory.bufferSize(bytes)).order(ByteOrder.nativeOrder());
    }

    /** The release of the C library, such as "1.1.0". */
    public static String version() {
        return Memory.textAt(Native.version());
    }
}
