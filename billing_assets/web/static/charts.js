// Draws each figure that the server put in the page. A click on a bar follows its series' link.
const axis = { fixedrange: true, automargin: true, zeroline: false, ticks: "outside", tickcolor: "transparent" };

function dollarFormat(data) {
  const largest = data.flatMap((trace) => trace.y).reduce((most, y) => Math.max(most, Math.abs(y)), 0);
  return largest >= 0.05 && largest < 5 ? "$,.2f" : "$,~r";
}

// Plotly's own click event names every series of the day, not the one under the pointer.
function linkAt(holder, data, { clientX: x, clientY: y }) {
  const isHit = (bar) => {
    const { left, right, top, bottom } = bar.getBoundingClientRect();
    return left <= x && x <= right && top <= y && y <= bottom;
  };
  const position = [...holder.querySelectorAll(".trace.bars")].findIndex((trace) =>
    [...trace.querySelectorAll(".point")].some(isHit),
  );
  return data.filter((trace) => trace.type === "bar")[position]?.meta.href;
}

for (const holder of document.querySelectorAll(".chart")) {
  const { data, layout } = JSON.parse(holder.querySelector("script").textContent);
  const style = getComputedStyle(holder);
  const look = {
    ...layout,
    margin: { l: 4, r: 12, t: 8, b: 4 },
    font: { family: style.fontFamily, size: 12, color: style.color },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    showlegend: false,
    bargap: 0.22,
    dragmode: false,
    hovermode: "x unified",
    hoverlabel: { bgcolor: "#fff", bordercolor: "#dde2ea", font: { color: "#18202e" } },
    xaxis: {
      ...axis,
      type: "date",
      tickformat: "%-d %b",
      hoverformat: "%a %-d %b %Y",
      tickangle: 0,
      showgrid: false,
      spikecolor: "#c5ccd8",
      spikethickness: 1,
      ...layout.xaxis,
    },
    yaxis: { ...axis, type: "linear", tickformat: dollarFormat(data), rangemode: "tozero", nticks: 6, gridcolor: "#edf0f4" },
  };
  Plotly.newPlot(holder, data, look, { displayModeBar: false, responsive: true }).then(() => {
    holder.dataset.drawn = "";
  });
  // A tap is the only way to see a day's figures on a phone, so it does not leave the page.
  let isMouse = false;
  holder.addEventListener("pointerdown", (event) => (isMouse = event.pointerType === "mouse"));
  holder.addEventListener("click", (event) => {
    const href = isMouse && linkAt(holder, data, event);
    if (href) location.assign(href);
  });
}
