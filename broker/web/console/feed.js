// The playground's list of events, newest first.

import { byId, html } from "./dom.js";

/** @import { Message } from "./api.js" */

const keptRows = 100;
const shownCharacters = 2000;
const list = byId("events");

/** @type {Message[]} */
let waiting = [];
let timer = 0;

/**
 * Adds messages, at most a few times a second however fast they come.
 * @param {Message[]} messages
 */
export function addToFeed(messages) {
  waiting = waiting.concat(messages).slice(-keptRows);
  timer ||= setTimeout(() => {
    list.prepend(...waiting.reverse().map((m) => (m.name ? noticeRow(m) : eventRow(m.data))));
    while (list.children.length > keptRows) list.lastChild?.remove();
    [waiting, timer] = [[], 0];
  }, 150);
}

export function clearFeed() {
  waiting = [];
  list.replaceChildren();
}

/** @param {Message} notice */
function noticeRow({ name, data }) {
  const { message, error, brokers = [] } = JSON.parse(data);
  return html("li", name === "caught_up" ? "ok" : "warn", html("b", "", name.replace("_", " ")), " ", message ?? error ?? brokers.join(", "));
}

/** @param {string} data */
function eventRow(data) {
  const { topic, key, time, raw, body } = JSON.parse(data);
  // The body is cut from the text, since parsing would round its numbers. It follows the headers,
  // whose values are all strings, so no earlier part reads like this.
  const text = raw ? body : data.slice(data.indexOf('},"body":{') + '},"body":'.length, -1);
  const shown = text.length > shownCharacters ? `${text.slice(0, shownCharacters)}…` : text;
  return html("li", "event",
    html("small", "", html("span", "", key === null ? topic : `${topic} · ${key.slice(0, 100)}`), html("time", "", new Date(time).toLocaleTimeString("en-GB"))),
    html("code", "", ...(raw ? [shown] : colour(shown))));
}

/**
 * @param {string} json
 * @returns {(Node | string)[]}
 */
function colour(json) {
  return json.split(/("(?:[^"\\]|\\.)*":?|-?\d[\d.eE+-]*)/).map((piece, i) => {
    if (i % 2 === 0) return piece;
    if (piece[0] !== '"') return html("span", "number", piece);
    return html("span", piece.endsWith(":") ? "name" : "string", piece);
  });
}
