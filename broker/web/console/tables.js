// The lists of members, subscriptions and groups. Their 64-bit counts come as strings.

import { byId, bytes, exact, html, percent, rough, say } from "./dom.js";

/** @import { Broker } from "./traffic.js" */
/**
 * @typedef {object} Subscription
 * @property {string} client
 * @property {string} topic
 * @property {string} filter
 * @property {string} matched
 * @property {string} dropped
 * @property {string} sampled
 * @property {string} unknown
 * @property {string[]} missing_fields
 *
 * @typedef {{name: string, topic: string, state: string, members: unknown[], partitions: unknown[], lag: string}} Group
 */
/**
 * @template Row
 * @typedef {[heading: string, className: string, cell: (row: Row) => Node | string]} Column
 */

/**
 * @param {string} id
 * @param {string} text
 */
export const showInstead = (id, text) => byId(id).replaceChildren(html("p", "empty", text));

/**
 * @template Row
 * @param {string} id
 * @param {Row[]} rows
 * @param {string} whenEmpty
 * @param {Column<Row>[]} columns
 */
function showTable(id, rows, whenEmpty, columns) {
  if (rows.length === 0) return showInstead(id, whenEmpty);
  if (byId(id).contains(getSelection()?.anchorNode ?? null) && !getSelection()?.isCollapsed) return; // someone is copying from it
  byId(id).replaceChildren(html("table", "",
    html("thead", "", html("tr", "", ...columns.map(([heading, className]) => html("th", className, heading)))),
    html("tbody", "", ...rows.map((row) => html("tr", "", ...columns.map(([, className, cell]) => html("td", className, cell(row))))))));
}

/** @param {Broker[]} brokers */
export function showMembers(brokers) {
  showTable("members", brokers, "", [
    ["Name", "", (b) => html("b", "", b.name)],
    ["State", "", (b) => (b.reachable ? html("span", "state ok", "reachable") : html("span", "state bad", "unreachable"))],
    ["Zone", "", (b) => b.zone || "–"],
    ["Address", "", (b) => html("code", "", b.address)],
    ["Published/s", "count", (b) => rough(b.published)],
    ["Delivered/s", "count", (b) => rough(b.delivered)],
    ["Saved", "count", (b) => percent(b.spared / (b.sent + b.spared))],
    ["Subscriptions", "count", (b) => (b.answered ? exact(b.subscriptions) : "–")],
    ["Others' filters", "count", (b) => (b.answered ? exact(b.remote_filters) : "–")],
    ["Queued", "count", (b) => (b.answered ? bytes(b.queued_bytes) : "–")],
  ]);
}

/** @param {{subscriptions: Subscription[], total: string}} listing */
export function showSubscriptions({ subscriptions, total }) {
  const part = Number(total) > subscriptions.length ? `${subscriptions.length} of ${exact(total)}` : "Those";
  say(byId("subscriptions-note"), `${part} at this broker, least matched first`);
  showTable("subscriptions", subscriptions, "No client of this broker has subscribed.", [
    ["Topic", "", (s) => html("code", "", s.topic)],
    ["Filter", "long", (s) => html("span", "", html("code", "", s.filter || "–"),
      s.missing_fields.length > 0 ? html("span", "warn", `No recent event has ${s.missing_fields.join(", ")}`) : "")],
    ["Client", "", (s) => s.client || "–"],
    ["Matched", "count", (s) => exact(s.matched)],
    ["Dropped", "count", (s) => html("span", Number(s.dropped) > 0 ? "bad" : "", exact(s.dropped))],
    ["Unknown", "count", (s) => percent(Number(s.unknown) / Number(s.sampled))],
  ]);
}

/** @param {{groups: Group[]}} listing */
export function showGroups({ groups }) {
  showTable("groups", groups, "No group reads a durable topic.", [
    ["Name", "", (g) => html("b", "", g.name)],
    ["Topic", "", (g) => html("code", "", g.topic)],
    ["State", "", (g) => html("span", g.members.length > 0 ? "state ok" : "state", g.state.toLowerCase())],
    ["Members", "count", (g) => exact(g.members.length)],
    ["Partitions", "count", (g) => exact(g.partitions.length)],
    ["Lag", "count", (g) => exact(g.lag)],
  ]);
}
