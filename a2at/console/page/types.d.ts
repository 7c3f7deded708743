// The parts of the API's replies that the page reads. The schemas in schemas/ have the whole.

export interface Info {
  caller: string | null;
  allCallers: boolean;
  workflow: { name: string; description: string } | null;
}

export interface Scheme {
  apiKeySecurityScheme?: { location: string; name: string };
  httpAuthSecurityScheme?: { scheme: string };
}

export interface RunSummary {
  id: string;
  workflow: string;
  intent: string;
  caller: string | null;
  status: "running" | "interrupted" | "parked" | "succeeded" | "failed" | "cancelled";
  openQuestions: number;
  startedAt: string;
  updatedAt: string;
}

export interface Progress {
  summary: RunSummary;
  error: string | null;
  steps: Step[];
  inquiries: Inquiry[];
}

export interface Step {
  name: string;
  stepType: "AllSuccess" | "AnySuccess" | "SelfLoop";
  state: "pending" | "running" | "waiting" | "succeeded" | "failed" | "cancelled" | "dead";
  startedAt: string | null;
  endedAt: string | null;
  tasks: Task[];
  edges: Edge[];
}

export interface Edge {
  next: string;
  condition: string;
  state: "undecided" | "waiting" | "allowed" | "denied" | "dead" | "failed";
  reason: string;
}

export interface Task {
  agent: string;
  skill: string;
  description: string;
  status: "pending" | "running" | "success" | "failed" | "cancelled";
  startedAt: string | null;
  endedAt: string | null;
  contextId: string | null;
  remoteTaskId: string | null;
  sent: Content[];
  artifacts: (Content & { name?: string })[];
  negotiation: Round[];
  outputs: unknown[];
  failure: { code: string; message: string; details?: Record<string, unknown> } | null;
  cleanupError: string | null;
}

export interface Round {
  exchange: number;
  proposal: { text: string };
  reply: { send?: Content; stop?: { code: string; reason: string } } | null;
}

export interface Content {
  parts?: Part[];
  metadata?: Record<string, unknown>;
}

export interface Part {
  text?: string;
  data?: unknown;
  url?: string;
  raw?: string;
  filename?: string;
  mediaType?: string;
}

export interface Inquiry {
  run: RunSummary;
  question: { id: number; step: string; prompt: string; askedAt: string; subject: Subject };
  form: Form | null;
  choices: Choice[];
}

export interface Subject {
  task?: TaskRequest;
  selfTask?: TaskRequest;
  route?: { nextStep: string; condition: string; currentResults: { outputs: unknown[] }[] };
  negotiation?: { task: TaskRequest };
  inDoubt?: {
    task: TaskRequest;
    message: Content & { messageId: string; contextId?: string };
    cause: string;
  };
}

export interface TaskRequest {
  agentName: string;
  instruction: string;
}

export interface Form {
  summary: string;
  statements: Item[];
  fields: Item[];
  allRequired: boolean;
  question: string | null;
}

export interface Item {
  name: string;
  value?: string;
}

export type Choice =
  "allow" | "deny" | "accept" | "reject" | "abort" | "send" | "done" | "look" | "resend" | "fail";

export interface RunEvent {
  type: string;
  timestamp: unknown;
  data: Record<string, unknown>;
}

export interface Layout {
  width: number;
  height: number;
  steps: Frame[];
  edges: Route[][];
}

export interface Frame {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Route {
  points: [number, number][];
  label: Frame | null;
  end: Frame | null;
}

export interface AgentReport {
  card: {
    name: string;
    description: string;
    version: string;
    supportedInterfaces: { url: string; protocolBinding: string; protocolVersion: string }[];
    capabilities: { streaming?: boolean; extensions?: { uri: string; required?: boolean }[] };
    skills: { id: string; name: string; description: string }[];
  };
  health: "answers" | "refuses" | "faulty" | "unreachable";
  detail: string;
}

/** A page of the console. It stops its work when `signal` aborts. */
export type View = (context: {
  info: Info;
  query: URLSearchParams;
  signal: AbortSignal;
}) => HTMLElement;
