import java.nio.LongBuffer;
import java.util.Arrays;
import java.util.Objects;
import plait.Plait;
import plait.PlaitException;
import plait.PlaitException.Status;

/** What the tests' programs share. */
final class Checks {
    private Checks() {
    }

    static void same(Object got, Object wanted) {
        if (!Objects.deepEquals(got, wanted))
            throw new AssertionError("got and wanted: " + Arrays.deepToString(new Object[] {got, wanted}));
    }

    static void fails(Status status, String naming, Runnable call) {
        try {
            call.run();
        } catch (PlaitException error) {
            if (error.status() != status || !error.getMessage().contains(naming))
                throw new AssertionError("wanted " + status + " and '" + naming + "', got " + error.status(), error);
            return;
        }
        throw new AssertionError("no exception that names '" + naming + "'");
    }

    static LongBuffer bufferOf(long... values) {
        return Plait.allocate(values.length * Long.BYTES).asLongBuffer().put(values).flip();
    }

    static long[] valuesOf(LongBuffer buffer) {
        long[] values = new long[buffer.remaining()];
        buffer.duplicate().get(values);
        return values;
    }
}
