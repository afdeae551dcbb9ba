// What the Go side sends: see package query. Times are milliseconds since 1970.

interface Span { from: number; to: number }
interface Grid { start: number; step: number; cells: number[] }
interface Damage { files: number; reason: string }
interface JVM { pid: number; instance?: string }
interface Coverage { observed: Span[]; estimated: Span[] }
interface Chart extends Grid, Coverage {}
interface Service extends Span { name: string; types: string[]; snapshots: string[]; jvms: (JVM & { host: string })[] }

interface Burst extends Span, JVM { thread: string; method: string; ticks: number }
interface Heat extends Chart { unit: string; untimed: boolean; bursts: Burst[]; damage: Damage }
interface Mark extends JVM { kind: string; at: number; duration: number; text: string }
interface Heap extends JVM { readings: { at: number; bytes: number }[] }
interface Events { paused: Chart; marks: Mark[]; omitted: number; heaps: Heap[]; moreHeaps: boolean; damage: Damage }
interface Charts extends JVM { charts: Record<string, Chart | undefined>; alarms: string[]; exited: number }
interface Glance { all: Charts; jvms: Charts[]; omitted: number; damage: Damage }
interface Place extends Span { service: string; type: string }

interface Frame { name: string; kind: string }
interface Label { pool: string; thread?: string; state?: string; cause?: string; idle?: boolean; trace?: string; jvm?: string; endpoint?: string; version?: string }
interface Entry { stack: number; label: number; value: number; when?: Span; timed?: boolean }
interface Stacks extends Coverage {
  unit: string; frames: Frame[]; stacks: number[][]; labels: Label[]; entries: Entry[];
  pools: string[]; states: string[]; causes: string[]; notes: string[]; taken: number; lastSeen: Record<string, number>;
  endpoints: string[]; versions: Record<string, Span[] | undefined>; thinned: boolean; prorated: boolean; damage: Damage;
}

interface Cost { total: number; per_request?: number; per_request_error?: number }
interface Endpoint { name: string; version?: string; costs: Record<string, Cost | undefined>; requests?: { count: number; estimated?: boolean; p50_ns: number; p99_ns: number } }
interface Endpoints extends Span { endpoints: Endpoint[]; notes: string[] }

interface Saved { address: string; events: Events; endpoints: Endpoints; heat: Record<string, Heat | undefined>; stacks: Record<string, Stacks[] | undefined> }
interface PageData { services: Service[]; truncated: boolean; saved?: Saved }

// The page's own.

type Key = 'service' | 'type' | 'pid' | 'last' | 'from' | 'to' | 'select_from' | 'select_to' | 'base_from' | 'base_to' | 'compare' | 'mark' | 'local' |
  'thread' | 'state' | 'cause' | 'endpoint' | 'version' | 'trace_id' | 'view' | 'method' | 'search' | 'zoom' | 'sort' | 'pools' | 'fold';
type Changes = Partial<Record<Key, string>>;

interface Query extends Span { service: string; type: string; pid: string; thread: string; state: string; cause: string; endpoint: string; version: string; trace_id: string }
interface Source {
  heat(query: Query): Promise<Heat>;
  events(query: Query): Promise<Events>;
  stacks(query: Query): Promise<Stacks>;
  endpoints(query: Query): Promise<Endpoints>;
  trace(id: string): Promise<Place>;
}

/** A stack from its root, with its value in the range and in the baseline. */
interface Sample { frames: Frame[]; value: number; base: number }
interface Scale { unit: string; total: number; compares: boolean }
interface Box {
  name: string; depth: number; left: number; value: number; base: number;
  kinds: Map<string, number>; parent: Box | null; samples: Sample[];
}
