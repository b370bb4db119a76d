package plait;

import static plait.PlaitException.given;
import static plait.PlaitException.mistake;

import java.nio.Buffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;

/** Writes an HDF5 file, which appears whole at the commit, or not at all. Rows are appended in rank order. */
public final class TableWriter extends Handle {
    /** For each dataset, by the names in its path. C cannot tell how much a buffer holds, so it is checked here. */
    private final Map<List<String>, Long> rowElements = new HashMap<>();

    TableWriter(Context context, long writer) {
        super(context, context.shared, Native::writerDestroy);
        adopt(writer);
    }

    /** Adds a dataset without rows, and the groups above it. `rowShape` is its axes after the first. */
    public void addDataset(String path, Type type, long... rowShape) {
        addDataset(path, type, Map.of(), rowShape);
    }

    /** With the options string_size, chunk_size, chunk_shape, compression and level. */
    public void addDataset(String path, Type type, Map<String, ?> options, long... rowShape) {
        together("addDataset", call -> {
            long[] lengths = given(rowShape, "rowShape").clone();
            long name = call.memory.text(path), elements = Region.product(lengths);
            int code = given(type, "the type").code;
            Struct settings = new Struct("dataset_options", call.memory, options);
            settings.setLong("row_shape", lengths.length > 0 ? call.memory.longs(lengths) : 0);
            settings.setLong("row_rank", lengths.length);
            Object chunk = options.get("chunk_shape");
            if (chunk != null && Struct.listed(chunk).size() != lengths.length + 1)
                throw mistake("the option chunk_shape must have " + (lengths.length + 1) + " lengths");
            call.check(Native.writerAddDataset(call.agree(), name, code, settings.address));
            rowElements.put(namesIn(path), elements);
        });
    }

    /** Appends this rank's `rows` of `type`, converted to the dataset's. One that does not fit has the status DATA. */
    public void append(String path, Type type, long rows, Buffer values) {
        together("append", call -> {
            long name = call.memory.text(path);
            Region region = call.memory.region(values, "the buffer").of(type);
            if (type == Type.STORED)
                throw mistake("name the type of the values: STORED is only for reading");
            region.holding(rows, Region.product(rowElementsOf(path), type.size()));
            call.check(Native.writerAppend(call.agree(), name, type.code, rows, region.address));
        });
    }

    /** Appends every element of this rank's rows. */
    public void appendStrings(String path, List<String> values) {
        together("append", call -> {
            List<String> texts = new ArrayList<>(given(values, "the list of strings"));
            long name = call.memory.text(path), pointers = call.memory.pointers(texts, call.memory::text);
            long elements = rowElementsOf(path);
            if (texts.size() % elements != 0)
                throw mistake(texts.size() + " strings are not whole rows of " + elements);
            call.check(Native.writerAppend(call.agree(), name, Type.STRING.code, texts.size() / elements, pointers));
        });
    }

    private static List<String> namesIn(String path) {
        return Arrays.stream(path.split("/")).filter(name -> !name.isEmpty() && !name.equals(".")).toList();
    }

    private long rowElementsOf(String path) {
        Long elements = rowElements.get(namesIn(path));
        if (elements == null)
            throw new PlaitException(PlaitException.Status.NOT_FOUND, "no dataset " + path + " has been added");
        return elements;
    }

    /** Gives a dataset, a group or the root ("/") an attribute, with rank 0's value. */
    public void setAttribute(String path, String name, String value) {
        setScalar(path, name, Type.STRING, memory -> memory.text(value));
    }

    public void setAttribute(String path, String name, long value) {
        setScalar(path, name, Type.INT64, memory -> value);
    }

    public void setAttribute(String path, String name, double value) {
        setScalar(path, name, Type.FLOAT64, memory -> Double.doubleToRawLongBits(value));
    }

    private void setScalar(String path, String name, Type type, ToLongFunction<Memory> bits) {
        together("setAttribute", call -> {
            long object = call.memory.text(path), attribute = call.memory.text(name);
            long value = call.memory.longs(bits.applyAsLong(call.memory));
            call.check(Native.writerSetAttribute(call.agree(), object, attribute, type.code, 0, 0, value));
        });
    }

    /** Completes the file, syncs it, gives it its name, and closes the writer. */
    public void commit() {
        commitBy(Native::writerCommit);
    }
}
