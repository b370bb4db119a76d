package plait;

import java.util.List;
import java.util.function.Function;
import plait.PlaitException.Status;

/**
 * One call into C. Calls take turns, whichever thread makes them, since neither MPI nor HDF5 may be entered twice.
 *
 * <p>The body of a collective call checks and converts its arguments, calls {@link #agree}, and only then calls C. A
 * rank whose body throws before that votes against the call, where the others vote for it, so all throw.
 */
final class Call {
    private static final Object LOCK = new Object();

    final Memory memory = new Memory();
    private final Handle handle;
    private final String operation;
    private boolean mustVote;

    private Call(Handle handle, String operation, boolean collective) {
        this.handle = handle;
        this.operation = operation;
        mustVote = collective && handle.shared;
    }

    static <R> R run(Handle handle, String operation, boolean collective, Function<Call, R> body) {
        synchronized (LOCK) {
            Call call = new Call(handle, operation, collective);
            boolean nested = Native.setInCall(true);
            try {
                return body.apply(call);
            } catch (RuntimeException | OutOfMemoryError error) {
                throw call.failure(error);
            } finally {
                Native.setInCall(nested);
                call.memory.release();
                logWarnings();
            }
        }
    }

    /** Returns the C handle, once every rank is ready for the same call on it. */
    long agree() {
        return agree("");
    }

    /** The same, and `match` must be equal too. It is for what C does not compare. */
    long agree(String match) {
        long address = handle.address();
        agreeOn(match);
        return address;
    }

    /** For a call that has no handle yet. */
    void agreeOn(String match) {
        PlaitException refusal = mustVote ? vote(Status.OK, "", operation + " " + handle.number + " " + match) : null;
        if (refusal != null)
            throw refusal;
    }

    /** Throws if a C call has failed. */
    void check(int status) {
        if (status != 0)
            throw PlaitException.of(status, handle.context().address());
    }

    private PlaitException failure(Throwable error) {
        PlaitException own = error instanceof PlaitException known ? known : translated(error);
        if (!mustVote)
            return own;
        String message = "rank " + Native.contextRank(Native.votingContext()) + ": " + own.getMessage();
        PlaitException shared = vote(own.status(), message, "");
        shared.initCause(error);
        return shared;
    }

    private static PlaitException translated(Throwable error) {
        Status status = error instanceof OutOfMemoryError ? Status.MEMORY : Status.ARGUMENT;
        PlaitException translation = new PlaitException(status, error.toString());
        translation.initCause(error);
        return translation;
    }

    /** Returns the failure of the lowest rank that has one, or a mismatch, or null. */
    private PlaitException vote(Status status, String message, String match) {
        long voting = Native.votingContext(), said = memory.message(message), signature = memory.message(match);
        mustVote = false;
        int agreed = Native.contextAgree(voting, status.ordinal(), said, signature);
        if (agreed != Status.MISMATCH.ordinal())
            return agreed == 0 ? null : PlaitException.of(agreed, voting);
        return new PlaitException(Status.MISMATCH, "the ranks differ in the call that they make, its handle or its "
                                                       + "item size, or one of them has exited");
    }

    private static void logWarnings() {
        List<String> warnings = List.copyOf(Native.warnings);
        Native.warnings.clear();
        for (String warning : warnings)
            System.getLogger("plait").log(System.Logger.Level.WARNING, warning);
    }
}
