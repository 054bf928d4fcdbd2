// Try a filter on the events that are flowing, and publish one.

import { Refusal, explain, publish, subscribe } from "./api.js";
import { byId, exact, field, html, say } from "./dom.js";
import { addToFeed, clearFeed } from "./feed.js";

const [topic, filter] = [field("topic"), field("filter")];

/** @type {AbortController | undefined} */
let listening;
let typing = 0;

function stop() {
  clearTimeout(typing);
  listening?.abort();
  listening = undefined;
  say(byId("toggle"), "Listen");
  say(byId("listening"), "idle");
}

async function listen() {
  stop();
  const { signal } = (listening = new AbortController());
  say(byId("toggle"), "Stop");
  history.replaceState(null, "", `#${new URLSearchParams({ topic: topic.value, filter: filter.value })}`);
  let matched = 0;
  try {
    for await (const messages of subscribe(topic.value.trim(), filter.value, signal)) {
      if (signal.aborted) return;
      if (messages[0]?.name === "subscribed") {
        clearFeed();
        showProblem(JSON.parse(messages[0].data).warnings?.join(" ") ?? "", "warn");
        messages.shift();
      }
      matched += messages.filter((message) => !message.name).length;
      say(byId("listening"), `listening · ${exact(matched)} matched`, "ok");
      addToFeed(messages);
    }
    showProblem("The stream has ended.", "warn");
  } catch (error) {
    if (signal.aborted) return;
    showProblem(explain(error), "bad", error instanceof Refusal ? error : undefined);
  }
  stop();
}

/**
 * @param {string} text
 * @param {"warn" | "bad"} tone
 * @param {Refusal} [refusal]
 */
function showProblem(text, tone, refusal) {
  say(byId("problem"), text, tone);
  topic.ariaInvalid = String(refusal?.code === "bad_topic");
  filter.ariaInvalid = String(refusal?.code === "bad_filter");
  byId("underlay").replaceChildren(...(refusal?.code === "bad_filter" ? underline(filter.value, refusal.line, refusal.column) : []));
  byId("underlay").scrollTop = filter.scrollTop;
}

/**
 * Marks the word at a position, whose column counts characters rather than UTF-16 units.
 * @param {string} text
 * @param {number} line
 * @param {number} column
 * @returns {(Node | string)[]}
 */
function underline(text, line, column) {
  const lines = text.split("\n");
  const before = [...lines.slice(0, line - 1), [...(lines[line - 1] ?? "")].slice(0, column - 1).join("")].join("\n");
  const word = /^(?:[\p{L}\p{N}_$]+|\S)?/u.exec(text.slice(before.length))?.[0] ?? "";
  return [before, html("mark", "", word || " "), text.slice(before.length + word.length)];
}

for (const input of [topic, filter]) {
  input.addEventListener("input", () => {
    stop();
    byId("underlay").replaceChildren();
    typing = setTimeout(listen, 300);
  });
}
filter.addEventListener("scroll", () => (byId("underlay").scrollTop = filter.scrollTop));
filter.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey) return;
  event.preventDefault();
  listen();
});
byId("listen").addEventListener("submit", (event) => {
  event.preventDefault();
  if (listening && document.activeElement !== topic) stop();
  else listen();
});

byId("publish").addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    const { accepted, skipped } = await publish(field("publish-topic").value.trim(), field("publish-body").value);
    const without = skipped.length > 0 ? `, but not to ${skipped.join(", ")}` : "";
    say(byId("receipt"), `Published ${accepted} ${accepted === 1 ? "event" : "events"}${without}.`, without ? "warn" : "ok");
  } catch (error) {
    say(byId("receipt"), explain(error), "bad");
  }
});

const linked = new URLSearchParams(location.hash.slice(1));
if (linked.has("filter")) {
  topic.value = linked.get("topic") ?? topic.value;
  filter.value = linked.get("filter") ?? "";
  listen();
}
