// What the pages read of the API's replies; docs/openapi.yaml has all. Only the type check uses this.

type Child = Node | string | number | false | null | undefined | Child[];
type Query = Record<string, string | number | boolean | null | undefined>;
type Tone = "plain" | "busy" | "good" | "warn" | "bad";

/** One visit to a page. `signal` ends with it. */
interface Visit {
    me: Me;
    /** The part of the address after the page's name, or "". */
    id: string;
    query: URLSearchParams;
    signal: AbortSignal;
}

interface Me {
    name: string;
    role: "user" | "operator";
    account?: string | null;
    accounts?: string[];
}

interface Refusal {
    code: string;
    message: string;
    detail?: string | null;
    hint?: string | null;
}

interface JobRequest {
    nodes?: number | null;
    tasks?: number;
    tasks_per_node?: number | null;
    cpus_per_task?: number;
    cpus?: number;
    memory_mib?: number | null;
    memory_per?: "node" | "cpu" | "gpu";
    gpus?: number;
    gpus_per?: "node" | "task" | "job";
    time_s?: number | null;
    sites?: string[];
    reservation?: string | null;
    application?: string;
}

type Values = Record<string, string | boolean | string[]>;

interface Spec {
    key?: string;
    name?: string;
    queue?: string;
    account?: string;
    request?: JobRequest;
    command?: string[];
    inputs?: string;
    notify?: { on: string[]; to?: string[] };
    application?: { name: string; version: string; parameters: Values };
}

interface Job {
    id: string;
    name: string;
    user: string;
    account: string | null;
    queue: string;
    state: string;
    reason: string | null;
    site: string | null;
    exit_code: number | null;
    request: JobRequest;
    submitted_at: string;
    started_at: string | null;
    finished_at: string | null;
    expired_at?: string | null;
    outputs?: string | null;
    array?: { indices: string; size: number; counts: Record<string, number> } | null;
}

interface JobDetails extends Job {
    spec: Spec;
    attempts: { number: number; site: string; nodes?: string | null; peak_memory_kib?: number | null }[];
    history: { at: string; event: string; state: string; actor?: string | null; detail?: string | null }[];
}

interface Forecast {
    expected_start: string | null;
    expected_site: string | null;
    jobs_ahead: number;
    sites: { name: string; verdict: "now" | "later" | "away" | "never"; reason?: string | null; advice?: string | null; room_at?: string | null }[];
    policies: { policy: string; reason: string; advice?: string | null }[];
}

interface Output {
    attempt: number;
    state: string;
    stdout: string;
    stderr: string;
    more: boolean;
    done: boolean;
}

interface StoredFile {
    kind?: "file" | "folder" | "stdout" | "stderr";
    path?: string;
    size: number;
}

/** A file of the user's, and where it goes in the job's folder. */
interface Upload {
    path: string;
    file: File;
}

interface ApplicationVersion {
    name: string;
    version: string;
    title: string | null;
    default: boolean;
    sites: string[];
}

interface Application extends ApplicationVersion {
    help: string | null;
    parameters: Parameter[];
    resources: Record<string, string>;
    inputs?: { path: string; optional?: boolean }[];
}

interface Parameter {
    name: string;
    type: "integer" | "number" | "text" | "choice" | "flag" | "file" | "folder";
    label?: string;
    help?: string;
    unit?: string;
    required: boolean;
    repeat: boolean;
    default?: string | number | boolean;
    min?: number;
    max?: number;
    choices?: string[];
    extension?: string;
}

interface Reservation {
    id: string;
    name?: string | null;
    user: string;
    state: string;
    reason?: string | null;
    refusal?: Refusal | null;
    start: string | null;
    end: string | null;
    repeat?: "daily" | "weekly" | null;
    parts: { site: string; cpus: number }[];
}

interface Timeline {
    sites: { name: string; cpus: number; steps: { start: string; free: number }[] }[];
}

interface Site {
    name: string;
    description?: string | null;
    adapter: string | null;
    state: string;
    reason: string | null;
    cpus: number;
    cpus_free: number;
    memory_mib: number;
    memory_mib_free: number;
    gpus: number;
    gpus_free: number;
    node_count: number;
    jobs: number;
    reported_at: string | null;
}

interface Queue {
    name: string;
    description: string | null;
    tier: number;
    default: boolean;
    restricted: boolean;
    preempt: "requeue" | "suspend";
    sites: string[];
    default_cpus: number | null;
    default_time_s: number | null;
    max_cpus: number | null;
    max_time_s: number | null;
    user_max_jobs: number | null;
    user_max_cpus: number | null;
}

interface Share {
    name: string;
    kind: "account" | "user";
    depth: number;
    shares: number;
    entitled: number;
    received: number;
    usage_s: number;
    running_jobs: number;
    favour?: number;
}

interface User {
    name: string;
    role: "user" | "operator";
    state: string;
    description?: string | null;
    account?: string | null;
    shares: number;
    created_at: string;
}

interface Invitation {
    name: string;
    invitation: string;
    expires_at: string;
}
