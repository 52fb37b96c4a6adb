// The site from above: RUs with their load, users, and who serves whom.

import { byId, percent, svg } from "./dom.js";

const MARGIN_PX = 22;
const MAX_LABELLED_RUS = 30;
const MAX_LABEL_CHARS = 14;

export function drawMap({ site, network }) {
  const map = byId("map");
  const { width, height } = map.getBoundingClientRect();
  const [widthM, heightM] = site.size_m;
  if (Math.min(width, height) <= 2 * MARGIN_PX) return;
  const scale = Math.min((width - 2 * MARGIN_PX) / widthM, (height - 2 * MARGIN_PX) / heightM);
  const place = ([x, y]) => [width / 2 + (x - widthM / 2) * scale, height / 2 - (y - heightM / 2) * scale];
  const masts = site.positions_m.map(place);
  const users = network.users_m.map(place);
  const asleep = new Set(network.asleep);
  const radius = Math.max(4, Math.min(17, Math.min(width, height) / 7 / Math.sqrt(masts.length)));

  // One path for each kind of mark keeps a large crowd quick to draw.
  const served = (at) => network.servers[at] >= 0;
  const path = (kind, mark) => svg("path", { class: kind, d: users.map(mark).join("") });
  map.replaceChildren(
    ...grid(place, site.size_m, scale),
    path("links", (user, at) => (served(at) ? `M${user}L${masts[network.servers[at]]}` : "")),
    path(`users ${users.length > 500 ? "many" : ""}`, (user, at) => (served(at) ? `M${user}h0` : "")),
    path("users lost", (user, at) => (served(at) ? "" : `M${user}h0`)),
    ...spread(masts, radius).map((spot, ru) => radioUnit(site, network, ru, asleep.has(ru), spot, radius)),
  );
}

function grid(place, [widthM, heightM], scale) {
  const longest = Math.max(widthM, heightM);
  const decade = 10 ** Math.floor(Math.log10(longest / 10));
  const stepM = decade * [1, 2, 5, 10].find((factor) => longest / (decade * factor) <= 12);
  let lines = "";
  for (let x = stepM; x < widthM; x += stepM) lines += `M${place([x, 0])}L${place([x, heightM])}`;
  for (let y = stepM; y < heightM; y += stepM) lines += `M${place([0, y])}L${place([widthM, y])}`;
  const [left, top] = place([0, heightM]);
  const [width, height] = [widthM * scale, heightM * scale];
  const length = stepM < 1000 ? `${stepM} m` : `${stepM / 1000} km`;
  return [
    svg("rect", { class: "area", x: left, y: top, width, height, rx: 6 }),
    svg("path", { class: "grid", d: lines }),
    svg("path", { class: "ruler", d: `M${left},${top + height + 9}v5h${stepM * scale}v-5` }),
    svg("text", { class: "length", x: left + stepM * scale + 6, y: top + height + 16 }, length),
  ];
}

// Sectors on one mast fan out around it, so that none hides another.
function spread(masts, radius) {
  const keys = masts.map((mast) => mast.map(Math.round).join());
  const counts = new Map();
  const ranks = keys.map((key) => counts.set(key, (counts.get(key) ?? 0) + 1).get(key) - 1);
  return masts.map(([x, y], ru) => {
    const sectors = counts.get(keys[ru]);
    if (sectors === 1) return [x, y];
    const angle = (2 * Math.PI * ranks[ru]) / sectors;
    const reach = (1.1 * radius) / Math.sin(Math.PI / Math.min(sectors, 8));
    return [x + reach * Math.sin(angle), y + reach * Math.cos(angle)];
  });
}

function radioUnit(site, network, ru, asleep, [x, y], radius) {
  const id = site.ru_ids[ru];
  const load = network.load[ru];
  const facts = asleep ? "asleep" : `load ${percent(load)}, ${network.connected[ru]} users`;
  const kind = asleep ? "asleep" : load > 0.9 ? "full" : "awake";
  const mark = svg(
    "g",
    { class: `ru ${kind}`, transform: `translate(${x} ${y})`, "stroke-width": Math.max(2, radius / 5) },
    svg("title", {}, `${id}: ${facts}`),
    svg("circle", { class: "body", r: radius }),
  );
  if (asleep) {
    const moon = "M-1.5,-6.5A6.6,6.6 0 1 0 6.5,1.5A5.8,5.8 0 0 1 -1.5,-6.5Z";
    mark.append(svg("path", { class: "moon", d: moon, transform: `scale(${radius / 16})` }));
  } else {
    const arc = { pathLength: 1, "stroke-dasharray": `${Math.min(load, 1)} 1`, transform: "rotate(-90)" };
    mark.append(svg("circle", { class: "load", r: radius, ...arc }));
    if (radius > 13) mark.append(svg("text", { class: "share", y: 3.5 }, percent(load)));
  }
  if (site.ru_ids.length <= MAX_LABELLED_RUS) {
    const label = id.length > MAX_LABEL_CHARS ? `…${id.slice(1 - MAX_LABEL_CHARS)}` : id;
    mark.append(svg("text", { class: "name", y: radius + 14 }, label));
  }
  return mark;
}
