// The parts of the page that are text: the means so far, the last decision and the table of policies.

import { byId, dollars, html, millis, number, percent, signed, swatch, watts } from "./dom.js";

const MAX_LISTED_RUS = 8;
const FORECAST = [
  ["Power", "power_w", watts],
  ["Profit before energy and fronthaul", "profit_usd_h", dollars],
  ["p95 latency", "p95_latency_ms", millis],
];

const row = (attributes, ...cells) => html("tr", attributes, ...cells.map((cell) => html("td", {}, cell)));

export function drawTiles(shown, baseline) {
  const tile = (title, value, change, gain, note) => {
    const badge = html("span", { class: `pill ${gain > 0 ? "good" : gain < 0 ? "bad" : ""}` }, change);
    const figure = html("div", {}, html("b", {}, value), ...(shown === baseline ? [] : [badge]));
    return html("div", { class: "card" }, html("h2", {}, title), figure, html("p", {}, note));
  };
  const change = (saved) => (saved === null ? "–" : `${signed(-100 * saved, 1)}%`);
  const against = (text) => (shown === baseline ? "with no controller" : `baseline ${text}`);
  const { energy_saved: energy, net_utility_gain_usd_h: utility, p95_latency_saved: latency } = shown;
  const sla = shown.sla_met - baseline.sla_met;
  byId("tiles").replaceChildren(
    tile("Mean power", watts(shown.power_w), change(energy), energy, against(watts(baseline.power_w))),
    tile(
      "Mean net utility",
      dollars(shown.net_utility_usd_h),
      `${signed(utility, 2)} $/h`,
      utility,
      against(dollars(baseline.net_utility_usd_h)),
    ),
    tile(
      "Mean p95 latency",
      millis(shown.p95_latency_ms),
      change(latency),
      latency,
      against(millis(baseline.p95_latency_ms)),
    ),
    tile(
      "Epochs within the SLA",
      percent(shown.sla_met),
      `${signed(100 * sla, 0)} points`,
      sla,
      against(percent(baseline.sla_met)),
    ),
  );
}

export function drawDecision({ decision, site }) {
  const { in_force: config, reply, actual } = decision;
  const knob = (name, value) => html("div", {}, html("dt", {}, name), html("dd", {}, value));
  byId("decided").textContent = reply
    ? `by ${reply.policy}, ${millis(decision.round_trip_ms)} round trip`
    : "No reply";
  byId("knobs").replaceChildren(
    knob("Split", config.split),
    knob("TDD downlink", percent(config.tdd_dl)),
    knob("Edge offload", percent(config.mec_fraction)),
    knob("Asleep", `${config.asleep.length} of ${site.ru_ids.length}`),
  );
  byId("forecast").replaceChildren(
    ...FORECAST.map(([name, key, format]) =>
      row({}, name, reply?.predicted ? format(reply.predicted[key]) : "–", format(actual[key])),
    ),
  );
  byId("reasons").replaceChildren(
    ...remarks(decision).map(([kind, tag, text]) =>
      html("li", {}, html("span", { class: `pill ${kind}` }, tag), html("span", {}, text)),
    ),
  );
}

function remarks({ reply, sla_met }) {
  const missed = sla_met ? [] : [["bad", "SLA", "This epoch missed the SLA."]];
  if (!reply) return [["bad", "no reply", "The last decision holds until it expires; then every RU wakes."], ...missed];
  const explained = new Set(reply.orders.map(({ id }) => id));
  const orders = ["wake", "sleep"].flatMap((action) => {
    const told = reply.orders.filter((order) => order.action === action);
    const others = reply[action].filter((id) => !explained.has(id));
    const texts = told.map(({ id, message }) => `${id}: ${message}`);
    if (others.length) texts.push(`${told.length ? "Also " : ""}${listed(others)}`);
    return texts.map((text) => ["accent", action, text]);
  });
  const reasons = reply.reasons.map(({ code, message, guard }) => [guard ? "warn" : "", code, message]);
  return [
    ...orders,
    ...(orders.length ? [] : [["", "hold", "No RU wakes or goes to sleep."]]),
    ...(reasons.length ? reasons : [["good", "guard", "Nothing had to be changed or assumed."]]),
    ...missed,
  ];
}

function listed(ids) {
  const more = ids.length - MAX_LISTED_RUS;
  return ids.slice(0, MAX_LISTED_RUS).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

export function drawStandings({ policies }, shown) {
  const most = Math.max(...policies.map((each) => each.energy_saved), 1e-9);
  const bar = ({ energy_saved: saved, colour }) => {
    const fill = html("i", { style: `width:${(100 * Math.max(saved, 0)) / most}%;background:${colour}` });
    return html("div", { class: "bar" }, html("span", {}, fill), percent(saved, 1));
  };
  byId("standings").replaceChildren(
    ...policies.map((each) =>
      row(
        { "data-policy": each.name, class: each === shown ? "shown" : "" },
        html("span", { class: "policy" }, swatch(each.colour), each.name),
        bar(each),
        percent(each.harmed_share, 2),
        dollars(each.net_utility_usd_h),
        millis(each.p95_latency_ms),
        percent(each.sla_met),
        number(each.asleep, 1),
        percent(each.overruled),
      ),
    ),
  );
}
