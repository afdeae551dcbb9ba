import java.io.File;
import org.openjdk.jmc.common.IMCFrame;
import org.openjdk.jmc.common.IMCStackTrace;
import org.openjdk.jmc.common.IMCType;
import org.openjdk.jmc.common.item.IAttribute;
import org.openjdk.jmc.common.item.IItem;
import org.openjdk.jmc.common.item.IItemIterable;
import org.openjdk.jmc.common.item.IMemberAccessor;
import org.openjdk.jmc.common.item.IType;
import org.openjdk.jmc.common.unit.IQuantity;
import org.openjdk.jmc.common.unit.UnitLookup;
import org.openjdk.jmc.flightrecorder.JfrAttributes;
import org.openjdk.jmc.flightrecorder.JfrLoaderToolkit;
import org.openjdk.jmc.flightrecorder.jdk.JdkAttributes;

/**
 * Reads a JFR file with Mission Control's parser. For each event it prints "TYPE;FRAME;...;CLASS VALUE", where the
 * value is its bytes, the nanoseconds of its wait, or else 1.
 */
public final class MissionControl {
    public static void main(String[] args) throws Exception {
        for (IItemIterable events : JfrLoaderToolkit.loadEvents(new File(args[0]))) {
            for (IItem event : events) System.out.println(describe(events.getType(), event));
        }
    }

    static String describe(IType<IItem> type, IItem event) throws Exception {
        StringBuilder line = new StringBuilder(type.getIdentifier());
        IMCStackTrace stack = get(type, event, JfrAttributes.EVENT_STACKTRACE);
        for (int i = stack == null ? 0 : stack.getFrames().size(); i-- > 0; ) {
            IMCFrame frame = stack.getFrames().get(i);
            line.append(';').append(frame.getMethod().getType().getFullName()).append('.').append(frame.getMethod().getMethodName());
        }
        for (IAttribute<?> attribute : type.getAttributes()) {
            if (attribute.getIdentifier().matches("(object|monitor|parked)Class")) line.append(';').append(((IMCType) get(type, event, attribute)).getFullName());
        }
        IQuantity weight = get(type, event, JdkAttributes.SAMPLE_WEIGHT);
        if (weight != null) return line + " " + weight.longValueIn(UnitLookup.BYTE);
        if (!type.getIdentifier().matches("jdk.(JavaMonitorEnter|ThreadPark)")) return line + " 1";
        return line + " " + get(type, event, JfrAttributes.DURATION).longValueIn(UnitLookup.NANOSECOND);
    }

    static <T> T get(IType<IItem> type, IItem event, IAttribute<T> attribute) {
        IMemberAccessor<T, IItem> accessor = type.getAccessor(attribute.getKey());
        return accessor == null ? null : accessor.getMember(event);
    }
}
