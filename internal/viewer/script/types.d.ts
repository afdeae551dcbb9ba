// What the Go side sends: see package query. Times are milliseconds since 1970.

/** The prefixes of package frames, by which the findings tell whose code a method is. */
declare const PACKAGES: { jdk: string[]; library: string[] };

interface Span { from: number; to: number }
interface Grid { start: number; step: number; cells: number[] }
interface Damage { files: number; reason: string }
interface JVM { pid: number; instance?: string }
interface Coverage { observed: Span[]; estimated: Span[] }
interface Chart extends Grid, Coverage {}
interface Service extends Span { name: string; types: string[]; snapshots: string[]; separate: boolean; jvms: (JVM & { host: string })[] }

interface Burst extends Span, JVM { thread: string; method: string; ticks: number }
interface Heat extends Chart { unit: string; untimed: boolean; resolution?: number; period?: number; bursts: Burst[]; damage: Damage }
interface Mark extends JVM { kind: string; at: number; duration: number; text: string }
interface Heap extends JVM { readings: { at: number; bytes: number }[] }
interface Events { paused: Chart; marks: Mark[]; omitted: number; heaps: Heap[]; moreHeaps: boolean; damage: Damage }
interface Spent { cpu: Chart; waiting: Coverage; causes: Record<string, Grid | undefined>; damage: Damage }
interface Charts extends JVM { charts: Record<string, Chart | undefined>; alarms: string[]; exited: number }
interface Glance { all: Charts; jvms: Charts[]; omitted: number; damage: Damage }
interface Place extends Span { service: string; type: string }

/** The page sets folds on a frame that also stands for those that it calls. */
interface Frame { name: string; kind: string; folds?: boolean }
interface Label { pool: string; thread?: string; state?: string; cause?: string; idle?: boolean; trace?: string; jvm?: string; endpoint?: string; version?: string }
interface Entry { stack: number; label: number; value: number; count?: number; when?: Span; timed?: boolean }
interface Snapshot extends JVM { version: string; taken: number; ended: boolean }
interface Stacks extends Coverage {
  unit: string; frames: Frame[]; stacks: number[][]; labels: Label[]; entries: Entry[];
  pools: string[]; states: string[]; causes: string[]; notes: string[]; taken: number; snapshots: Snapshot[]; unscanned: JVM[]; jvms: Record<string, Span[]>;
  endpoints: string[]; versions: Record<string, Span[] | undefined>; countable?: boolean; thinned: boolean; prorated: boolean; damage: Damage;
}

// See package diagnosis.
interface Look extends Span { type: string; jvm: JVM; thread?: string; cause?: string; endpoint?: string; search?: string }
interface Finding {
  check: string; alarm: boolean; title: string; evidence?: string[]; estimates?: string[]; next: string;
  range: Span; episode?: Span; look?: Look; jvms: JVM[]; symptoms?: Finding[];
}
interface Change { text: string; range: Span; base?: Span; look?: Look }
interface Diagnosis { harm?: number; range: Span; jvms: JVM[]; changes: Change[]; findings: Finding[]; unchecked: { check: string; reason: string }[]; passed: string[]; partial?: Judged }
interface Judged { checks: string[]; seconds: number; of_seconds: number }

interface SavedPart extends Span { service: string; stacks: Record<string, (Stacks & { since: number })[] | undefined> }
interface SavedAnswer { question: string; range?: Span; filters: Record<string, string | undefined>; answer?: object; refusal?: string }
interface Saved { address: string; pid: string; heat: Record<string, Heat | undefined>; parts: SavedPart[]; answers: SavedAnswer[] }
interface PageData { services: Service[]; truncated: boolean; saved?: Saved }

// The page's own.

type Key = 'service' | 'type' | 'pid' | 'last' | 'from' | 'to' | 'select_from' | 'select_to' | 'base_from' | 'base_to' | 'base_service' | 'compare' | 'mark' | 'local' |
  'thread' | 'state' | 'cause' | 'endpoint' | 'version' | 'trace_id' | 'view' | 'method' | 'search' | 'zoom' | 'sort' | 'pools' | 'fold' |
  'jit' | 'base_version' | 'count' | 'finding' | 'findings';
type Changes = Partial<Record<Key, string>>;

interface Query extends Span {
  service: string; type: string; pid: string; thread: string; state: string; cause: string; endpoint: string; version: string; trace_id: string;
  count?: string; search?: string;
}
interface Source {
  heat(query: Query): Promise<Heat>;
  spent(query: Query): Promise<Spent>;
  events(query: Query, mark: string): Promise<Events>;
  stacks(query: Query): Promise<Stacks>;
  trace(id: string): Promise<Place>;
}

/** A stack from its root, with its value in the range and in the baseline. */
interface Sample { frames: Frame[]; value: number; base: number }
interface Scale { unit: string; total: number; compares: boolean }
interface Box {
  id: string; name: string; depth: number; left: number; value: number; base: number; folds: boolean;
  kinds: Map<string, number>; parent: Box | null; samples: Sample[];
}
interface Chosen { selection: Span | null; base: Span | null }

/** A range to compare with. It has a service if it is of another file. */
interface Baseline extends Span { service?: string; pid?: string }
/** What a view draws. query has the selection, or else the time shown, and every filter. */
interface Context { service: Service; shown: Span; query: Query; base: Baseline | null; width: number; signal: AbortSignal }
/** shape has every option of a flame graph, and fold is one of them. */
type Control = 'fold' | 'type' | 'search' | 'thread' | 'state' | 'cause' | 'endpoint' | 'version' | 'count' | 'shape';
/** One tab under the timeline. */
interface View {
  key: string; title: string; controls: Control[];
  /** Hides the findings and the timeline. */
  timeless?: boolean;
  offered?(context: Context): boolean;
  /** Whether it opens if the address names no view. */
  preferred?(context: Context): boolean;
  draw(context: Context): Promise<Node[]>;
}
/** The stacks of a range. base is null unless it can be compared, and factor scales it to the same observed time. */
interface ReadStacks { stacks: Stacks; base: Stacks | null; factor: number; known: boolean; samples: Sample[]; scale: Scale }

interface KeyEntry { name: string; colour: string }
interface Tip { title: string; rows?: { name: string; value: string; colour?: string }[]; note?: string }
interface Column<Row> {
  key: string; title: string; hint?: string;
  cell(row: Row): Node | string;
  /** Makes the column sortable, the largest first. */
  size?(row: Row): number;
  /** Draws the size behind each cell. */
  bar?: boolean;
  /** Aligns it to the left. */
  text?: boolean;
}

/** One series of a chart, with a value for each of the chart's times. */
interface Curve extends KeyEntry { values: (number | null | undefined)[] }
interface Plot {
  span: Span; times: number[]; curves: Curve[]; height: number;
  /** Areas are stacked, and each value holds until the next time. */
  shape: 'areas' | 'lines';
  /** Makes the axis round in multiples of 1024. */
  bytes?: boolean;
  /** The axis reaches at least this. */
  least?: number;
  label(value: number): string;
  tip(time: number): Tip | null;
  bands: { span: Span; name: string }[];
  onDrag?(span: Span, shift: boolean): void;
}
/** What the timeline's lanes share. drawn is the time shown, widened to the heat map's whole columns. */
interface Lanes { shown: Span; drawn: Span; bands: Plot['bands'] }
