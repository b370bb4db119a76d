package plait;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongConsumer;
import java.util.function.LongToIntFunction;

/** Something that C owns until it is closed. The garbage collector does not close it. */
abstract class Handle implements AutoCloseable {
    private static long sharedCount;

    final boolean shared; // with other ranks
    long number;          // the same on all of them
    private final Handle parent;
    private final Set<Handle> children = new HashSet<>();
    private final LongConsumer destroy;
    private long address;

    Handle(Handle parent, boolean shared, LongConsumer destroy) {
        this.parent = parent;
        this.shared = shared;
        this.destroy = destroy;
    }

    /** Takes over what a collective C call has made. */
    final void adopt(long made) {
        address = made;
        number = shared ? ++sharedCount : 0;
        if (parent != null)
            parent.children.add(this);
    }

    final long address() {
        if (address == 0)
            throw PlaitException.mistake("the " + getClass().getSimpleName() + " is closed");
        return address;
    }

    final Handle context() {
        return parent == null ? this : parent;
    }

    /**
     * Not collective, and harmless to repeat. Discards what was not committed. A context also closes what was opened
     * through it.
     */
    @Override
    public void close() {
        alone(call -> {
            List.copyOf(children).forEach(Handle::close);
            destroy.accept(address);
            address = 0;
            return parent != null && parent.children.remove(this);
        });
    }

    final <R> R alone(Function<Call, R> body) {
        return Call.run(this, "", false, body);
    }

    final <R> R ask(String operation, Function<Call, R> body) {
        return Call.run(this, operation, true, body);
    }

    final void together(String operation, Consumer<Call> body) {
        ask(operation, call -> {
            body.accept(call);
            return null;
        });
    }

    /** After C's commit, even a failed one, a handle is only good for closing. */
    final void commitBy(LongToIntFunction commit) {
        together("commit", call -> {
            int status = commit.applyAsInt(call.agree());
            try {
                call.check(status);
            } finally {
                close();
            }
        });
    }
}
