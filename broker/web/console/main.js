// Keeps the page up to date while it is visible.

import { Refusal, explain, get, hasToken, setToken } from "./api.js";
import { byId, exact, field, percent, rough, say } from "./dom.js";
import { draw } from "./picture.js";
import "./playground.js";
import { showGroups, showInstead, showMembers, showSubscriptions } from "./tables.js";
import { measure, sum } from "./traffic.js";

/** @import { Overlay } from "./traffic.js" */

/**
 * The last few answers, over which rates are averaged.
 * @type {Overlay[]}
 */
let recent = [];

/** @param {Overlay} overlay */
function showOverlay(overlay) {
  recent = [...recent.slice(-4), overlay];
  const traffic = measure(recent[0], overlay);
  const { brokers } = traffic;
  const spared = sum(brokers, (b) => b.spared);
  document.title = `${overlay.name} · Siftbus`;
  document.body.classList.remove("stale");
  byId("sign-in").hidden = true;
  say(byId("connection"), "live", "ok");
  say(byId("whereabouts"), `broker ${overlay.name} · ${overlay.strategy} routing`);
  say(byId("published"), rough(sum(brokers, (b) => b.published)));
  say(byId("delivered"), rough(sum(brokers, (b) => b.delivered)));
  say(byId("saved"), percent(spared / (spared + sum(brokers, (b) => b.sent))));
  say(byId("subscribed"), exact(sum(brokers, (b) => b.subscriptions)));
  say(byId("spread"), brokers.length === 1 ? "on 1 broker" : `on ${brokers.length} brokers`);
  draw(traffic);
  showMembers(brokers);
}

/** @param {unknown} error */
function showOutage(error) {
  const locked = error instanceof Refusal && (error.status === 401 || error.status === 403);
  document.body.classList.add("stale");
  byId("sign-in").hidden = !locked;
  say(byId("token-problem"), explain(error));
  say(byId("connection"), locked ? "locked" : explain(error), locked ? "warn" : "bad");
  if (recent.length === 0) showInstead("members", explain(error));
}

/**
 * Asks again and again, and less often when answers are slow, so that looking costs a busy broker little.
 * @param {string} path
 * @param {number} everyMs
 * @param {(answer: any) => void} show
 * @param {(error: unknown) => void} fail
 */
async function poll(path, everyMs, show, fail) {
  for (;;) {
    const began = performance.now();
    if (!document.hidden) await get(path).then(show, fail);
    const pause = Math.max(everyMs, Math.min(5 * (performance.now() - began), 5 * everyMs));
    await new Promise((resume) => setTimeout(resume, pause));
  }
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(field("token").value.trim());
  location.reload();
});
byId("sign-out").hidden = !hasToken();
byId("sign-out").addEventListener("click", () => {
  setToken("");
  location.reload();
});

poll("v1/overlay", 1000, showOverlay, showOutage);
poll("v1/subscriptions", 3000, showSubscriptions, (error) => showInstead("subscriptions", explain(error)));
poll("v1/groups", 3000, showGroups, (error) => showInstead("groups", explain(error)));
