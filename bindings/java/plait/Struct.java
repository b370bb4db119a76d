package plait;

import static plait.PlaitException.given;
import static plait.PlaitException.mistake;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** One of C's structs, whose fields are reached by name. structs.c says where they lie. */
final class Struct {
    private record Field(String kind, int offset) {
    }

    private static final Map<String, Map<String, Field>> LAYOUTS = readLayouts();

    final long address;
    private final Map<String, Field> fields;
    private final ByteBuffer bytes;

    private static Map<String, Map<String, Field>> readLayouts() {
        Map<String, Map<String, Field>> layouts = new HashMap<>();
        for (int number = 0; Native.field(number) != null; number++) {
            String[] words = Native.field(number).split(" ");
            Field field = new Field(words[2], Integer.parseInt(words[3]));
            layouts.computeIfAbsent(words[0], name -> new LinkedHashMap<>()).put(words[1], field);
        }
        return layouts;
    }

    static int sizeOf(String struct) {
        return LAYOUTS.get(struct).get("size").offset;
    }

    /** One that C has made. */
    Struct(String struct, long address) {
        this.address = address;
        fields = LAYOUTS.get(struct);
        bytes = Memory.at(address, sizeOf(struct));
    }

    /** A new one, which holds its size and the options. */
    Struct(String struct, Memory memory, Map<String, ?> options) {
        this(struct, memory.allocate(sizeOf(struct)));
        bytes.putLong(0, bytes.capacity());
        given(options, "the map of options").forEach((name, value) -> setOption(memory, name, value));
    }

    Struct(String struct, Memory memory) {
        this(struct, memory, Map.of());
    }

    private void setOption(Memory memory, String name, Object value) {
        Field field = fields.get(name);
        if (field == null || field.kind.equals("own")) {
            var known = fields.keySet().stream().filter(each -> !fields.get(each).kind.equals("own")).toList();
            throw mistake("there is no option '" + name + "', only " + String.join(", ", known));
        }
        if (field.kind.equals("flag"))
            bytes.putInt(field.offset, as(Boolean.class, name, value) ? 1 : 0);
        else if (field.kind.equals("int"))
            bytes.putInt(field.offset, as(Integer.class, name, value));
        else if (field.kind.equals("long"))
            bytes.putLong(field.offset, number(name, value));
        else if (field.kind.equals("longs"))
            bytes.putLong(field.offset, memory.pointers(listed(value), item -> number(name, item)));
        else if (field.kind.equals("text"))
            bytes.putLong(field.offset, memory.text(as(String.class, name, value)));
        else if (field.kind.equals("texts"))
            bytes.putLong(field.offset, memory.pointers(listed(value), it -> memory.text(as(String.class, name, it))));
        else
            bytes.putInt(field.offset, choice(Arrays.asList(field.kind.split(",")), name, value));
    }

    private static <T> T as(Class<T> kind, String option, Object value) {
        if (!kind.isInstance(given(value, "the option " + option)))
            throw mistake("the option " + option + " takes " + kind.getSimpleName() + ", not " +
                          value.getClass().getSimpleName());
        return kind.cast(value);
    }

    private static long number(String option, Object value) {
        return value instanceof Integer small ? small.longValue() : as(Long.class, option, value);
    }

    private static int choice(List<String> choices, String option, Object value) {
        if (!choices.contains(value))
            throw mistake("the option " + option + " must be one of " + choices + ", not " + value);
        return choices.indexOf(value);
    }

    /** One value is a list of one. */
    static List<?> listed(Object value) {
        return value instanceof List<?> list ? list : Arrays.asList(value);
    }

    /** For a pointer too. */
    void setLong(String name, long value) {
        bytes.putLong(fields.get(name).offset, value);
    }

    long getLong(String name) {
        return bytes.getLong(fields.get(name).offset);
    }

    int getInt(String name) {
        return bytes.getInt(fields.get(name).offset);
    }

    long addressOf(String name) {
        return address + fields.get(name).offset;
    }
}
