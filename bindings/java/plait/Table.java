package plait;

import static plait.PlaitException.given;
import static plait.PlaitException.mistake;

import java.nio.Buffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;

/**
 * Reads rows of HDF5 datasets. Each rank asks for its own, as `ranges`: start, end, start, end... The ranges are half
 * open, and may overlap, repeat or be empty.
 */
public final class Table extends Handle {
    /**
     * A dataset over all of the table's files. `type` is its own, or else one that holds every value, such as an enum's
     * integer, or else STORED. `elementSize` is in bytes, as stored. A scalar has one row and an empty shape.
     */
    public record Dataset(long rows, long rowElements, List<Long> shape, Type type, String typeName, long elementSize) {
    }

    private static final int ENTRY_DATASET = 2;

    private final Map<String, Dataset> described = new HashMap<>();

    Table(Context context, long table) {
        super(context, context.shared, Native::tableDestroy);
        adopt(table);
    }

    /** The paths of all datasets in any of the files. */
    public List<String> datasets() {
        return ask("datasets", call -> {
            long count = call.memory.result(), first = call.memory.result();
            call.check(Native.tableList(call.agree(), 0, 1, count, first));
            List<String> paths = new ArrayList<>();
            for (long i = 0; i < Memory.longAt(count); i++) {
                Struct entry = new Struct("table_entry", Memory.longAt(first) + i * Struct.sizeOf("table_entry"));
                if (entry.getInt("kind") == ENTRY_DATASET)
                    paths.add(Memory.textAt(entry.getLong("path")));
            }
            return paths;
        });
    }

    public Dataset describe(String path) {
        return ask("describe", call -> {
            long name = call.memory.text(path);
            Struct info = new Struct("dataset_info", call.memory);
            call.check(Native.tableDescribe(call.agree(), name, info.address));
            long[] shape = Memory.longsAt(info.getLong("shape"), info.getInt("rank"));
            Type type = Type.of(info.getInt("stored_type"), Type.of(info.getInt("type"), Type.STORED));
            Dataset dataset =
                new Dataset(info.getLong("rows"), info.getLong("row_elements"), Arrays.stream(shape).boxed().toList(),
                            type, Memory.textAt(info.getLong("type_name")), info.getLong("element_size"));
            described.put(path, dataset);
            return dataset;
        });
    }

    /** Puts the rows in `values`, converted to `type`. A value that does not fit has the status DATA. */
    public void read(String path, Type type, long[] ranges, Buffer values) {
        Dataset dataset = known(path);
        together("read", call -> {
            Region region = call.memory.region(values, "the buffer").writable().of(type);
            if (dataset.type == Type.STRING)
                throw mistake(path + " holds strings: use readStrings");
            long rowSize = Region.product(dataset.rowElements, type == Type.STORED ? dataset.elementSize : type.size());
            long name = call.memory.text(path), selection = select(call, ranges);
            region.holding(Native.selectionRowCount(selection), rowSize);
            call.check(Native.tableRead(call.agree(), selection, name, type.code, region.address));
        });
    }

    /** Every element of the rows, for strings of fixed or of any length. */
    public String[] readStrings(String path, long[] ranges) {
        Dataset dataset = known(path);
        return ask("read", call -> {
            long name = call.memory.text(path), selection = select(call, ranges);
            long count = Region.product(Native.selectionRowCount(selection), dataset.rowElements);
            long pointers = call.memory.array(count, Long.BYTES);
            call.check(Native.tableRead(call.agree(), selection, name, Type.STRING.code, pointers));
            return Memory.textsAt(pointers, count);
        });
    }

    private Dataset known(String path) {
        Dataset dataset = alone(call -> described.get(path));
        return dataset != null ? dataset : describe(path);
    }

    private long select(Call call, long[] ranges) {
        if (given(ranges, "ranges").length % 2 != 0)
            throw mistake("ranges are pairs of a start and an end, but there are " + ranges.length + " numbers");
        long out = call.memory.result();
        call.check(Native.selectionCreate(context().address(), ranges.length / 2, call.memory.longs(ranges), out));
        return call.memory.own(Memory.longAt(out), Native::selectionDestroy);
    }

    /** An attribute of the dataset or group at `path`, from the first file that has it. */
    public String[] stringAttribute(String path, String name) {
        return attribute(path, name, Type.STRING, Memory::textsAt);
    }

    public long[] longAttribute(String path, String name) {
        return attribute(path, name, Type.INT64, Memory::longsAt);
    }

    public double[] doubleAttribute(String path, String name) {
        long[] bits = attribute(path, name, Type.FLOAT64, Memory::longsAt);
        return Arrays.stream(bits).mapToDouble(Double::longBitsToDouble).toArray();
    }

    private <R> R attribute(String path, String name, Type type, BiFunction<Long, Long, R> copy) {
        return ask("attribute", call -> {
            long object = call.memory.text(path), attribute = call.memory.text(name);
            long count = call.memory.result(), values = call.memory.result();
            call.check(Native.tableReadAttribute(call.agree(), object, attribute, type.code, count, values));
            return copy.apply(Memory.longAt(values), Memory.longAt(count));
        });
    }
}
