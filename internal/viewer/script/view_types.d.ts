// What the views of threads, requests, endpoints and heaps get from the Go side: see packages query and activity.

/** Nanoseconds by cause of waiting, and for cpu. */
type ByCause = Record<string, number | undefined>;

interface Activity { cause: string; method: string; own?: string; subject?: string; class?: string; call?: string; endpoint?: string; unmounted?: boolean }
interface LockOwner extends Activity { thread?: string; estimated?: boolean }
interface Stretch extends Span { amount: number; activity: number; trace?: string; exact?: boolean; scaled?: boolean; cut?: boolean; owner?: LockOwner }
interface ThreadLane { jvm: string; thread: string; id: number; virtual?: boolean; pool: string; totals: ByCause; stretches: Stretch[] }
interface Threads extends Span {
  lanes: ThreadLane[]; omitted: number; totals: ByCause; activities: Activity[]; untimed: number; pools: string[]; endpoints: string[]; damage: Damage;
  endpoints_guessed: boolean; jvms: Record<string, { version: string; cpu: Span[]; waits: Span[] } | undefined>;
}

interface OwnSpan { name: string; start: number; duration_ns: number; depth: number; failed?: boolean; peer?: string }
interface TracedRequest {
  service: string; trace: string; endpoint: string; start: number; duration_ns: number; timed: boolean; unfinished: boolean;
  spans: OwnSpan[]; omitted_spans: number; threads: Threads; stacks: Stacks[];
}

interface Cost { total: number; per_request?: number; per_request_error?: number }
interface Endpoint {
  name: string; version?: string; costs: Record<string, Cost | undefined>; waiting_ns_by_cause?: ByCause;
  requests?: { count: number; per_second: number; failed: number; estimated?: boolean; p50_ns: number; p99_ns: number };
}
interface Endpoints extends Span { endpoints: Endpoint[]; notes: string[] }
interface SlowRequest extends JVM { endpoint: string; version?: string; trace_id: string; start: string; duration_ns: number; waits_only?: boolean; endpoint_guessed?: boolean }
interface Slowest { requests: SlowRequest[]; damage: Damage }
interface EndpointChange {
  name: string; changed: string[]; judged: boolean; waits_longer: boolean; traffic_ratio?: number; ratios: Record<string, number | undefined>;
  before?: Endpoint; after?: Endpoint;
}
interface Comparison { endpoints: EndpointChange[]; notes: string[]; before: string; after: string }

// The views' own.

/** One kind of cost, with the profile that it comes from. */
interface Measure { key: string; name: string; unit: string; type: string }
/** How lanes are drawn: the time, and the pixels of the names, the tracks, the totals and a row. */
interface LaneLayout { span: Span; names: number; track: number; totals: number; row: number }
interface LaneGroup { title: string; jvm: string; lanes: ThreadLane[]; idle: number; pool?: string }
/** With a count, the stretch is the sum of that many. */
interface Wait { lane: ThreadLane; stretch: Stretch; activity: Activity; count?: number }
/** A class, or a step in a chain of references, with all that is below it. */
interface HeapNode { name: string; path: string; depth: number; bytes: number; objects: number; base: number; baseObjects: number; children: Map<string, HeapNode> }
interface ReadHeap { root: HeapNode; compares: boolean; counted: boolean; total: number }
