// KPI curves against the baseline. Plotly reads labels as markup, so no name is ever passed to it.

import { byId, html, swatch } from "./dom.js";

const CHARTS = [
  { key: "power_w", title: "Power", unit: "kW", scale: 1e-3 },
  { key: "net_utility_usd_h", title: "Net utility", unit: "$/h" },
  { key: "p95_latency_ms", title: "p95 latency", unit: "ms", target: true },
  { key: "asleep", title: "RUs asleep", unit: "", count: true },
];

const cards = CHARTS.map((chart) => {
  const [legend, plot] = [html("ul", { class: "key" }), html("div", { class: "plot" })];
  const title = html("h2", {}, chart.title, html("small", {}, chart.unit));
  byId("charts").append(html("div", { class: "card" }, html("div", { class: "head" }, title, legend), plot));
  return { ...chart, legend, plot };
});

export function drawCharts({ curves, site, epoch_s }, shown, baseline) {
  const style = getComputedStyle(document.body);
  const theme = (name) => style.getPropertyValue(`--${name}`).trim();
  const stamp = (seconds) => new Date(seconds * 1000).toISOString().slice(0, -1);
  const x = curves.time_s.map(stamp);
  const range = [x[0], stamp(Math.max(curves.time_s.at(-1), curves.time_s[0] + 12 * epoch_s))];
  const entry = ({ name, colour }) => html("li", {}, swatch(colour), html("span", {}, name));

  for (const card of cards) {
    const trace = (series, colour, width) => ({
      x,
      y: series[card.key].map((value) => value * (card.scale ?? 1)),
      mode: x.length > 1 ? "lines" : "markers",
      line: { color: colour, width, shape: card.count ? "hv" : "linear" },
      fillcolor: `${colour}22`,
      hovertemplate: `%{y:,.${card.count ? 0 : 2}f} ${card.unit}<extra></extra>`,
    });
    const traces = [trace(curves.baseline, baseline.colour, 1.5)];
    const entries = [entry(baseline)];
    if (shown !== baseline) {
      traces.push({ ...trace(curves.policy, shown.colour, 2), fill: card.target ? "none" : "tonexty" });
      entries.unshift(entry(shown));
    }
    const layout = frame(card, range, theme);
    if (card.target && site.p95_target_ms !== null) {
      const [y, line] = [site.p95_target_ms, { color: theme("bad"), width: 1, dash: "4px,4px" }];
      const label = { text: "target", textposition: "start", font: { size: 11, color: theme("bad") } };
      layout.shapes = [{ type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y, line, label }];
      layout.yaxis.range = [0, 1.1 * Math.max(1.1 * y, ...traces.flatMap((each) => each.y))];
    }
    if (card.count) {
      layout.yaxis.range = [0, site.ru_ids.length * 1.04];
      if (site.ru_ids.length < 6) layout.yaxis.dtick = 1;
    }
    card.legend.replaceChildren(...entries);
    Plotly.react(card.plot, traces, layout, { displayModeBar: false });
  }
}

function frame(card, range, theme) {
  const axis = { fixedrange: true, gridcolor: theme("line"), zerolinecolor: theme("line") };
  return {
    width: Math.max(card.plot.clientWidth, 120),
    height: card.plot.clientHeight,
    margin: { l: 34, r: 16, t: 6, b: 26, pad: 5 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: theme("font"), size: 11, color: theme("muted") },
    showlegend: false,
    hovermode: "x unified",
    hoverlabel: { bgcolor: theme("card"), bordercolor: theme("line"), font: { color: theme("text") } },
    xaxis: {
      ...axis,
      type: "date",
      range,
      showgrid: false,
      nticks: 6,
      hoverformat: "%e %b %H:%M:%S",
      tickformatstops: [
        { dtickrange: [null, 59_999], value: "%H:%M:%S" },
        { dtickrange: [60_000, 86_399_999], value: "%H:%M" },
        { dtickrange: [86_400_000, null], value: "%e %b" },
      ],
    },
    yaxis: { ...axis, nticks: 6, rangemode: "tozero", automargin: true },
  };
}
