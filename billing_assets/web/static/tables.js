// On a narrow screen, a table that does not fit has its rows stacked, each figure under its column's name.
const narrow = matchMedia("(max-width: 860px)");

function fit(holder) {
  holder.classList.remove("stacked");
  if (!narrow.matches || holder.scrollWidth <= holder.clientWidth) return;
  const [head, ...rows] = holder.querySelector("table").rows;
  for (const cell of rows.flatMap((row) => [...row.cells])) {
    cell.dataset.label = head.cells[cell.cellIndex].textContent;
  }
  holder.classList.add("stacked");
}

const fitWithin = (root) => root.querySelectorAll(".scroll").forEach(fit);
fitWithin(document);
addEventListener("resize", () => fitWithin(document));
// A table in a closed fold has no width to measure.
addEventListener("toggle", (event) => fitWithin(event.target), true);
