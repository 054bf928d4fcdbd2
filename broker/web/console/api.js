// Calls to the broker. Streams use fetch, since an EventSource can neither send a token in a
// header nor read why it was refused.

const tokenKey = "siftbus-token";

export const hasToken = () => sessionStorage.getItem(tokenKey) !== null;

/** @param {string} token empty to forget it */
export function setToken(token) {
  if (token) sessionStorage.setItem(tokenKey, token);
  else sessionStorage.removeItem(tokenKey);
}

/** The broker's answer to a request that it did not take. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{error: string, code?: string, line?: number, column?: number}} answer
   */
  constructor(status, answer) {
    super(answer.error);
    this.status = status;
    this.code = answer.code;
    this.line = answer.line ?? 1;
    this.column = answer.column ?? 1;
  }
}

/**
 * @param {unknown} error
 * @returns {string}
 */
export const explain = (error) => (error instanceof Refusal ? error.message : "the broker does not answer");

/**
 * @param {string} path
 * @param {RequestInit} init
 * @returns {Promise<Response>}
 */
async function call(path, init) {
  const token = sessionStorage.getItem(tokenKey);
  const response = await fetch(path, { ...init, headers: token ? { Authorization: `Bearer ${encodeHeader(token)}` } : {} });
  if (response.ok) return response;
  throw new Refusal(response.status, await response.json().catch(() => ({ error: `status ${response.status}` })));
}

/**
 * No real token has other characters, and fetch would throw rather than let the broker say so.
 * @param {string} token
 */
const encodeHeader = (token) => token.replace(/[^ -~]/g, "?");

/** @param {string} topic */
const topicPath = (topic) => `v1/topics/${encodeURIComponent(topic)}`;

/**
 * @param {string} path
 * @returns {Promise<any>}
 */
export const get = async (path) => (await call(path, { signal: AbortSignal.timeout(15_000) })).json();

/**
 * @param {string} topic
 * @param {string} body
 * @returns {Promise<{accepted: number, skipped: string[]}>}
 */
export const publish = async (topic, body) => (await call(topicPath(topic), { method: "POST", body })).json();

/** @typedef {{name: string, data: string}} Message an event, whose name is empty, or a notice */

/**
 * Yields a subscription's messages, as many at a time as have arrived.
 * @param {string} topic
 * @param {string} filter
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<Message[]>}
 */
export async function* subscribe(topic, filter, signal) {
  const response = await call(`${topicPath(topic)}?${new URLSearchParams({ filter, format: "event" })}`, { signal });
  if (!response.body) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let unread = ""; ; ) {
    const { done, value } = await reader.read();
    if (done) return;
    const blocks = (unread + value).split("\n\n");
    unread = blocks.pop() ?? "";
    yield blocks.map(parse).filter((message) => message.data !== "");
  }
}

/**
 * @param {string} block
 * @returns {Message}
 */
function parse(block) {
  const lines = block.split("\n");
  /** @param {string} prefix */
  const after = (prefix) => lines.find((line) => line.startsWith(prefix))?.slice(prefix.length) ?? "";
  return { name: after("event: "), data: after("data: ") };
}
