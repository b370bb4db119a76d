// Each rank draws samples and sends them to the rank that owns their bin. The counts go to an HDF5 file.
//
//     mpiexec -n 3 java -cp build/lib/plait.jar examples/java/Histogram.java histogram.h5

import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.file.Path;
import java.util.Map;
import java.util.Random;
import plait.Context;
import plait.Plait;
import plait.Plan;
import plait.TableWriter;
import plait.Type;

public final class Histogram {
    private static final int SAMPLES = 10_000, BINS_PER_RANK = 8;

    public static void main(String[] arguments) {
        try (Context context = Context.world()) {
            LongBuffer counts = count(context);
            try (TableWriter writer = context.createTable(Path.of(arguments[0]), Map.of("replace", true))) {
                writer.addDataset("counts", Type.INT64);
                writer.append("counts", Type.INT64, BINS_PER_RANK, counts);
                writer.setAttribute("counts", "samples", (long)SAMPLES * context.size());
                writer.commit();
            }
        }
    }

    /** How many of all ranks' samples fall in each of this rank's bins. */
    private static LongBuffer count(Context context) {
        Random random = new Random(context.rank());
        IntBuffer bins = Plait.allocate(SAMPLES * Integer.BYTES).asIntBuffer();
        int[] owners = new int[SAMPLES];
        for (int i = 0; i < SAMPLES; i++) {
            bins.put(i, random.nextInt(BINS_PER_RANK * context.size()));
            owners[i] = bins.get(i) / BINS_PER_RANK;
        }

        LongBuffer counts = Plait.allocate(BINS_PER_RANK * Long.BYTES).asLongBuffer();
        try (Plan plan = context.plan(owners)) {
            IntBuffer received = Plait.allocate(plan.receivedCount() * Integer.BYTES).asIntBuffer();
            plan.exchange(Integer.BYTES, bins, received);
            while (received.hasRemaining()) {
                int bin = received.get() % BINS_PER_RANK;
                counts.put(bin, counts.get(bin) + 1);
            }
        }
        return counts;
    }
}
