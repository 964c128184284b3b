// Draws equity and drawdown in the style sheet's colours. Lines also differ in dash and width.
(() => {
  const curves = JSON.parse(document.getElementById("curves").textContent);
  // Plotly shows numbers in the reader's own zone but strings as written, and the report is in UTC.
  const written = (time) => new Date(time).toISOString().slice(0, -1);
  const times = curves.milliseconds.map(written);
  // Without room at the end, the last step would be hidden by the edge.
  const [first, last] = [curves.milliseconds[0], curves.milliseconds.at(-1)];
  const room = Math.max((last - first) / 100, 1000);
  const strokes = {
    ungated: { width: curves.series.length > 1 ? 1.4 : 2.2 },
    placebo: { width: 1.6, dash: "2px,3px" },
    gated: { width: 2.6 },
  };

  function draw(measure) {
    const style = getComputedStyle(document.body);
    const colour = (name) => style.getPropertyValue(`--${name}`).trim();
    const traces = curves.series.map((series) => ({
      name: series.name,
      x: times,
      y: series[measure],
      mode: "lines",
      line: { ...strokes[series.key], color: colour(series.key), shape: "hv" },
    }));
    const axis = { fixedrange: true, gridcolor: colour("rule"), zerolinecolor: colour("muted") };
    const layout = {
      margin: { l: curves.places > 4 ? 80 : 60, r: 8, t: 6, b: 36 },
      font: { family: style.fontFamily, size: 12, color: colour("muted") },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      showlegend: false,
      dragmode: false,
      hovermode: "x unified",
      hoverlabel: { bgcolor: colour("card"), bordercolor: colour("rule"), font: { color: colour("ink") } },
      xaxis: {
        ...axis,
        type: "date",
        range: [first - room, last + room].map(written),
        showgrid: false,
        hoverformat: "%Y-%m-%d %H:%M UTC",
      },
      yaxis: { ...axis, automargin: true, tickformat: ",.8~f", hoverformat: `,.${curves.places}f` },
    };
    Plotly.react(measure, traces, layout, { displayModeBar: false, responsive: true });
  }

  const drawAll = () => ["equity", "drawdown"].forEach(draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
  drawAll();
})();
