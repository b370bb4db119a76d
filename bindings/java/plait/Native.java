package plait;

import java.net.URISyntaxException;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.CodeSource;
import java.util.ArrayList;
import java.util.List;

/** Loads the native library and declares its functions. Pointers are longs, and nothing here checks anything. */
final class Native {
    /** What the call under way has warned of. It is logged afterwards, since a logger may run any code. */
    static final List<String> warnings = new ArrayList<>();

    static {
        load();
        setUp();
    }

    private Native() {
    }

    private static void load() {
        Path library = besideJar(System.mapLibraryName("plait_java"));
        if (library != null && Files.exists(library))
            System.load(library.toString());
        else
            System.loadLibrary("plait_java");
    }

    /** Null if these classes do not come from a file. */
    private static Path besideJar(String name) {
        CodeSource source = Native.class.getProtectionDomain().getCodeSource();
        if (source == null || source.getLocation() == null || !source.getLocation().getProtocol().equals("file"))
            return null;
        try {
            return Path.of(source.getLocation().toURI()).resolveSibling(name);
        } catch (URISyntaxException | IllegalArgumentException notAPath) {
            return null;
        }
    }

    /** Called from C. */
    private static void warn(long message) {
        warnings.add(Memory.textAt(message));
    }

    // process.c
    private static native void setUp();
    /** Returns what it was before. */
    static native boolean setInCall(boolean inCall);
    static native boolean needsMpi();
    /** Returns 0, or a text that says why the ranks cannot work together. */
    static native long startMpi();
    static native long votingContext();

    // structs.c: "struct field kind offset", or null after the last.
    static native String field(int number);

    // C's memory. What is allocated is zero.
    static native long allocate(long size);
    static native void free(long address);
    static native long addressOf(Buffer buffer);
    static native ByteBuffer wrap(long address, int size);
    static native long length(long text);

    // plait/core.h and plait/binding.h
    static native int contextCreate(boolean onWorld, long options, long out);
    static native long version();
    static native long typeSize(int type);
    static native long blockStart(long count, int parts, int part);
    static native int contextAgree(long context, int status, long message, long match);
    static native long contextError(long context);
    static native int contextRank(long context);
    static native int contextSize(long context);
    static native void contextDestroy(long context);

    // plait/exchange.h
    static native int planCreate(long context, long count, long destinations, long out);
    static native int planCreateBatches(long context, long count, long destinations, long counts, long out);
    static native long planItemCount(long plan);
    static native long planReceivedCount(long plan);
    static native int planSourceCount(long plan);
    static native long planSources(long plan);
    static native long planSourceOffsets(long plan);
    static native int exchange(long plan, long size, long send, long receive);
    static native int exchangeReverse(long plan, long size, long send, long receive);
    static native void planDestroy(long plan);

    // plait/file.h
    static native int fileCreate(long context, long path, long options, long out);
    static native int fileOpen(long context, long path, int mode, long options, long out);
    static native int fileSize(long file, long size);
    static native int fileFlush(long file);
    static native int fileSync(long file);
    static native int fileCommit(long file);
    static native int fileWriteAt(long file, long offset, long size, long bytes);
    static native int fileReadAt(long file, long offset, long size, long bytes);
    static native int fileWriteOrdered(long file, long offset, long size, long bytes, long end);
    static native int fileReadOrdered(long file, long offset, long size, long bytes, long end);
    static native int fileWriteBlock(long file, long offset, long block, long values);
    static native int fileReadBlock(long file, long offset, long block, long values);
    static native void fileDestroy(long file);

    // plait/selection.h and plait/table.h
    static native int selectionCreate(long context, long count, long ranges, long out);
    static native long selectionRowCount(long selection);
    static native void selectionDestroy(long selection);
    static native int tableOpen(long context, long count, long paths, long out);
    static native int tableList(long table, long group, int recursive, long count, long entries);
    static native int tableDescribe(long table, long path, long out);
    static native int tableRead(long table, long selection, long path, int type, long values);
    static native int tableReadAttribute(long table, long path, long name, int type, long count, long values);
    static native void tableDestroy(long table);

    // plait/table_writer.h
    static native int writerCreate(long context, long path, long options, long out);
    static native int writerAddDataset(long writer, long path, int type, long options);
    static native int writerAppend(long writer, long path, int type, long count, long values);
    static native int writerSetAttribute(long writer, long path, long name, int type, int rank, long shape,
                                         long values);
    static native int writerCommit(long writer);
    static native void writerDestroy(long writer);

    // plait/concat.h
    static native int concat(long context, long output, long count, long inputs, long options, long summary);
    static native int verify(long context, long output, long count, long inputs, long options, long summary);
}
