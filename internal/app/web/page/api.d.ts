// The JSON of the page's API, as the Go files beside this one write it.

type Level = 'excellent' | 'good' | 'poor' | 'very_poor' | 'unacceptable';
type TargetOrigin = 'override' | 'profile' | 'catalog' | 'default';
type Step = 'minute' | 'five_minutes' | 'hour' | 'day';
type PipelineState =
  | 'starting' | 'snapshot' | 'streaming' | 'waiting' | 'standby' | 'stopped' | 'failed' | 'silent'
  | 'connecting' | 'running' | 'finished' | 'in_doubt' | 'unknown';

interface Group { domain: string; operation_id: string; operation: string; title: string; user: string; client: string; config_version: string }

interface Score extends Group {
  target_seconds: number | null; target_origin: TargetOrigin; automatic_target: boolean; per_unit: boolean;
  count: number; satisfied: number; tolerating: number; frustrated: number;
  apdex: number; level: Level; small_sample: boolean; harm: number; errors: number; error_rate: number;
  mean_seconds: number; p50_seconds: number | null; p95_seconds: number | null; p99_seconds: number | null;
}

interface Point {
  time: number; apdex: number; level: Level; count: number; small_sample: boolean;
  p50_seconds?: number; p95_seconds?: number; p99_seconds?: number;
}

interface Domain { domain: string; time_zone: string; profile: string }
interface Frame { from: string; to: string; step: Step; step_seconds: number; time_zone: string }
interface Period { from: string; to: string }
interface Release { version: string; previous: string; time: string; rollback: boolean; before: Period; after: Period }
interface Comparison extends Group { baseline: Score | null; current: Score | null; apdex_change: number | null }
interface Bin { from_ms: number; to_ms: number | null; count: number }

interface Measurement {
  started_at: string; seconds: number; session: number; user: string; client: string;
  config_version: string; comment: string; failed: boolean;
}

interface Cause { by: 'version' | 'client' | 'user'; value: string }
interface Size { slowdown: number; count: number; apdex: number; apdex_usual: number; p95_seconds: number; p95_seconds_usual: number }
interface ListedIncident extends Period, Size { key: string; domain: string; title: string; operations: number; ongoing: boolean; cause: Cause | null }
interface IncidentList { incidents: ListedIncident[]; unwatched: string[] }
interface Share { value: string; count: number; slowdown: number; p50_seconds: number; p50_seconds_usual: number }

interface Incident extends Size {
  domain: string; started_at: string; detected_at: string; ended_at: string | null; outcome: '' | 'recovered' | 'new_usual' | 'silent'; cause: Cause | null;
  evidence: {
    operations: (Share & { operation_id: string; title: string })[]; users: Share[]; sessions: Share[]; clients: Share[]; versions: Share[]; user_count: number;
  };
}

interface Tile extends Domain { total: Score | null; recent: Score | null; timeline: Point[] }
interface OverviewAnswer extends IncidentList { frame: Frame; tiles: Tile[]; operations: Score[] }

interface Counts { operations: number; users: number; clients: number; versions: number; releases: number }
interface Timeline { partial: boolean; domain: Domain; frame: Frame; timeline: Point[]; releases: Release[]; counts: Counts; incidents?: ListedIncident[] }
interface Breakdown extends Timeline { incidents: ListedIncident[]; unwatched: string[]; total: Score | null; users: Score[]; clients: Score[]; versions: Score[] }
interface DomainAnswer extends Breakdown { operations: Score[] }
interface OperationAnswer extends Breakdown { title: string; histogram: Bin[]; slowest: Measurement[]; trial: Score | null; suggested_target_seconds: number | null }
interface IncidentAnswer extends Timeline { incident: Incident; incidents: ListedIncident[] }
interface ReleaseAnswer extends Timeline { release: Release | null; total: Comparison | null; operations: Comparison[] }

interface Pipeline {
  pipeline: string; domain: string; input: string; process: string; state: PipelineState; since?: string; healthy: boolean;
  detail: string; position: string; lag_seconds: number | null; snapshot: { rows: number; estimate: number } | null;
  last_verification: { finished_at: string; remaining: number; summary: string } | null;
  standbys: number; warnings: { code: string; message: string }[]; dead_letters: number; doubts: Doubt[];
  jobs: { name: string; failures: number; summary: string }[] | null;
}

interface Doubt { domain: string; kind: string; cause: string; fix: string }

interface Problem {
  code: 'bad_request' | 'no_domain' | 'no_release' | 'no_incident' | 'no_tables' | 'clickhouse' | 'busy' | 'too_slow' | 'unreachable'; detail: string;
}
interface Status { domains: (Domain & { newest: string | null; age_seconds: number | null })[]; pipelines: Pipeline[]; problem: Problem | null }
