import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import plait.Context;
import plait.PlaitException.Status;
import plait.TableWriter;
import plait.Type;

/** Programs that end with a file unfinished and nothing closed. */
final class Endings {
    private Endings() {
    }

    public static void main(String[] arguments) {
        Context context = Context.world();
        TableWriter writer = context.createTable(Path.of("unfinished.h5"));
        writer.addDataset("x", Type.INT8);
        boolean last = context.rank() == context.size() - 1;
        if (arguments[0].equals("throw") && last)
            throw new IllegalStateException("a mistake of the program's own");
        if (arguments[0].equals("return") && last)
            return;
        while (arguments[0].equals("work")) {
            context.concat(Path.of("a copy.h5"), List.of(Path.of("a.h5")), Map.of("replace", true, "no_sync", true));
            System.out.println("working");
        }
        Checks.fails(Status.MISMATCH, "has exited", writer::commit);
        Checks.fails(Status.MISMATCH, "has exited", writer::commit);
    }
}
