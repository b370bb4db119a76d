package plait;

import static plait.PlaitException.given;
import static plait.PlaitException.mistake;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * A group of ranks, and the start of all work. Methods here and in the other classes are collective unless they say
 * otherwise. Options are named as the fields of C's structs.
 */
public final class Context extends Handle {
    /** What a join has read and written, over all ranks. `format` names the formats that were recognised. */
    public record Summary(long inputs, long groups, long datasets, long inputBytes, long outputBytes, long valueBytes,
                          long warnings, String format) {
    }

    private interface Join {
        int run(long context, long output, long count, long inputs, long options, long summary);
    }

    private int rank, size;

    /** Every rank of the job. Starts MPI, unless this process was started alone. */
    public static Context world() {
        return world(Map.of());
    }

    /** With the options memory, threads, io and hints. */
    public static Context world(Map<String, ?> options) {
        boolean onWorld = new Context(false).alone(call -> Native.needsMpi() && startMpi());
        return new Context(onWorld).create(options);
    }

    /** This process alone, without MPI. */
    public static Context local() {
        return local(Map.of());
    }

    public static Context local(Map<String, ?> options) {
        return new Context(false).create(options);
    }

    private Context(boolean onWorld) {
        super(null, onWorld, Native::contextDestroy);
    }

    private static boolean startMpi() {
        long error = Native.startMpi();
        if (error != 0)
            throw new PlaitException(PlaitException.Status.MPI, Memory.textAt(error));
        return true;
    }

    private Context create(Map<String, ?> options) {
        return ask("create", call -> {
            long settings = new Struct("options", call.memory, options).address, out = call.memory.result();
            call.agreeOn("");
            int status = Native.contextCreate(shared, settings, out);
            adopt(Memory.longAt(out));
            try {
                call.check(status);
            } catch (PlaitException error) {
                close();
                throw error;
            }
            rank = Native.contextRank(address());
            size = Native.contextSize(address());
            return this;
        });
    }

    /** Not collective. */
    public int rank() {
        return rank;
    }

    /** Not collective. */
    public int size() {
        return size;
    }

    /** Not collective. The start and the end of this rank's part, when `count` items are split evenly in rank order. */
    public long[] share(long count) {
        if (count < 0)
            throw mistake("cannot share " + count + " items");
        return new long[] {Native.blockStart(count, size, rank), Native.blockStart(count, size, rank + 1)};
    }

    /** Item i goes to rank destinations[i], or nowhere if that is negative. */
    public Plan plan(int[] destinations) {
        return ask("plan", call -> {
            long ranks = call.memory.ints(given(destinations, "destinations")), out = call.memory.result();
            call.check(Native.planCreate(call.agree(), destinations.length, ranks, out));
            return new Plan(this, Memory.longAt(out));
        });
    }

    /** Batch i is the next counts[i] items, and goes to rank destinations[i]. */
    public Plan plan(int[] destinations, long[] counts) {
        return ask("plan batches", call -> {
            if (given(destinations, "destinations").length != given(counts, "counts").length)
                throw mistake("there are " + destinations.length + " destinations, but " + counts.length + " counts");
            long ranks = call.memory.ints(destinations), sizes = call.memory.longs(counts), out = call.memory.result();
            call.check(Native.planCreateBatches(call.agree(), counts.length, ranks, sizes, out));
            return new Plan(this, Memory.longAt(out));
        });
    }

    /** Starts a file of plain bytes, which appears at the commit. */
    public PlainFile createFile(Path path) {
        return createFile(path, Map.of());
    }

    /** With the options replace, keep_previous and no_sync. */
    public PlainFile createFile(Path path, Map<String, ?> options) {
        return ask("createFile", call -> {
            long name = call.memory.path(path), out = call.memory.result();
            long settings = new Struct("file_options", call.memory, options).address;
            call.check(Native.fileCreate(call.agree(), name, settings, out));
            return new PlainFile(this, Memory.longAt(out));
        });
    }

    public PlainFile openFile(Path path, PlainFile.Mode mode) {
        return openFile(path, mode, Map.of());
    }

    /** With the option no_sync. */
    public PlainFile openFile(Path path, PlainFile.Mode mode, Map<String, ?> options) {
        return ask("openFile", call -> {
            int code = given(mode, "the mode").ordinal();
            long name = call.memory.path(path), out = call.memory.result();
            long settings = new Struct("file_options", call.memory, options).address;
            call.check(Native.fileOpen(call.agree(), name, code, settings, out));
            return new PlainFile(this, Memory.longAt(out));
        });
    }

    /** Opens HDF5 files, whose datasets follow one another along their first axis. */
    public Table openTable(List<Path> paths) {
        return ask("openTable", call -> {
            List<Path> files = new ArrayList<>(given(paths, "the list of paths"));
            long names = call.memory.pointers(files, call.memory::path), out = call.memory.result();
            call.check(Native.tableOpen(call.agree(), files.size(), names, out));
            return new Table(this, Memory.longAt(out));
        });
    }

    /** Starts an HDF5 file, which appears at the commit. */
    public TableWriter createTable(Path path) {
        return createTable(path, Map.of());
    }

    /** With the options replace and no_sync. */
    public TableWriter createTable(Path path, Map<String, ?> options) {
        return ask("createTable", call -> {
            long name = call.memory.path(path), out = call.memory.result();
            long settings = new Struct("writer_options", call.memory, options).address;
            call.check(Native.writerCreate(call.agree(), name, settings, out));
            return new TableWriter(this, Memory.longAt(out));
        });
    }

    /** Joins HDF5 files. A failure leaves the output as it was, or absent. */
    public Summary concat(Path output, List<Path> inputs) {
        return concat(output, inputs, Map.of());
    }

    /** With the options of plait/concat.h, but for its callbacks. */
    public Summary concat(Path output, List<Path> inputs, Map<String, ?> options) {
        return join("concat", Native::concat, output, inputs, options);
    }

    /** Proves that the output is what `concat` makes of the same arguments. A difference has the status DATA. */
    public Summary verify(Path output, List<Path> inputs) {
        return verify(output, inputs, Map.of());
    }

    public Summary verify(Path output, List<Path> inputs, Map<String, ?> options) {
        return join("verify", Native::verify, output, inputs, options);
    }

    private Summary join(String operation, Join join, Path output, List<Path> inputs, Map<String, ?> options) {
        return ask(operation, call -> {
            List<Path> files = new ArrayList<>(given(inputs, "the list of inputs"));
            long name = call.memory.path(output), names = call.memory.pointers(files, call.memory::path);
            long settings = new Struct("concat_options", call.memory, options).address;
            Struct done = new Struct("concat_summary", call.memory);
            call.check(join.run(call.agree(), name, files.size(), names, settings, done.address));
            return new Summary(done.getLong("inputs"), done.getLong("groups"), done.getLong("datasets"),
                               done.getLong("input_bytes"), done.getLong("output_bytes"), done.getLong("value_bytes"),
                               done.getLong("warnings"), Memory.textAt(done.addressOf("format")));
        });
    }
}
