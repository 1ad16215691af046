// Calls to the REST API.

import { routes } from "./routes.js";
import { token } from "./token.js";

/** @import { Calls, ClusterStatus, Error as Refusal } from "./schema.js" */
/** @typedef {{ namespace: string, name: string }} ClusterId */
/** @typedef {{ field: string, description: string }} Fault */

/** gRPC's codes, and one for a request that got no reply from the API. */
export const Code = { lost: -1, invalid: 3, notFound: 5, denied: 7, precondition: 9, aborted: 10, signedOut: 16 };

/** The server sends a heartbeat every 10 s. */
const SILENCE_MS = 25_000;
/** Longer than the server waits for anything that a read needs. */
const READ_MS = 45_000;

export class ApiError extends Error {
  /**
   * @param {number} code
   * @param {string} message
   * @param {Fault[]} faults
   */
  constructor(code, message, faults = []) {
    super(message);
    this.code = code;
    this.faults = faults;
  }

  /** @param {unknown} error */
  static of(error) {
    if (error instanceof ApiError) return error;
    reportError(error);
    return new ApiError(2, `The console failed: ${String(error)}`);
  }
}

const lost = () => new ApiError(Code.lost, "The server doesn't answer.");

/** @param {Refusal} refusal */
const refused = ({ code, message, details }) => new ApiError(code, message, details[0]?.fieldViolations);

/**
 * @param {keyof Calls} name
 * @param {object} request
 * @param {AbortSignal} signal
 */
async function send(name, request, signal) {
  const { method, path } = routes[name];
  const fields = new Map(Object.entries(request).filter(([, value]) => value !== undefined));
  const filled = path.replace(/\{(\w+)\}/g, (_, field) => {
    const value = encodeURIComponent(fields.get(field));
    // The browser would resolve these, and so call another route.
    if (/^\.{0,2}$/.test(value)) throw new ApiError(Code.invalid, `${field}: is not a name`);
    fields.delete(field);
    return value;
  });
  const url = new URL(`..${filled}`, location.href);
  const headers = new Headers(token() ? { authorization: `Bearer ${token()}` } : {});
  const hasBody = method === "POST" || method === "PATCH";
  if (hasBody) headers.set("content-type", "application/json");
  for (const [field, value] of hasBody ? [] : fields) {
    [value].flat().forEach((item) => url.searchParams.append(field, item));
  }
  const body = hasBody ? JSON.stringify(Object.fromEntries(fields)) : null;
  const sent = fetch(url, { method, headers, body, signal, redirect: "manual" });
  const response = await sent.catch(() => Promise.reject(lost()));
  if (response.ok) return response;
  if (response.type === "opaqueredirect")
    throw new ApiError(Code.lost, "A proxy wants you to sign in. Reload the page.");
  const refusal = await response.json().catch(() => null);
  if (Array.isArray(refusal?.details)) throw refused(refusal);
  const code = response.status === 401 ? Code.signedOut : Code.lost;
  throw new ApiError(code, `A proxy answers HTTP ${response.status} in the server's place.`);
}

/**
 * @template {keyof Calls} Name
 * @param {Name} name
 * @param {Calls[Name]["request"]} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<Calls[Name]["reply"]>}
 */
export async function call(name, request, signal) {
  const limits = [signal ?? [], routes[name].method === "GET" ? AbortSignal.timeout(READ_MS) : []].flat();
  const response = await send(name, request, AbortSignal.any(limits));
  return response.json().catch(() => Promise.reject(lost()));
}

/**
 * Ends only with an error. EventSource can't send a token, so this reads the events itself.
 * @param {ClusterId} cluster
 * @param {AbortSignal} signal
 * @param {(status: ClusterStatus) => void} each
 * @returns {Promise<never>}
 */
export async function watchStatus(cluster, signal, each) {
  const silence = new AbortController();
  let timer = setTimeout(() => silence.abort(), SILENCE_MS);
  const response = await send("WatchClusterStatus", cluster, AbortSignal.any([signal, silence.signal]));
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const part = await reader?.read().catch(() => null);
    if (!part || part.done) throw lost();
    clearTimeout(timer);
    timer = setTimeout(() => silence.abort(), SILENCE_MS);
    const events = (rest + part.value).split("\n\n");
    rest = events.pop() ?? "";
    for (const lines of events.map((event) => event.split("\n"))) {
      const data = lines.find((line) => line.startsWith("data: "))?.slice("data: ".length);
      if (data && lines.includes("event: error")) throw refused(JSON.parse(data));
      if (data) each(JSON.parse(data).status);
    }
  }
}
