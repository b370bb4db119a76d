package plait;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;

/** The element types of plait/core.h. Values of each lie in a ByteBuffer, or in the view that is named here. */
public enum Type {
    /** Whatever the file holds, unconverted. Only for reading. */
    STORED(0, ByteBuffer.class),
    INT8(1, ByteBuffer.class),
    INT16(2, ShortBuffer.class),
    INT32(3, IntBuffer.class),
    INT64(4, LongBuffer.class),
    UINT8(5, ByteBuffer.class),
    UINT16(6, ShortBuffer.class),
    UINT32(7, IntBuffer.class),
    UINT64(8, LongBuffer.class),
    FLOAT32(9, FloatBuffer.class),
    FLOAT64(10, DoubleBuffer.class),
    COMPLEX128(12, DoubleBuffer.class),
    /** Read and written as Strings, never in a buffer. */
    STRING(13, null),
    BOOL(14, ByteBuffer.class),
    FLOAT16(15, ShortBuffer.class),
    COMPLEX64(16, FloatBuffer.class);

    final int code;
    final Class<? extends Buffer> view;

    Type(int code, Class<? extends Buffer> view) {
        this.code = code;
        this.view = view;
    }

    long size() {
        return Native.typeSize(code);
    }

    static Type of(int code, Type otherwise) {
        for (Type type : values())
            if (type.code == code)
                return type;
        return otherwise;
    }
}
