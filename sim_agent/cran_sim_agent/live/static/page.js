// Asks the agent for its state, and redraws when it changes. The chosen policy is kept in the address.

import { drawCharts } from "./charts.js";
import { byId, html, number, swatch } from "./dom.js";
import { drawMap } from "./map.js";
import { drawDecision, drawStandings, drawTiles } from "./panels.js";

const POLL_MS = 500;
const RETRY_MS = 3000;
let state = null;
let lastBody = "";
let timer;
let asked = 0;

async function refresh() {
  clearTimeout(timer);
  const mine = ++asked;
  const body = await fetch(`state${location.search}`, { signal: AbortSignal.timeout(10_000) })
    .then((response) => (response.ok ? response.text() : null))
    .catch(() => null);
  if (mine !== asked) return;
  if (body === null) {
    lastBody = "";
    if (state?.finished) {
      setStatus("Finished", "", "The run is over and the agent has gone. Start it with --hold to keep browsing.");
      return;
    }
    setStatus("Disconnected", "bad", "The agent does not answer. This page keeps trying.");
    timer = setTimeout(refresh, RETRY_MS);
    return;
  }
  const changed = body !== lastBody;
  [lastBody, state] = [body, JSON.parse(body)];
  if (!state.finished) timer = setTimeout(refresh, POLL_MS);
  if (changed) draw();
}

function setStatus(text, kind, notice = "") {
  Object.assign(byId("status"), { textContent: text, className: `pill ${kind}` });
  Object.assign(byId("notice"), { textContent: notice, hidden: !notice });
}

function draw() {
  if (!state) return;
  const { site, network, policies, decision } = state;
  byId("site").textContent = site.name;
  document.title = `${site.name} · cran-xapp live`;
  byId("waiting").hidden = Boolean(network);
  document.querySelector("main").hidden = !network;
  if (!network) return setStatus("Starting", "");

  if (state.finished) setStatus("Finished", "");
  else if (decision.problem) setStatus("No decision", "bad", `No decision: ${decision.problem}`);
  else setStatus("Live", "good");
  const time = new Date(state.curves.time_s.at(-1) * 1000).toISOString();
  byId("time").textContent = `${time.slice(11, state.epoch_s < 60 ? 19 : 16)} UTC`;
  byId("epoch").textContent = `${time.slice(0, 10)} · epoch ${number(state.epoch, 0)}`;
  const sample = network.users_m.length < network.users ? ` (${number(network.users_m.length, 0)} drawn)` : "";
  const awake = `${site.ru_ids.length - network.asleep.length} of ${site.ru_ids.length} RUs awake`;
  byId("census").textContent = `${number(network.users, 0)} users${sample} · ${awake}`;

  const [baseline, shown] = [policies[0], policies.find((each) => each.name === state.policy)];
  document.body.style.setProperty("--accent", shown.colour);
  drawChoice(policies, shown);
  drawTiles(shown, baseline);
  drawDecision(state);
  drawStandings(state, shown);
  drawMap(state);
  drawCharts(state, shown, baseline);
}

// The buttons outlive a redraw, so that they keep the keyboard's focus.
function drawChoice(policies, shown) {
  const nav = byId("policies");
  if (nav.textContent !== policies.map((each) => each.name).join("")) {
    const button = ({ name, colour }) => html("button", { "data-policy": name }, swatch(colour), name);
    nav.replaceChildren(...policies.map(button));
  }
  for (const button of nav.children) button.setAttribute("aria-pressed", button.dataset.policy === shown.name);
}

document.addEventListener("click", ({ target }) => {
  const policy = target.closest("[data-policy]")?.dataset.policy;
  if (!policy) return;
  history.replaceState(null, "", `?${new URLSearchParams({ policy })}`);
  refresh();
});
addEventListener("resize", draw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
refresh();
