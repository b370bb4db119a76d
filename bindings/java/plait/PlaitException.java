package plait;

/** A failed call, with the status and the message of the C library. A collective call throws the same on every rank. */
public final class PlaitException extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** The codes of plait/core.h, in their order. UNKNOWN stands for those of later releases. */
    public enum Status {
        OK,
        ARGUMENT,
        MISMATCH,
        MEMORY,
        IO,
        NOT_FOUND,
        EXISTS,
        LOCKED,
        FORMAT,
        DATA,
        UNSUPPORTED,
        LIMIT,
        MPI,
        TIMEOUT,
        CANCELLED,
        UNKNOWN
    }

    private final Status status;

    PlaitException(Status status, String message) {
        super(message);
        this.status = status;
    }

    public Status status() {
        return status;
    }

    /** The failure of the last call on a C context. */
    static PlaitException of(int code, long context) {
        Status status = Status.values()[Math.min(code, Status.UNKNOWN.ordinal())];
        return new PlaitException(status, Memory.textAt(Native.contextError(context)));
    }

    static PlaitException mistake(String message) {
        return new PlaitException(Status.ARGUMENT, message);
    }

    static <T> T given(T argument, String what) {
        if (argument == null)
            throw mistake(what + " is null");
        return argument;
    }
}
