/** The JSON of the server. `faircut.service.project` and `faircut.report.summary` define it. */

export type Kind = "placement" | "table" | "network";
export type TableRole =
  "nodes" | "edges" | "vectors" | "together" | "apart" | "initial_labels" | "unused";
export type ColumnRole =
  | "id"
  | "name"
  | "group"
  | "covariate"
  | "choice"
  | "pin"
  | "sample_weight"
  | "feature"
  | "category"
  | "source"
  | "target"
  | "weight"
  | "ignore";
export type PairKind = "together" | "apart";
export type Pair = [string, string];

export interface Table {
  file: { digest: string; name: string };
  sheet: string | null;
  role: TableRole;
  header: boolean | null;
  columns: Record<string, ColumnRole>;
}

export interface Reading {
  encoding: string | null;
  delimiter: string | null;
  decimal: string | null;
  skip_rows: number | null;
  missing: string[];
  unweighted: boolean;
  directed: boolean;
}

export interface NamedCluster {
  name: string;
  min_size: number;
  max_size: number;
}

export interface Rules extends Record<PairKind, { added: Pair[]; removed: Pair[] }> {
  cluster_count: number | "auto";
  named_clusters: NamedCluster[];
  equal_sizes: boolean;
  min_size: number | null;
  max_size: number | null;
  min_balance: number | null;
  combine_groups: boolean;
  max_mean_difference: number;
  keep_a_neighbour: boolean;
  max_moves: number | null;
}

export interface Method {
  objective: string;
  resolution: number;
  preset: string;
  laplacian: string;
  solver: string;
  device: string;
  seed: number;
  compare: boolean;
  affinity: string;
  neighbor_count: number | null;
  metric: string;
  scale: string | null;
}

export interface Settings {
  kind: Kind;
  tables: Table[];
  reading: Reading;
  rules: Rules;
  method: Method;
}

export interface Project {
  revision: number;
  name: string;
  settings: Settings;
  locks: Record<string, string | null>;
  result_id: string | null;
  moves: Record<number, number>;
}

export interface ProjectEntry {
  id: string;
  name: string;
  modified_time: number;
  has_result: boolean;
}

export interface ConflictingRule {
  kind: PairKind | "sizes" | "pin" | "choice" | "mean" | "max_moves";
  subject: string | null;
  ids: string[];
  names: string[];
}

export interface Failure {
  message: string;
  table_index?: number | null;
  row?: number | null;
  column?: string | null;
  conflicts?: ConflictingRule[];
  node_count?: number;
}

export interface Resource<Value> {
  version: string;
  isLoading: boolean;
  value?: Value;
  failure?: Failure;
}

export type JobRequest =
  | { type: "run"; replan: boolean; seed?: number }
  | { type: "sweep"; min_cluster_count: number; max_cluster_count: number; min_balances: number[] };

export interface JobStatus {
  state: "running" | "finished" | "failed" | "cancelled";
  stage: string;
  fraction: number | null;
  failure?: Failure | null;
}

export interface Preview {
  columns: string[];
  rows: (string | null)[][];
  row_numbers: number[];
  row_count: number;
  notes: string[];
}

export interface Roster extends Record<PairKind, Pair[]> {
  node_count: number;
  ids: string[];
  names: string[];
  pins: Record<string, string>;
  edge_count: number;
  is_directed: boolean;
  notes: string[];
  warnings: string[];
}

export interface Board {
  ids: string[];
  names: string[];
  labels: number[];
  pins: Record<string, string>;
  attributes: { name: string; values: (string | number | null)[] }[];
  neighbors: number[][] | null;
  is_directed: boolean;
}

export interface Check {
  limit: string;
  met: boolean;
  rule: string;
  found: string;
  subject: string | null;
  cluster_met: boolean[];
  nodes: number[];
}

export interface AttributeSummary {
  name: string;
  groups: string[];
  totals: number[];
  counts: number[][];
  balance: number;
  balance_by_cluster: number[];
}

export interface ClusterSummary {
  names: string[];
  sizes: number[];
  attributes: AttributeSummary[];
  means: { name: string; overall: number; mean_by_cluster: (number | null)[] }[];
  cut: { share_inside: number; modularity: number; without_neighbour: number } | null;
  dispersion: { explained_variance: number; silhouette: number | null } | null;
}

export interface Review {
  kind: Kind;
  is_stale: boolean;
  clusters: ClusterSummary;
  plain: ClusterSummary | null;
  checks: Check[];
  choices: { total: number; met: number } | null;
  unmatched_nodes: number[];
  moved_nodes: number[] | null;
  segments: string[][] | null;
  warnings: string[];
}

export interface Picture {
  title: string;
  description: string;
  data_url: string;
}

export interface Sweep {
  measure: string;
  points: {
    n_clusters: number;
    min_balance: number | null;
    balance: number | null;
    met: boolean;
    quality: number;
    stability: number | null;
  }[];
  picture: Picture;
}
