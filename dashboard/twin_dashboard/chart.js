// Draws a Plotly figure in place. Streamlit's own chart is rebuilt whenever its data changes, which loses the zoom.
const AXIS = { gridcolor: "#edf0f3", zerolinecolor: "#c3cbd5", automargin: true, exponentformat: "power", title: { standoff: 6 } };
const TEMPLATE = {
  layout: {
    font: { family: '"Source Sans", system-ui, sans-serif', size: 12.5, color: "#445160" },
    margin: { l: 62, r: 14, t: 8, b: 42 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal", uirevision: "kept" },
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger scrolls the page
    xaxis: AXIS,
    yaxis: AXIS,
  },
};
const CONFIG = { displayModeBar: false, doubleClick: "autosize", showTips: false };

function loadPlotly(address) {
  return (window.plotlyLoaded ??= new Promise((onload, onerror) =>
    document.head.append(Object.assign(document.createElement("script"), { src: address, onload, onerror })),
  ));
}

// Plotly would show numbers on a date axis in the browser's zone; as text they stay in UTC.
function parsed(text) {
  const figure = JSON.parse(text);
  if (figure.layout.xaxis?.type === "date")
    for (const trace of figure.data)
      trace.x = trace.x.map((seconds) => (seconds === null ? null : new Date(Math.round(1000 * seconds)).toISOString()));
  return figure;
}

function cell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${(/^\s*[=+\-@]/.test(value) ? "'" : "") + value.replaceAll('"', '""')}"`; // else it runs as a formula
}

function csv({ data, layout }) {
  const title = (axis, otherwise) => layout[axis]?.title?.text ?? otherwise;
  const map = data.find((trace) => trace.z);
  const rows = [["Series", title("xaxis", "x"), layout.meta ?? title("yaxis", "y"), ...(map ? [map.name] : [])]];
  for (const { name, x, y, z } of data.map((trace) => (trace.meta ? { ...trace, name: `${trace.meta}, ${trace.name}` } : trace)))
    if (z) y.forEach((across, row) => x.forEach((along, column) => rows.push([name, along, across, z[row][column]])));
    else x.forEach((along, index) => y[index] !== null && rows.push([name, along, y[index]]));
  return "\ufeff" + rows.map((row) => row.map(cell).join(",")).join("\r\n") + "\r\n";
}

class Chart {
  zoom = {};

  constructor(parent) {
    this.card = parent.querySelector(".chart");
    this.plot = parent.querySelector(".plot");
    [this.reset, this.save] = parent.querySelectorAll("button");
    this.reset.onclick = () => this.unzoom();
    this.save.onclick = () => this.download();
    this.plot.onpointerdown = () => {
      this.held = true;
      addEventListener("pointerup", () => (this.held = false), { once: true });
    };
    new ResizeObserver((_, observer) => {
      if (this.plot.isConnected) return this.draw();
      observer.disconnect();
      window.Plotly?.purge(this.plot);
    }).observe(this.plot);
  }

  async show(data) {
    if (data.subject !== this.data?.subject) this.zoom = {};
    this.data = data;
    this.card.dataset.title = this.card.querySelector("b").textContent = data.title;
    this.card.querySelector("small").textContent = data.remark;
    this.plot.style.height = `${data.height}px`;
    await loadPlotly(data.plotly);
    if (!this.held) this.draw();
  }

  draw() {
    const width = this.plot.clientWidth;
    const drawn = `${width}${this.data.figure}`;
    if (!window.Plotly || !width || drawn === this.drawn) return;
    const { data, layout } = parsed(this.data.figure);
    for (const [axis, range] of Object.entries(this.zoom)) layout[axis] = { ...layout[axis], range, autorange: false };
    Plotly.react(this.plot, data, { ...layout, width, template: TEMPLATE }, CONFIG);
    if (this.drawn === undefined) this.plot.on("plotly_relayout", (change) => this.remember(change));
    this.drawn = drawn;
    this.reset.hidden = !Object.keys(this.zoom).length;
  }

  remember(change) {
    for (const [axis, property] of Object.keys(change).map((key) => key.split("."))) {
      if (property === "autorange") return this.unzoom();
      if (property?.startsWith("range")) this.zoom[axis] = [...this.plot.layout[axis].range];
    }
    this.reset.hidden = !Object.keys(this.zoom).length;
  }

  unzoom() {
    this.zoom = {};
    this.drawn = "";
    this.draw();
  }

  download() {
    const href = URL.createObjectURL(new Blob([csv(parsed(this.data.figure))], { type: "text/csv" }));
    const download = `${this.data.subject} ${this.data.title}`.toLowerCase().replace(/\W+/g, "-") + ".csv";
    Object.assign(document.createElement("a"), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}

export default function ({ data, parentElement }) {
  (parentElement.querySelector(".chart").chart ??= new Chart(parentElement)).show(data);
}
