import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.LongBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import plait.Context;
import plait.PlainFile;
import plait.Plait;
import plait.PlaitException.Status;
import plait.Plan;
import plait.Table;
import plait.TableWriter;
import plait.Type;

/** Goes through the binding. test_java.py makes the inputs, and judges the files that this writes. */
final class Calls {
    private static final List<Path> INPUTS = List.of(Path.of("a.h5"), Path.of("b.h5"));
    static final String BEYOND_ASCII = "é+%41 \uD83E\uDDF6";

    private final Context context;
    private final int rank, size;

    private Calls(Context context) {
        this.context = context;
        rank = context.rank();
        size = context.size();
    }

    public static void main(String[] arguments) {
        try (Context context = Context.world(Map.of("memory", 1L << 24, "threads", 2, "io", "posix"))) {
            Checks.same(context.size(), Integer.valueOf(arguments[0]));
            Calls calls = new Calls(context);
            IntStream.range(0, 5).forEach(calls::exchange);
            calls.files();
            calls.read();
            calls.readTypes();
            CompletableFuture.runAsync(calls::write).join();
            calls.join();
            new Mistakes(context).makeAll();
            if (context.rank() == 0)
                System.out.println(Plait.version());
        }
        takeFaults();
    }

    /** Once this is compiled, the JVM finds the null by a fault. */
    private static void takeFaults() {
        int[][] arrays = {new int[1], null};
        long total = 0;
        for (int i = 1; i <= 300_000; i++) {
            try {
                total += arrays[i % 100_000 == 0 ? 1 : 0].length;
            } catch (NullPointerException expected) {
                total += 1;
            }
        }
        Checks.same(total, 300_000L);
    }

    /** Rank 1 has nothing to send. */
    private int[] destinations(int seed, int source) {
        return new Random(100L * seed + source).ints(source == 1 ? 0 : 40, -1, size).toArray();
    }

    private void exchange(int seed) {
        int[] mine = destinations(seed, rank);
        long[] sent = LongStream.range(0, mine.length).map(i -> 1000 * rank + i).toArray();
        LongStream.Builder arriving = LongStream.builder();
        for (int source = 0; source < size; source++) {
            int[] theirs = destinations(seed, source);
            for (int i = 0; i < theirs.length; i++)
                if (theirs[i] == rank)
                    arriving.add(1000 * source + i);
        }
        long[] wanted = arriving.build().toArray(), ones = LongStream.of(sent).map(item -> 1).toArray();
        try (Plan plan = seed % 2 == 0 ? context.plan(mine) : context.plan(mine, ones)) {
            Checks.same(plan.sources(), LongStream.of(wanted).mapToInt(it -> (int)it / 1000).distinct().toArray());
            Checks.same(plan.sourceOffsets()[plan.sources().length], plan.receivedCount());
            LongBuffer received = Checks.bufferOf(new long[wanted.length + 2]).position(2);
            plan.exchange(Long.BYTES, Checks.bufferOf(sent).asReadOnlyBuffer(), received);
            Checks.same(Checks.valuesOf(received), wanted);
            LongBuffer replies = Checks.bufferOf(new long[(int)plan.itemCount()]);
            plan.reverse(Long.BYTES, received, replies);
            long[] kept = IntStream.range(0, mine.length).mapToLong(i -> mine[i] < 0 ? 0 : sent[i]).toArray();
            Checks.same(Checks.valuesOf(replies), kept);
        }
    }

    /** The file holds the numbers from 0 to 15: ten in rank order, an array of 2 by 2, and two that are appended. */
    private void files() {
        Path path = Path.of(BEYOND_ASCII + ".bin");
        long[] share = context.share(10), columns = context.share(2);
        long[] shape = {2, 2}, start = {0, columns[0]}, count = {2, columns[1] - columns[0]};
        long[] cells = LongStream.range(10, 14).filter(it -> columns[0] <= it % 2 && it % 2 < columns[1]).toArray();
        try (PlainFile file = context.createFile(path)) {
            LongBuffer all = Checks.bufferOf(LongStream.range(0, 10).toArray());
            Checks.same(file.writeOrdered(0, all.limit((int)share[1]).position((int)share[0])), 80L);
            Checks.same(all.position(), (int)share[0]);
            file.writeBlock(80, shape, start, count, Checks.bufferOf(cells));
            file.sync();
            Checks.same(Files.exists(path), false);
            file.commit();
        }
        for (long last : new long[] {15, 99}) {
            try (PlainFile file = context.openFile(path, PlainFile.Mode.APPEND, Map.of("no_sync", true))) {
                long end = file.size();
                if (rank == size - 1)
                    file.writeAt(end, Checks.bufferOf(14, last));
                file.flush();
                if (last == 15)
                    file.commit();
            }
        }
        try (PlainFile file = context.openFile(path, PlainFile.Mode.READ)) {
            LongBuffer read = Checks.bufferOf(-1, -1, -1);
            Checks.same(file.readOrdered(8, read.limit(2).position(1)), 8 + 8L * size);
            Checks.same(Checks.valuesOf(read.clear()), new long[] {-1, rank + 1, -1});
            file.readAt(13 * 8, read);
            Checks.same(Checks.valuesOf(read), new long[] {13, 14, 15});
            file.readBlock(0, new long[] {4, 4}, new long[] {1, rank}, new long[] {3, 1}, read);
            Checks.same(Checks.valuesOf(read), new long[] {4 + rank, 8 + rank, 12 + rank});
            Checks.fails(Status.FORMAT, BEYOND_ASCII, () -> file.readAt(14 * 8, read));
        }
        Checks.fails(Status.EXISTS, BEYOND_ASCII, () -> context.createFile(path));
    }

    private void read() {
        try (Table table = context.openTable(INPUTS)) {
            Checks.same(table.datasets(), List.of("/g/x", "/" + BEYOND_ASCII));
            Checks.same(table.describe("g/x"), new Table.Dataset(8, 2, List.of(8L, 2L), Type.INT16, "int16", 2));
            long[] ranges = rank == 1 ? new long[0] : new long[] {7, 8, rank, rank + 1};
            DoubleBuffer values = Plait.allocate(4 * Double.BYTES).asDoubleBuffer();
            table.read("g/x", Type.FLOAT64, ranges, values);
            Checks.same(List.of(values.get(1), values.get(2)), rank == 1 ? List.of(0., 0.) : List.of(15., 2. * rank));
            ByteBuffer stored = Plait.allocate(4);
            table.read("/g/x", Type.STORED, new long[] {3, 4}, stored);
            Checks.same(stored.getShort(2), (short)7);
            String[] names = rank == 1 ? new String[0] : new String[] {BEYOND_ASCII + 7, BEYOND_ASCII + rank};
            Checks.same(table.readStrings(BEYOND_ASCII, ranges), names);
            Checks.same(table.stringAttribute("g/x", "units"), new String[] {"µm"});
            Checks.same(table.longAttribute("g", "sizes"), new long[] {3, 1L << 60});
            Checks.same(table.doubleAttribute("/", "step"), new double[] {0.25});
            Checks.fails(Status.NOT_FOUND, "absent", () -> table.read("absent", Type.INT8, ranges, stored));
        }
    }

    private void readTypes() {
        try (Table table = context.openTable(List.of(Path.of("types.h5")))) {
            Checks.same(secondRow(table, "bool", Type.BOOL).get(), (byte)1);
            Checks.same(secondRow(table, "half", Type.FLOAT16).getShort(), (short)0x3c00);
            Checks.same(secondRow(table, "complex", Type.COMPLEX64).getFloat(Float.BYTES), 2f);
            Checks.same(secondRow(table, "enum", Type.INT16).getShort(), (short)5);
            Checks.same(secondRow(table, "swapped", Type.INT32).getInt(), 1);
            Checks.same(secondRow(table, "record", Type.STORED).getInt(Short.BYTES), 4);
            Checks.fails(Status.UNSUPPORTED, "no fixed size", () -> secondRow(table, "with text", Type.STORED));
        }
    }

    private static ByteBuffer secondRow(Table table, String path, Type type) {
        Table.Dataset dataset = table.describe(path);
        Checks.same(dataset.type(), type);
        ByteBuffer row = Plait.allocate(dataset.elementSize());
        table.read(path, type, new long[] {1, 2}, row);
        return row;
    }

    /** Rank r gives r + 1 rows. */
    private void write() {
        try (TableWriter writer = context.createTable(Path.of("written.h5"), Map.of("no_sync", true))) {
            writer.addDataset("g/pairs", Type.FLOAT32, Map.of("compression", "none", "chunk_shape", List.of(4, 1)), 2);
            writer.append("/g//pairs", Type.INT64, rank + 1, Checks.bufferOf(LongStream.range(0, 9).toArray()));
            writer.addDataset("flags", Type.BOOL);
            writer.append("flags", Type.BOOL, 1, Plait.allocate(1).put(0, (byte)(rank % 2)));
            writer.addDataset(BEYOND_ASCII, Type.STRING);
            writer.appendStrings(BEYOND_ASCII, rank == 1 ? List.of() : List.of(BEYOND_ASCII + rank, ""));
            writer.setAttribute("g", "units", BEYOND_ASCII);
            writer.setAttribute("g", "count", 1L << 60);
            writer.setAttribute("g", "step", 0.25);
            writer.commit();
        }
        try (TableWriter writer = context.createTable(Path.of("discarded.h5"))) {
            writer.addDataset("x", Type.INT8);
        }
    }

    private void join() {
        Path output = Path.of("joined.h5");
        Map<String, ?> options = Map.of("exclude", "/é*", "source_column", List.of("/g/from"), "level", 4);
        Context.Summary summary = context.concat(output, INPUTS, options);
        Checks.same(List.of(summary.inputs(), summary.datasets(), summary.warnings()), List.of(2L, 2L, 1L));
        Checks.same(context.verify(output, INPUTS, options).inputs(), 2L);
        Checks.fails(Status.DATA, "joined.h5", () -> context.verify(output, INPUTS));
        Checks.fails(Status.LIMIT, "deep", () -> context.concat(Path.of("none.h5"), List.of(Path.of("deep.h5"))));
    }
}
