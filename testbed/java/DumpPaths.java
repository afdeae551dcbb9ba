import java.io.File;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.netbeans.lib.profiler.heap.Heap;
import org.netbeans.lib.profiler.heap.HeapFactory;
import org.netbeans.lib.profiler.heap.Instance;
import org.netbeans.lib.profiler.heap.JavaClass;
import org.netbeans.lib.profiler.heap.ObjectArrayInstance;
import org.netbeans.lib.profiler.heap.ObjectFieldValue;
import org.netbeans.lib.profiler.heap.PrimitiveArrayInstance;

/**
 * Asks the NetBeans heap walker what holds the objects of some classes. Usage: DumpPaths FILE CLASS...
 *
 * <p>For each class it prints "path CLASS COUNT STEP...", with tabs between: the shortest path from a GC root that most
 * of its objects have, and how many have it. A step is "FRAME=BYTES", with the retained size of what it leads to.
 */
public final class DumpPaths {
    record Step(String frame, Instance target) {}

    static Heap heap;

    public static void main(String[] args) throws Exception {
        heap = HeapFactory.createHeap(new File(args[0]));
        for (String name : List.of(args).subList(1, args.length)) {
            Map<List<String>, List<Instance>> byPath = new HashMap<>();
            for (Object object : heap.getJavaClassByName(name).getInstances()) {
                List<String> frames = path((Instance) object).stream().map(Step::frame).toList();
                byPath.computeIfAbsent(frames, key -> new ArrayList<>()).add((Instance) object);
            }
            List<Instance> most = Collections.max(byPath.values(), (a, b) -> a.size() - b.size());
            System.out.println("path " + name + "\t" + most.size() + "\t" + path(most.get(0)).stream()
                    .map(step -> step.frame + "=" + step.target.getRetainedSize()).collect(Collectors.joining("\t")));
        }
    }

    static List<Step> path(Instance object) {
        List<Step> steps = new ArrayList<>();
        for (Instance holder; !object.isGCRoot() && (holder = object.getNearestGCRootPointer()) != null; object = holder) {
            steps.add(0, new Step(frame(holder, object), object));
        }
        boolean thread = object.getJavaClass().getName().equals("java.lang.Thread");
        steps.add(0, new Step(thread ? "thread " + text((Instance) object.getValueOfField("name")) : "root", object));
        return steps;
    }

    static String frame(Instance holder, Instance target) {
        if (holder instanceof ObjectArrayInstance) return holder.getJavaClass().getName();
        JavaClass statics = heap.getJavaClassByID(holder.getInstanceId());
        String owner = (statics != null ? statics : holder.getJavaClass()).getName();
        for (Object value : statics != null ? statics.getStaticFieldValues() : holder.getFieldValues()) {
            if (value instanceof ObjectFieldValue field && target.equals(field.getInstance())) return owner + "." + field.getField().getName();
        }
        return owner + ".<class>";
    }

    static String text(Instance string) {
        StringBuilder text = new StringBuilder();
        for (Object code : ((PrimitiveArrayInstance) string.getValueOfField("value")).getValues()) text.append((char) Byte.parseByte((String) code));
        return text.toString();
    }
}
