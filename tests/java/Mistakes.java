import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import plait.Context;
import plait.PlainFile;
import plait.Plait;
import plait.PlaitException.Status;
import plait.Plan;
import plait.Table;
import plait.TableWriter;
import plait.Type;

/** The last rank makes each mistake, and every rank must get the exception. */
final class Mistakes {
    private static final List<Path> INPUT = List.of(Path.of("a.h5"));
    private static final long[] ONE_ROW = {0, 1}, TWO = {2}, ZERO = {0};

    private final Context context;
    private final boolean errs;
    private final LongBuffer pair = Checks.bufferOf(1, 2);

    Mistakes(Context context) {
        this.context = context;
        errs = context.rank() == context.size() - 1;
    }

    void makeAll() {
        try (Table table = context.openTable(INPUT); Plan plan = context.plan(new int[] {context.rank()});
             TableWriter writer = context.createTable(Path.of("none.h5"));
             PlainFile file = context.createFile(Path.of("none.bin"))) {
            writer.addDataset("x", Type.INT64, 2);
            file.writeOrdered(0, pair);
            file.flush();
            inBuffers(values -> writer.append("x", Type.INT64, 1, values), false);
            inBuffers(values -> plan.exchange(16, values, Checks.bufferOf(0, 0)), false);
            inBuffers(values -> plan.reverse(16, Checks.bufferOf(0, 0), values), true);
            inBuffers(values -> table.read("g/x", Type.INT64, ONE_ROW, values), true);
            inBuffers(values -> file.readBlock(0, TWO, ZERO, TWO, values), true);
            inTables(table, writer);
            inExchanges(plan);
        }
        Checks.fails(Status.LIMIT, "Java buffer", () -> Plait.allocate(1L << 32));
        Checks.fails(Status.ARGUMENT, "cannot hold", () -> Plait.allocate(-(1L << 32)));
        inOptions();
        inClosing();
        fromManyThreads();
    }

    private <T> void refuses(String naming, T wrong, T right, Consumer<T> call) {
        Checks.fails(Status.ARGUMENT, naming, () -> call.accept(errs ? wrong : right));
    }

    private void inBuffers(Consumer<Buffer> call, boolean isFilled) {
        refuses("is null", null, pair, call);
        refuses("not direct", LongBuffer.allocate(2), pair, call);
        refuses("too few", pair.duplicate().limit(1), pair, call);
        refuses("too few", pair.duplicate().position(1), pair, call);
        refuses("byte order", Plait.allocate(16).order(foreignOrder()).asLongBuffer(), pair, call);
        if (isFilled)
            refuses("read-only", pair.asReadOnlyBuffer(), pair, call);
        call.accept(pair);
    }

    private static ByteOrder foreignOrder() {
        return ByteOrder.nativeOrder() == ByteOrder.BIG_ENDIAN ? ByteOrder.LITTLE_ENDIAN : ByteOrder.BIG_ENDIAN;
    }

    private void inTables(Table table, TableWriter writer) {
        Consumer<Buffer> read = values -> table.read("g/x", Type.INT64, ONE_ROW, values);
        refuses("byte order", Plait.allocate(16).order(foreignOrder()), pair, read);
        refuses("multiple of 8", Plait.allocate(17).position(1), pair, read);
        refuses("LongBuffer", Plait.allocate(16).asDoubleBuffer(), pair, read);
        refuses("readStrings", Type.STRING, Type.INT64, type -> table.read("g/x", type, ONE_ROW, pair));
        Checks.fails(Status.ARGUMENT, "readStrings",
                     () -> table.read(Calls.BEYOND_ASCII, Type.STORED, ONE_ROW, Plait.allocate(8)));
        refuses("is null", null, Type.INT64, type -> table.read("g/x", type, ONE_ROW, pair));
        for (String path : new String[] {null, "g/x\0", "g/\uD83E"})
            refuses("a text", path, "g/x", given -> table.read(given, Type.INT64, ONE_ROW, pair));
        for (long[] ranges : new long[][] {null, {1}, {2, 1}, {3, 4}, {0, Long.MAX_VALUE}})
            refuses("", ranges, ONE_ROW, given -> table.read("g/x", Type.INT64, given, pair));
        for (long rows : new long[] {-1, 2, 1L << 60})
            refuses("", rows, 1L, given -> writer.append("x", Type.INT64, given, pair));
        refuses("only for reading", Type.STORED, Type.INT8, type -> writer.append("x", type, 1, Plait.allocate(16)));
        Checks.fails(Status.NOT_FOUND, "y", () -> writer.append(errs ? "y" : "x", Type.INT64, 1, pair));
        writer.addDataset("texts", Type.STRING, 2);
        refuses("whole rows", List.of("a"), List.of("a", "b"), texts -> writer.appendStrings("texts", texts));
        refuses("is null", Arrays.asList("a", null), List.of("a", "b"), texts -> writer.appendStrings("texts", texts));
        refuses("overflows", 1L << 40, 2L, length -> writer.addDataset("y", Type.INT8, length, length));
        refuses("2 lengths", List.of(4), List.of(4, 2),
                chunk -> writer.addDataset("y", Type.INT8, Map.of("chunk_shape", chunk), 2));
    }

    private void inExchanges(Plan plan) {
        LongBuffer other = Checks.bufferOf(0, 0);
        refuses("overlap", pair, other, receive -> plan.exchange(8, pair, receive));
        refuses("in bytes", 2L, 8L, size -> plan.exchange(size, pair, other));
        refuses("negative", -8L, 8L, size -> plan.exchange(size, pair, other));
        ByteBuffer foreign = Plait.allocate(8).order(foreignOrder());
        refuses("byte order", foreign, other, receive -> plan.exchange(8, pair, receive));
        refuses("is null", null, new int[0], context::plan);
        refuses("counts", TWO, new long[0], counts -> context.plan(new int[0], counts));
        if (context.size() == 1)
            return;
        try (Plan second = context.plan(new int[] {0})) {
            LongBuffer room = Checks.bufferOf(new long[context.size()]);
            Checks.fails(Status.MISMATCH, "differ", () -> (errs ? second : plan).exchange(8, pair, room));
            Checks.fails(Status.MISMATCH, "differ", () -> plan.exchange(errs ? 16 : 8, pair, other));
            Checks.fails(Status.MISMATCH, "differ", errs ? Context::world : () -> plan.exchange(8, pair, other));
        }
    }

    private void inOptions() {
        Consumer<Map<String, ?>> join = options -> context.concat(Path.of("none.h5"), INPUT, options);
        refuses("is null", null, Map.of(), join);
        refuses("no option 'force', only compression", Map.of("force", true), Map.of(), join);
        refuses("no option 'size'", Map.of("size", 8), Map.of(), join);
        refuses("takes Boolean", Map.of("replace", "yes"), Map.of(), join);
        refuses("takes String", Map.of("once", List.of(1)), Map.of(), join);
        refuses("gzip", Map.of("compression", "rar"), Map.of(), join);
        refuses("at least 1MiB", 1, 0, memory -> Context.world(Map.of("memory", memory)));
        refuses("takes Long", 0.5, 0, memory -> Context.world(Map.of("memory", memory)));
        refuses("is null", Arrays.asList((Path)null), INPUT, context::openTable);
        refuses("is null", null, PlainFile.Mode.READ, mode -> context.openFile(INPUT.get(0), mode));
    }

    private void inClosing() {
        for (int seed = 0; seed < 4; seed++) {
            Context own = Context.world();
            Table table = own.openTable(INPUT);
            Plan plan = own.plan(new int[0]);
            TableWriter writer = own.createTable(Path.of("none" + seed + ".h5"));
            PlainFile file = own.createFile(Path.of("none" + seed + ".bin"));
            List<Runnable> closes = Arrays.asList(own::close, table::close, plan::close, writer::close, file::close);
            Collections.shuffle(closes, new Random(seed));
            if (errs)
                closes.forEach(Runnable::run);
            Checks.fails(Status.ARGUMENT, "Table is closed", table::datasets);
            Checks.fails(Status.ARGUMENT, "Plan is closed", () -> plan.exchange(8, pair, Checks.bufferOf()));
            Checks.fails(Status.ARGUMENT, "TableWriter is closed", writer::commit);
            Checks.fails(Status.ARGUMENT, "PlainFile is closed", file::sync);
            Checks.fails(Status.ARGUMENT, "Context is closed", () -> own.openTable(INPUT));
            closes.forEach(Runnable::run);
            Checks.fails(Status.ARGUMENT, "is closed", () -> file.writeAt(0, pair));
        }
    }

    private static void fromManyThreads() {
        try (Context local = Context.local(); Table table = local.openTable(INPUT)) {
            List<Thread> threads = IntStream.range(0, 3).mapToObj(row -> new Thread(() -> reread(table, row))).toList();
            threads.forEach(Thread::start);
            for (Thread thread : threads)
                thread.join();
        } catch (InterruptedException error) {
            throw new AssertionError(error);
        }
    }

    private static void reread(Table table, long row) {
        for (int i = 0; i < 100; i++) {
            LongBuffer values = Checks.bufferOf(0, 0);
            table.read("g/x", Type.INT64, new long[] {row, row + 1}, values);
            Checks.same(values.get(1), 2 * row + 1);
        }
    }
}
